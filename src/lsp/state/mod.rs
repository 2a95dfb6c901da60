//! What the server keeps about its editor. Nothing here talks to the editor.

pub mod board;
pub mod transcript;
