//! Input past the limits, and long runs with faults.

mod limits;
mod soak;
mod soak_of_conversations;
