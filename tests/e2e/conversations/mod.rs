//! Runs, histories, and what the model is told.

mod commands;
mod compression;
mod knowledge;
mod loops;
mod memory;
mod ownership;
mod plan_mode;
mod questions;
mod runs;
mod stored;
