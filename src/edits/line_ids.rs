//! Each line of a buffer has a number that stays with it until the line is changed. Two versions of a buffer can
//! then be compared by what really happened between them, where a diff could only guess among lines that are alike.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::lines;
use super::patch::Patch;

/// No text has this many lines, so a buffer's ids need not be counted out.
const IDS_OF_NEW_TEXT: u64 = 1 << 26;
/// Past this, the buffer starts afresh, so that a keystroke stays cheap.
const MAX_RUNS: usize = 1_000;

/// The ids of a text's lines, as runs of consecutive numbers. The default has none, for a text that is no buffer's.
#[derive(Clone, Debug, Default)]
pub struct LineIds(Arc<Vec<Range<u64>>>);

/// A text with the ids of its lines.
#[derive(Clone, Debug, Default)]
pub struct TrackedText {
    pub text: Arc<str>,
    pub ids: LineIds,
}

/// Lines that two versions of a text have in common.
pub(super) struct SharedLines {
    pub old_start: usize,
    pub new_start: usize,
    pub length: usize,
}

fn unused_ids(count: u64) -> Range<u64> {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    let first = NEXT.fetch_add(count, Ordering::Relaxed);
    first..first + count
}

impl LineIds {
    pub fn fresh() -> Self {
        Self(Arc::new(vec![unused_ids(IDS_OF_NEW_TEXT)]))
    }

    /// Notes that `added` new lines have taken the place of `removed`.
    pub fn splice(&mut self, removed: Range<usize>, added: usize) {
        if self.0.len() > MAX_RUNS {
            *self = Self::fresh();
        }
        if self.0.is_empty() {
            return;
        }
        let runs = Arc::make_mut(&mut self.0);
        let first = split_at_line(runs, removed.start as u64);
        let end = split_at_line(runs, removed.end as u64);
        runs.splice(first..end, (added > 0).then(|| unused_ids(added as u64)));
    }

    /// Returns the ids that the lines would have once `patch` is applied.
    pub fn after(&self, patch: &Patch) -> Self {
        let mut ids = self.clone();
        for hunk in patch.hunks.iter().rev() {
            ids.splice(hunk.lines.clone(), lines::split(&hunk.text).len());
        }
        ids
    }

    /// Returns the lines that are in both versions, in order. The last run may reach past the end of the texts.
    pub(super) fn shared_with(&self, newer: &Self) -> Vec<SharedLines> {
        let mut shared = Vec::new();
        for (old_line, old) in self.positioned_runs() {
            for (new_line, new) in newer.positioned_runs() {
                let common = old.start.max(new.start)..old.end.min(new.end);
                if !common.is_empty() {
                    shared.push(SharedLines {
                        old_start: (old_line + common.start - old.start) as usize,
                        new_start: (new_line + common.start - new.start) as usize,
                        length: (common.end - common.start) as usize,
                    });
                }
            }
        }
        shared
    }

    /// Returns each run with the line at which it starts.
    fn positioned_runs(&self) -> impl Iterator<Item = (u64, &Range<u64>)> {
        let mut next_line = 0;
        self.0.iter().map(move |run| {
            let line = next_line;
            next_line += run.end - run.start;
            (line, run)
        })
    }
}

/// Makes a run start at `line`, and returns its index.
fn split_at_line(runs: &mut Vec<Range<u64>>, mut line: u64) -> usize {
    for at in 0..runs.len() {
        let Range { start, end } = runs[at];
        if line == 0 {
            return at;
        }
        if line < end - start {
            runs[at].end = start + line;
            runs.insert(at + 1, start + line..end);
            return at + 1;
        }
        line -= end - start;
    }
    runs.len()
}

impl TrackedText {
    pub fn untracked(text: Arc<str>) -> Self {
        Self { text, ids: LineIds::default() }
    }

    /// Returns this text as `patch`, which must have been made for it, leaves it.
    pub fn after(&self, patch: &Patch) -> Self {
        Self { text: patch.result().into(), ids: self.ids.after(patch) }
    }
}
