//! This module stores a conversation as it goes, and restores it. A failure is reported once, and the run goes on.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use tokio::task::JoinHandle;

use super::Conversation;
use super::history::History;
use super::recap::Recap;
use crate::agent::models::server_of;
use crate::api::text::one_line;
use crate::api::{Event, Level, Mode, Part, PartKind, Undoable};
use crate::store::{Branch, Record, RecordBody, Selection};
use crate::sys::blocking;
use crate::tools;

impl Conversation {
    pub fn is_stored(&self) -> bool {
        *self.storage.is_on.get_or_init(|| self.runtime.settings().conversation.is_stored)
    }

    pub(in crate::agent) fn transcript(&self) -> &Path {
        &self.storage.path
    }

    pub(in crate::agent) async fn save(&self, history: &mut History) {
        // A conversation that is only looked at stays as it is stored.
        if history.has_unstored() {
            history.note_selection(self.selection());
        }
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

    /// Has the system write out what is stored, so that it outlasts a power cut. The work goes on if the result is
    /// dropped.
    pub(in crate::agent) fn sync(&self) -> JoinHandle<()> {
        let journal = self.journal.clone();
        let transcript = self.storage.path.clone();
        tokio::task::spawn_blocking(move || {
            // There is no such file if the conversation is not stored.
            let _ = File::open(transcript).and_then(|file| file.sync_data());
            journal.sync();
        })
    }

    pub(in crate::agent) fn undoable(&self) -> Undoable {
        Undoable { can_undo: self.journal.can_undo(), can_redo: self.journal.can_redo() }
    }

    /// Returns the folder for output that is too long for the model.
    pub(in crate::agent) fn output_folder(&self) -> PathBuf {
        let stored = self.runtime.store.output_folder(&self.id).filter(|_| self.is_stored());
        stored.unwrap_or_else(|| self.storage.scratch_folder.clone())
    }

    /// Returns the folder in which the journal is stored, if it is.
    pub(in crate::agent) fn undo_folder(&self) -> Option<PathBuf> {
        let root = self.root();
        let is_stored = root.is_stored() && Arc::ptr_eq(&root.journal, &self.journal);
        self.runtime.store.undo_folder(&root.id).filter(|_| is_stored)
    }

    /// A subagent's changes count as made for the user's prompt, so its own task is not noted.
    pub(in crate::agent) fn note_prompt_in_journal(&self, record: u64, typed: &str) {
        if self.parent.is_none() {
            self.journal.note_prompt(record, one_line(&self.models.secrets().scrub(typed), 40));
        }
    }

    /// Restores the conversation's state from the records, and returns the history itself.
    pub(in crate::agent) fn restore(&self, branch: Branch) -> History {
        self.classifier.forget();
        self.todos.lock().clear();
        *self.recap.lock() = Recap::of(&branch.records);
        // A subagent and an inline edit use the journal of the user's conversation.
        if self.parent.is_none() && self.storage.log.is_some() {
            self.journal.forget_prompts();
        }
        for record in &branch.records {
            match &record.body {
                RecordBody::Begin { title, .. } => self.title.lock().clone_from(title),
                RecordBody::Prompt { typed, is_relayed, .. } => {
                    self.note_prompt_in_journal(record.id, typed);
                    if !is_relayed {
                        self.classifier.note_prompt(typed);
                    }
                }
                RecordBody::Reply { spent, .. } => self.meter.restore(*spent),
                RecordBody::Todos { todos } => self.todos.lock().clone_from(todos),
                _ => {}
            }
        }
        History::from_branch(branch)
    }

    /// Restores a resumed conversation's mode and model. Returns a line for each that it does not get back.
    pub(in crate::agent) fn restore_selection(&self, stored: &Selection) -> Vec<String> {
        let mut notices = Vec::new();
        if !self.runtime.has_flag_for("mode") {
            self.gate.restore_mode(stored.mode, stored.mode_after_plan.unwrap_or_default());
            let mode = self.gate.mode();
            if mode != stored.mode {
                notices.push(format!("This conversation was in mode {}, and goes on in {mode}", stored.mode));
            }
        }
        if let Some(name) = stored.model.as_ref().filter(|_| !self.runtime.has_flag_for("model"))
            && !self.models.restore(name, stored.server.as_deref())
            && let Some(model) = self.models.chosen()
        {
            notices.push(format!(
                "The settings no longer have this conversation's model {name} on the same server, so it goes on with {}",
                model.describe()
            ));
        }
        notices
    }

    pub(in crate::agent) fn selection(&self) -> Selection {
        let mode = self.gate.mode();
        let model = self.models.chosen();
        Selection {
            mode,
            mode_after_plan: (mode == Mode::Plan).then(|| self.gate.mode_after_plan()),
            server: model.as_ref().map(server_of),
            model: model.map(|model| model.name),
        }
    }

    fn event_for(&self, body: &RecordBody) -> Option<Event> {
        let as_meant = |part: &Part| {
            part.call()
                .map_or_else(|| part.clone(), |call| PartKind::Call(tools::real_call(call.clone())).into())
        };
        match body {
            RecordBody::Reply { parts, .. } => {
                Some(Event::Replied(parts.iter().map(as_meant).collect(), self.meter.take_latest()))
            }
            RecordBody::Result { result, .. } => Some(Event::Resulted(result.clone())),
            _ => None,
        }
    }

    async fn write(&self, records: Vec<Record>) {
        let has_journal_news = self.parent.is_none() && self.journal.has_news();
        let journal = has_journal_news.then(|| self.journal.clone());
        let is_due = !records.is_empty() || journal.is_some() || self.storage.is_behind();
        let Some(log) = self.storage.log.clone() else { return };
        let Some(folder) = self.runtime.store.undo_folder(&self.id) else { return };
        if !is_due || !self.is_stored() {
            return;
        }
        let secrets = self.models.secrets();
        let written = blocking::run(move || {
            // The lock is held throughout, as a subagent may be storing the same journal.
            let mut log = log.lock();
            log.append(&records, &secrets)?;
            journal.map_or(Ok(()), |journal| journal.store(&folder, |text| secrets.are_in(text)))
        })
        .await;
        let was_failing = self.storage.is_failing.swap(written.is_err(), Ordering::Relaxed);
        match (was_failing, written) {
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
