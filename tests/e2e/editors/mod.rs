//! The language server, in scripted and in real editors.

mod actions;
mod chat;
mod events;
pub mod helix;
mod neovim;
mod neovim_plugin;
mod prompts;
mod queries;
mod transport;
mod typing;
