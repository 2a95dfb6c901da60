//! Ghost text: what a fill-in-the-middle model would write at the cursor.

mod cache;
mod cleanup;
mod context;
mod related;

use std::sync::Arc;

use parking_lot::Mutex;

use self::cache::Cache;
use self::related::Related;
use super::history::Edit;
use super::link::{Link, Warn};
use super::policy::Policies;
use crate::sys::blocking;
use crate::workspace::{BufferView, Workspace};

pub struct Ghost {
    link: Link,
    cache: Mutex<Cache>,
    /// A worker locks the inner one while it chooses, and so nothing else may wait for that.
    related: Mutex<Arc<Mutex<Related>>>,
}

/// The place in a buffer for which text is wanted.
#[derive(Clone)]
pub struct Cursor {
    pub buffer: BufferView,
    pub offset: usize,
}

impl Ghost {
    pub fn new(warn: Warn) -> Self {
        Self { link: Link::new("ghost text", warn), cache: Mutex::default(), related: Mutex::default() }
    }

    /// Returns what is left of an earlier answer that the user is typing through. It is empty if the model had
    /// nothing for this very place.
    pub fn remembered(&self, cursor: &Cursor) -> Option<String> {
        self.cache.lock().get(cursor)
    }

    /// Forgets the pieces of other files, as a file that is opened again starts its versions anew.
    pub fn forget(&self) {
        *self.related.lock() = Arc::default();
    }

    pub fn cancel(&self) {
        self.link.supersede();
    }

    /// Returns the text to insert, with `\n` for line breaks. A later call makes this one return `None` at once.
    pub async fn complete(
        &self,
        cursor: Cursor,
        edits: Vec<Edit>,
        workspace: &Arc<Workspace>,
        policies: &Policies,
    ) -> Option<String> {
        let superseded = self.link.supersede();
        let work = async {
            let policy = policies.current().await;
            let model = policy.completion_model.as_ref()?;
            if policy.settings.is_disabled_for(&cursor.buffer.language) {
                return None;
            }
            if let Some(text) = self.remembered(&cursor) {
                return Some(text);
            }
            if self.link.is_resting(model) {
                return None;
            }
            let gap = {
                let (cursor, workspace, policy, related) =
                    (cursor.clone(), workspace.clone(), policy.clone(), self.related.lock().clone());
                blocking::run(move || context::gap_at(&cursor, &edits, &workspace, &policy, &related)).await?
            };
            let (gap, format) = (&gap, policy.settings.format);
            let answer = self.link.ask(model, |base| async move { base.fill(format, gap).await }).await?;
            let text = cleanup::clean(&answer.text, &gap.before, &gap.after);
            self.cache.lock().put(&cursor, text.clone());
            Some(text)
        };
        superseded.run_until_cancelled(work).await.flatten().filter(|text| !text.is_empty())
    }
}
