//! Several agents at once.

mod agent_definitions;
mod agents;
mod agents_in_background;
pub mod arena;
mod schedules;
mod teams;
mod workflows;
mod worktrees;
