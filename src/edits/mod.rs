//! Matching, text changes, anchors, and diffs. Everything here works on text alone and does no I/O.

mod anchor;
mod diff;
mod endings;
pub mod envelope;
mod hunks;
mod line_ids;
pub mod lines;
mod marks;
mod matcher;
mod minimal;
mod patch;
mod placeholder;
mod preview;
mod reformatted;
mod revert;
mod rewrite;
mod sections;
mod twins;

pub use anchor::Drift;
pub use hunks::apply_hunks;
pub use line_ids::{LineIds, TrackedText};
pub use marks::{Mark, Marks};
pub use matcher::{Grammar, Level, Options, Part, Refusal, Replacement, Terms, look_alike, replace};
pub use minimal::BufferRules;
pub use patch::{Change, Patch};
pub use rewrite::rewrite;

/// The largest text that is read, edited or made.
pub const MAX_TEXT_BYTES: usize = 16 << 20;

#[cfg(test)]
mod properties;
