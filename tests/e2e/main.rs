//! Tests of the built binary. Only the model is scripted; `neovim` and `helix` use real editors.

mod support;

mod actions;
mod applying;
mod approvals;
mod chat;
mod doctor;
mod engine;
mod files;
mod headless;
mod helix;
mod hunks;
mod keys;
mod login;
mod matching;
mod model_errors;
mod models;
mod moving;
mod neovim;
mod overwriting;
mod prompts;
mod protocols;
mod readme;
mod retries;
mod saving;
mod settings;
mod shell;
mod transport;
mod typing;
mod undo;
