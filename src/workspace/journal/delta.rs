//! A patch holds a whole text, and many edits of a large file would hold as many. A delta says the same as changes
//! to a reference text, which the steps on one file share, in memory and on disk.

use std::sync::{Arc, OnceLock};

use crate::config::digest;
use crate::edits::{BufferRules, Change, LineIds, Patch};

/// A text gets a reference of its own once more than this share of it differs from the earlier one.
const MAX_SHARE_CHANGED: usize = 4;
/// What a change takes to store, besides its text.
const BYTES_PER_CHANGE: usize = 40;

#[derive(Clone)]
pub struct Delta {
    pub(super) reference: Arc<Reference>,
    /// These make the reference into the text before the step, and into the one after it.
    pub(super) before: Arc<[Change]>,
    pub(super) after: Arc<[Change]>,
    /// The ids that the buffer's lines had after the step. They are not stored.
    pub result_ids: LineIds,
}

pub struct Reference {
    pub(super) text: Arc<str>,
    name: OnceLock<String>,
}

impl Reference {
    pub(super) fn new(text: Arc<str>) -> Arc<Self> {
        Arc::new(Self { text, name: OnceLock::new() })
    }

    /// Returns the name under which the text is stored.
    pub(super) fn name(&self) -> &str {
        self.name.get_or_init(|| digest(self.text.as_bytes(), 16))
    }
}

impl Delta {
    /// This compares whole texts, so call it off the async thread.
    pub fn new(patch: &Patch, result_ids: LineIds, earlier: Option<&Self>) -> Self {
        let changes_of =
            |patch: &Patch| -> Arc<[Change]> { patch.minimal_changes(BufferRules::default()).into() };
        if let Some(Self { reference, .. }) = earlier {
            let changes_to = |text: &str| changes_of(&Patch::between(reference.text.clone(), text));
            let before = changes_to(patch.base());
            let size: usize = before.iter().map(|change| change.text.len() + BYTES_PER_CHANGE).sum();
            if size <= patch.base().len() / MAX_SHARE_CHANGED {
                return Self {
                    reference: reference.clone(),
                    before,
                    after: changes_to(&patch.result()),
                    result_ids,
                };
            }
        }
        Self {
            reference: Reference::new(patch.base().clone()),
            before: Arc::default(),
            after: changes_of(patch),
            result_ids,
        }
    }

    pub fn patch(&self) -> Patch {
        let text_after = |changes: &[Change]| Change::apply_all(&self.reference.text, changes);
        Patch::between(text_after(&self.before).into(), &text_after(&self.after))
    }

    /// Returns every text that storing this would write, or that could be made from that.
    pub(super) fn texts(&self) -> Vec<Arc<str>> {
        let text_after = |changes: &[Change]| Change::apply_all(&self.reference.text, changes).into();
        vec![self.reference.text.clone(), text_after(&self.before), text_after(&self.after)]
    }
}
