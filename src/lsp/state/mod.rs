//! What the server keeps about its editor. Nothing here talks to the editor.

pub mod transcript;
pub mod view_state;
