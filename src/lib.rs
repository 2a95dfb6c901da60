//! A coding agent that is a language server. `docs/architecture.md` describes the layers.
//!
//! The crate's interface is the `emend` command and the protocols that it speaks.

// A subagent's future holds a whole run, which is too deep for the default when the compiler checks that it is `Send`.
#![recursion_limit = "256"]
#![forbid(unsafe_code)]

// Front ends
mod acp;
mod cli;
mod headless;
mod lsp;

// Many agents
mod orchestration;

// Engine
mod agent;

// Prediction
mod predict;

// Services
mod checkpoints;
mod context;
mod hooks;
mod language_servers;
mod mcp;
mod permissions;
mod store;
mod tools;

// Edges
mod git;
mod providers;
mod sandbox;
mod workspace;

// Base
mod api;
mod config;
mod edits;
mod syntax;
mod sys;

#[cfg(any(test, fuzzing))]
pub mod fuzzing;

pub use cli::main;
