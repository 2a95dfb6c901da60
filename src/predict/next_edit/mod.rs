//! Next edits with no model. Rules are derived from the user's recent edits, matched in the open files, and ranked.

mod appraisal;
mod entailed;
mod example;
mod feedback;
mod habit;
mod judge;
mod likeness;
mod regions;
mod rule;
mod search;
mod signs;
mod sites;
mod situation;

use std::ops::Range;
use std::path::PathBuf;

pub use self::feedback::{Fate, Feedback};
use self::rule::Rule;
pub use self::search::{TooManyPlaces, all_like, best};
pub use self::situation::{File, Situation};

/// A change that the user may want to make next.
#[derive(Clone, Debug, PartialEq)]
pub struct Offer {
    pub key: PathBuf,
    /// The bytes that `text` replaces.
    pub range: Range<usize>,
    pub text: String,
    /// The id of the edit that it follows from.
    pub(super) edit: u64,
    /// A model's offer has no rule.
    pub(super) rule: Option<Rule>,
}
