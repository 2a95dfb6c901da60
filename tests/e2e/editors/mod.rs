//! The language server, in scripted and in real editors.

mod actions;
mod chat;
mod events;
mod everyday;
pub mod helix;
mod inline_edit;
mod mentions;
mod neovim;
pub mod neovim_plugin;
mod prompts;
mod queries;
mod transport;
mod typing;
