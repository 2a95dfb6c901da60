//! Starting, resuming, rewinding, forking, exporting and deleting conversations.

use std::io;
use std::sync::Arc;

use serde_json::json;

use super::open::Open;
use super::{Engine, Reply};
use crate::agent::Conversation;
use crate::agent::conversation::storage::Storage;
use crate::api::text::{counted, one_line};
use crate::api::{Event, Level};
use crate::store::{self, Branch, ConversationStore, Log, RecordBody};
use crate::sys::blocking;
use crate::workspace::Journal;

const MAX_OPEN: usize = 8;
const AFTER_REWIND: &str =
    "[The user has taken back the messages after this point. Files keep any changes made in them.]";

impl Engine {
    pub(super) async fn start_conversation(&mut self) -> Reply {
        let rest = if self.current.is_running() { "; the other goes on" } else { "" };
        self.enter(Open::blank(&self.shared, store::new_id(), "clear")).await?;
        Ok(format!("Started a new conversation{rest}"))
    }

    pub(super) async fn resume(&mut self, start: Option<String>) -> Reply {
        let id = match start {
            Some(id) if self.all().any(|open| open.conversation.id == id) => id,
            Some(start) => self.in_store(move |store| store.find(&start)).await?,
            None => self.latest_other().await?.ok_or("This project has no other conversation")?,
        };
        self.enter_or_start(&id).await?;
        Ok(format!("Resumed {}", self.conversation().label()))
    }

    pub(super) async fn enter_or_start(&mut self, id: &str) -> Result<(), String> {
        if self.conversation().id == id {
            return Ok(());
        }
        if !store::is_valid_id(id) {
            return Err("A conversation's id is up to 64 letters, digits, `-` and `_`".to_owned());
        }
        if let Some(at) = self.others.iter().position(|open| open.conversation.id == id) {
            let open = self.others.remove(at);
            return self.enter(open).await;
        }
        let wanted = id.to_owned();
        if !self.in_store(move |store| Ok(store.has(&wanted))).await? {
            let start = if self.has_had_prompt { "clear" } else { "startup" };
            return self.enter(Open::blank(&self.shared, id.to_owned(), start)).await;
        }
        if !self.shared.setup.settings().conversation.is_stored {
            return Err("No conversation is resumed while `conversation.store` is off".to_owned());
        }
        if let Some(open) = self.load(id).await? {
            return self.enter(open).await;
        }
        let copy = self.copy_of(self.read(id.to_owned()).await?, None).await?;
        self.enter(copy).await?;
        self.conversation()
            .notify(Level::Info, "That conversation is open in another emend, so this is a copy")
            .await;
        Ok(())
    }

    /// After a restart or `emend.new`, the last run is in the conversation before this one.
    pub(super) async fn return_to_last_run(&mut self) -> Result<(), String> {
        let is_stored = self.shared.setup.settings().conversation.is_stored;
        let Some(id) = self.latest_other().await?.filter(|_| is_stored) else { return Ok(()) };
        if let Some(open) = self.load(&id).await?.filter(|open| !open.conversation.journal.is_empty()) {
            self.enter(open).await?;
            self.conversation()
                .notify(Level::Info, &format!("Resumed {}", self.conversation().label()))
                .await;
        }
        Ok(())
    }

    pub(super) async fn rewind(&mut self, prompts: usize) -> Reply {
        let mut branch = self.stored_history().await?;
        let is_prompt = |(at, record): (usize, &store::Record)| match &record.body {
            RecordBody::Prompt { typed, .. } => Some((at, one_line(typed, 60))),
            _ => None,
        };
        let mut starts: Vec<_> = branch.records.iter().enumerate().filter_map(is_prompt).collect();
        let count = starts.len();
        let first = count.checked_sub(prompts).filter(|&first| first < count);
        let (at, typed) =
            starts.swap_remove(first.ok_or(format!("This conversation has {}", counted(count, "prompt")))?);
        branch.records.truncate(at);

        let Open { conversation, history, .. } = &mut self.current;
        let (spent, start) = (conversation.meter.spent(), history.start);
        *history = conversation.restore(branch);
        conversation.meter.restore(spent);
        history.start = start;
        history.add(RecordBody::Rewind);
        let has_changes = !conversation.journal.is_empty();
        if has_changes && !history.messages().is_empty() {
            history.add_note(AFTER_REWIND);
        }
        conversation.save(history).await;
        conversation.enter(false).await;
        let files = if has_changes { ". Files are as they were: undo takes changes back" } else { "" };
        Ok(format!("Rewound to before \"{typed}\"{files}"))
    }

