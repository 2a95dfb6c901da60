//! Tests of the built binary. Only the model is scripted; `neovim` and `helix` use real editors.

mod automation;
mod cli;
mod conversations;
mod editors;
mod edits;
mod language_servers;
mod models;
mod orchestration;
mod permissions;
mod prediction;
mod robustness;
mod support;
mod tools;
