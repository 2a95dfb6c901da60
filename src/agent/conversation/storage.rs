//! Writing a conversation down as it goes. A failure is reported once, and the run goes on.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::history::History;
use crate::agent::Conversation;
use crate::api::{Event, Level, Part, PartKind};
use crate::store::{self, Log, Record, RecordBody};
use crate::sys::blocking;
use crate::tools;

pub struct Storage {
    /// `None` if there is no home folder.
    log: Option<Arc<Mutex<Log>>>,
    path: PathBuf,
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
            path: log.as_ref().map(|log| log.path.clone()).unwrap_or_default(),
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

impl Drop for Storage {
    fn drop(&mut self) {
        // Mostly it was never made.
        let _ = std::fs::remove_dir_all(&self.scratch_folder);
    }
}

impl Conversation {
    pub fn is_stored(&self) -> bool {
        *self.storage.is_on.get_or_init(|| self.setup.settings().conversation.is_stored)
    }

    pub(in crate::agent) fn transcript(&self) -> &Path {
        &self.storage.path
    }

    pub(in crate::agent) async fn save(&self, history: &mut History) {
        let records = history.take_unstored();
        let news: Vec<Event> = records.iter().filter_map(|record| self.event_for(&record.body)).collect();
        self.write(records).await;
        for event in news {
            self.emit(event).await;
        }
        // What a subagent changes is undone in the user's conversation.
        if let Some(root) = self.ancestry().skip(1).last() {
            root.write(Vec::new()).await;
        }
    }

    fn event_for(&self, body: &RecordBody) -> Option<Event> {
        let unwrapped = |part: &Part| {
            part.call()
                .map_or_else(|| part.clone(), |call| PartKind::Call(tools::unwrapped(call.clone())).into())
        };
        match body {
            RecordBody::Reply { parts, .. } => {
                Some(Event::Replied(parts.iter().map(unwrapped).collect(), self.meter.take_latest()))
            }
            RecordBody::Result { result, .. } => Some(Event::Resulted(result.clone())),
            _ => None,
        }
    }

    async fn write(&self, records: Vec<Record>) {
        let journal =
            self.lineage.is_none().then(|| self.journal.clone()).filter(|journal| journal.has_news());
        let is_due = !records.is_empty() || journal.is_some() || self.storage.is_behind();
        let (Some(log), Some(folder)) = (self.storage.log.clone(), self.store.undo_folder(&self.id)) else {
            return;
        };
        if !is_due || !self.is_stored() {
            return;
        }
        let secrets = self.models.secrets();
        let written = blocking::run(move || {
            // Held throughout, as a subagent may be storing the same journal.
            let mut log = log.lock();
            log.append(&records, &secrets)?;
            journal.map_or(Ok(()), |journal| journal.store(&folder, |text| secrets.are_in(text)))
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
