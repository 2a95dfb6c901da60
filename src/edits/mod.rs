//! Matching, text changes, anchors, diffs and syntax. Pure: text in, text out.

mod anchor;
mod diff;
pub mod lines;
mod minimal;
mod patch;
mod preview;
mod replace;
pub mod syntax;

pub use minimal::BufferRules;
pub use patch::{Change, Patch};
pub use replace::{replace, rewrite};
