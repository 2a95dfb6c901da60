//! Runs, histories, and what the model is told.

mod compression;
mod knowledge;
mod loops;
mod memory;
mod plan_mode;
mod questions;
mod runs;
mod stored;
