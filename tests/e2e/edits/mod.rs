//! Changes to files: matching them, applying them and taking them back.

mod applying;
mod disk;
mod hunks;
mod matching;
mod moving;
mod notebooks;
mod overwriting;
mod saving;
mod undo;
