//! The parts of a patch that a person can allow or reject one by one.

use super::lines;
use super::patch::{Hunk, Patch, smallest_anchor};

impl Patch {
    /// Returns a patch for each unbroken run of changed lines.
    pub fn sections(&self) -> impl Iterator<Item = Self> {
        let runs = self.hunks.chunk_by(|one, next| one.lines.end == next.lines.start);
        runs.map(|hunks| Self { base: self.base.clone(), hunks: hunks.to_vec() })
    }

    /// Takes one section out. Each hunk is then anchored to its own lines alone, so that applying one patch does not
    /// withdraw the other.
    pub fn split_off(&mut self, section: usize) -> Option<Self> {
        let first = self.sections().take(section).map(|earlier| earlier.hunks.len()).sum::<usize>();
        let count = self.sections().nth(section)?.hunks.len();
        let line_count = lines::starts(&self.base).len() - 1;
        for Hunk { lines, anchor, .. } in &mut self.hunks {
            *anchor = smallest_anchor(lines, line_count);
        }
        Some(Self { base: self.base.clone(), hunks: self.hunks.drain(first..first + count).collect() })
    }

    /// Returns this patch, adjusted for the text in which a section that was split off it has been applied.
    pub fn after(&self, section: &Self) -> Self {
        let (added, removed) = section.size();
        let shift = |line: usize| line + added - removed;
        let mut hunks = self.hunks.clone();
        for hunk in hunks.iter_mut().filter(|hunk| hunk.lines.start > section.first_line()) {
            hunk.lines = shift(hunk.lines.start)..shift(hunk.lines.end);
            hunk.anchor = shift(hunk.anchor.start)..shift(hunk.anchor.end);
        }
        Self { base: section.result().into(), hunks }
    }
}
