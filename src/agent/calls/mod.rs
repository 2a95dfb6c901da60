//! Answering the model's tool calls: their order, the gate's questions, and hooks.

mod approval_wording;
pub mod candidate;
pub mod error;
mod gatekeeper;
mod overlay;
mod questions;
pub mod scheduler;
mod todos;
mod unsaved;
