//! Making the history fit the window: first without old tool output, then as a summary.

pub mod shrink;
pub mod size;
pub mod summary;

#[derive(Clone, Copy, PartialEq)]
pub enum Trigger<'a> {
    /// With what the summary must keep.
    Asked(&'a str),
    NearlyFull,
    Overflow,
}

impl Trigger<'_> {
    /// As hooks know it.
    pub fn name(self) -> &'static str {
        if matches!(self, Self::Asked(_)) { "manual" } else { "auto" }
    }
}
