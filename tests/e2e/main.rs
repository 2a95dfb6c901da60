//! Tests of the built binary. Only the model is scripted; `neovim` and `helix` use real editors.

mod support;

mod actions;
mod applying;
mod approvals;
mod chat;
mod engine;
mod files;
mod headless;
mod helix;
mod hunks;
mod matching;
mod model_errors;
mod moving;
mod neovim;
mod overwriting;
mod prompts;
mod readme;
mod saving;
mod settings;
mod shell;
mod transport;
mod typing;
mod undo;
