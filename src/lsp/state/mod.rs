//! These modules hold what the server knows about its editor. Nothing here talks to the editor.

pub mod chat;
pub mod files;
pub mod findings;
pub mod place;
pub mod predictions;
pub mod request;
pub mod transcript;
pub mod view_state;
