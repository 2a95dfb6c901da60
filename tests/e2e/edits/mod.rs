//! Changes to files: matching them, applying them and taking them back.

mod applying;
mod checkpoints;
mod disk;
mod hunks;
mod matching;
mod moving;
mod notebooks;
mod overwriting;
mod patches;
mod random_sequences;
mod review;
mod rewind;
mod saving;
mod undo;