    pub(super) async fn fork(&mut self, id: Option<String>) -> Reply {
        let branch = self.stored_history().await?;
        let copy = self.copy_of(branch, id).await?;
        self.enter(copy).await?;
        Ok(format!("This is now a copy, {}", self.conversation().id))
    }

    pub(super) async fn export(&mut self, start: Option<String>) -> Reply {
        let current = self.conversation().id.clone();
        let text = self.in_store(move |store| {
            let id = start.map_or(Ok(current), |start| store.find(&start))?;
            Ok(store::to_markdown(&store.read(&id)?.records))
        });
        let text = text.await?;
        self.conversation().emit(Event::Document { name: "conversation.md", text, line: 0 }).await;
        Ok(String::new())
    }

    pub(super) async fn delete(&mut self, start: String) -> Reply {
        let id = self.in_store(move |store| store.find(&start)).await?;
        self.all().filter(|open| open.conversation.id == id).try_for_each(|open| open.must_be_idle())?;
        if self.conversation().id == id {
            self.start_conversation().await?;
        }
        for mut open in self.others.extract_if(.., |open| open.conversation.id == id).collect::<Vec<_>>() {
            open.close("clear").await;
        }
        let doomed = id.clone();
        self.in_store(move |store| store.delete(&doomed)).await?;
        self.conversation().tell("SessionDelete", None, || json!({ "deleted_session_id": id }));
        Ok(format!("Deleted the conversation {id}"))
    }

    async fn enter(&mut self, open: Open) -> Result<(), String> {
        if self.current.is_busy() && self.others.len() + 2 > MAX_OPEN {
            return Err(format!("{MAX_OPEN} conversations are at work already. Cancel one, or wait."));
        }
        open.conversation.enter(open.is_running()).await;
        self.others.push(std::mem::replace(&mut self.current, open));
        Ok(())
    }

    /// `None` if it is open, here or in another process.
    async fn load(&self, id: &str) -> Result<Option<Open>, String> {
        let (Some(path), Some(undo)) = (self.shared.store.path(id), self.shared.store.undo_folder(id)) else {
            return Ok(None);
        };
        let loaded =
            self.in_store(move |_| Ok(Log::reopen(path)?.map(|found| (found, Journal::load(&undo)))));
        let Some(((log, branch), (journal, unreadable))) = loaded.await? else { return Ok(None) };
        if branch.has_gap || unreadable > 0 {
            self.conversation()
                .notify(Level::Warning, &format!("Part of the conversation {id} is damaged, and is left out"))
                .await;
        }
        let mut conversation = Conversation::new(&self.shared, id.to_owned());
        (conversation.storage, conversation.journal) = (Storage::with(Some(log)), Arc::new(journal));
        Ok(Some(Open::new(conversation, branch, "resume")))
    }

    async fn copy_of(&self, mut branch: Branch, id: Option<String>) -> Result<Open, String> {
        let mut conversation = Conversation::new(
            &self.shared,
            id.filter(|id| store::is_valid_id(id)).unwrap_or_else(store::new_id),
        );
        let (id, secrets) = (conversation.id.clone(), self.shared.models.secrets());
        let copied = self.in_store(move |store| {
            let mut log = store.path(&id).map(Log::new);
            if let Some(RecordBody::Begin { title, .. }) =
                branch.records.first_mut().map(|first| &mut first.body)
            {
                *title = format!("(copy) {}", title.trim_start_matches("(copy) "));
            }
            log.iter_mut().try_for_each(|log| log.append(&branch.records, &secrets))?;
            Ok((log, branch))
        });
        let (log, branch) = copied.await?;
        conversation.storage = Storage::with(log);
        Ok(Open::new(conversation, branch, "resume"))
    }

    /// Of the current conversation, if all of it is stored.
    async fn stored_history(&mut self) -> Result<Branch, String> {
        self.current.must_be_idle()?;
        self.current.conversation.save(&mut self.current.history).await;
        if self.conversation().storage.is_behind() || !self.conversation().is_stored() {
            return Err("That needs the conversation to be stored, and it is not".to_owned());
        }
        self.read(self.conversation().id.clone()).await
    }

    async fn read(&self, id: String) -> Result<Branch, String> {
        self.in_store(move |store| store.read(&id)).await
    }

    async fn latest_other(&self) -> Result<Option<String>, String> {
        let current = self.conversation().id.clone();
        self.in_store(move |store| Ok(store.latest(&current).map(|listed| listed.id))).await
    }

    async fn in_store<T: Send + 'static>(
        &self,
        work: impl FnOnce(ConversationStore) -> io::Result<T> + Send + 'static,
    ) -> Result<T, String> {
        let store = self.shared.store.clone();
        blocking::run(move || work(store)).await.map_err(|error| error.to_string())
    }
}
