//! Writing a conversation down as it goes. A failure is reported once, and the run goes on.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::Services;
use super::conversation::Conversation;
use crate::blocking;
use crate::protocol::Level;
use crate::store::{self, Log};

pub struct Storage {
    /// `None` if there is no home folder.
    log: Option<Arc<Mutex<Log>>>,
    is_failing: AtomicBool,
    /// Settled at the first record, as half of a conversation would be of no use.
    is_on: OnceLock<bool>,
    /// For long output, if the conversation is not stored.
    pub scratch_folder: PathBuf,
}

impl Storage {
    pub fn new(path: Option<PathBuf>) -> Self {
        Self::with(path.map(Log::new))
    }

    pub fn with(log: Option<Log>) -> Self {
        let scratch_folder = std::env::temp_dir().join(format!("emend-{}", store::new_id()));
        Self {
            log: log.map(|log| Arc::new(log.into())),
            is_failing: AtomicBool::default(),
            is_on: OnceLock::new(),
            scratch_folder,
        }
    }

    /// Whether some of the conversation exists in memory alone, for now.
    pub fn is_behind(&self) -> bool {
        self.is_failing.load(Ordering::Relaxed)
    }
}

impl Services {
    pub(super) fn is_stored(&self) -> bool {
        *self.storage.is_on.get_or_init(|| self.setup.settings().conversation.is_stored)
    }

    pub(super) async fn store(&self, conversation: &mut Conversation) {
        let records = conversation.take_unstored();
        let is_due = !records.is_empty() || self.journal.has_news() || self.storage.is_behind();
        let (Some(log), Some(folder)) = (self.storage.log.clone(), self.shelf.undo_folder(&self.id)) else {
            return;
        };
        if !is_due || !self.is_stored() {
            return;
        }
        let (journal, secrets) = (self.journal.clone(), self.models.secrets());
        let written = blocking::run(move || {
            log.lock().append(&records, &secrets)?;
            if journal.has_news() { journal.store(&folder, |text| secrets.are_in(text)) } else { Ok(()) }
        })
        .await;
        match (self.storage.is_failing.swap(written.is_err(), Ordering::Relaxed), written) {
            (false, Err(error)) => {
                self.notify(
                    Level::Warning,
                    &format!("The conversation goes on, but is not being stored. {error}"),
                )
                .await
            }
            (true, Ok(())) => self.notify(Level::Info, "The conversation is stored again").await,
            _ => {}
        }
    }
}
