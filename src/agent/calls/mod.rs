//! This module answers the model's tool calls. It orders them, asks the gate's questions, and calls hooks.

mod after_changes;
mod approval_wording;
pub mod candidate;
pub mod error;
mod gatekeeper;
mod long_lines;
mod overlay;
mod questions;
pub mod scheduler;
mod todos;
mod unsaved;
