//! Compression makes the history fit the window, first by clearing old tool output and then with a summary.

pub mod shrink;
pub mod size;
pub mod summary;

#[derive(Clone, Copy, PartialEq)]
pub enum Trigger<'a> {
    /// The user asked for the compression. The text says what the summary must keep.
    Asked(&'a str),
    NearlyFull,
    Overflow,
}

impl Trigger<'_> {
    /// Returns the name by which hooks know the trigger.
    pub fn name(self) -> &'static str {
        if matches!(self, Self::Asked(_)) { "manual" } else { "auto" }
    }
}
