//! This module starts, resumes, forks, lists, exports and deletes conversations.

use std::sync::Arc;

use serde_json::json;

use super::Manager;
use super::open::OpenConversation;
use crate::agent::conversation::front_end::FrontEndKind;
use crate::agent::conversation::storage::Storage;
use crate::agent::conversation::{Conversation, ConversationSetup};
use crate::agent::overview::Overview;
use crate::api::{CommandError, ConversationId, Direction, Event, Level, Mode, Response};
use crate::config::HookEvent;
use crate::store::{self, Branch, Log, Record, RecordBody};
use crate::workspace::Journal;

pub const LISTING_HEADING: &str =
    "Conversations, the latest first. A code action on a line resumes, exports or deletes it.";

/// How many conversations one front end may have open.
pub(super) const MAX_OPEN: usize = 8;

impl Manager {
    pub(super) async fn start_conversation(&mut self, from: &Conversation) -> Result<Response, CommandError> {
        let rest = if self.open_mut(from)?.is_running() { "; the other goes on" } else { "" };
        self.switch(from, self.blank(from, store::new_id(), "clear")).await?;
        Ok(Response::Done(format!("Started a new conversation{rest}")))
    }

    pub(super) async fn resume(
        &mut self,
        from: &Arc<Conversation>,
        start: Option<String>,
    ) -> Result<Response, CommandError> {
        let id = match start {
            Some(id) if self.conversations.contains_key(&id) => id,
            Some(start) => self.runtime.in_store(move |store| store.find(&start)).await?,
            None => self.latest_other_than(from).await?.ok_or(CommandError::NoOtherConversation)?,
        };
        self.enter(from, &id).await?;
        Ok(Response::Done(describe_resumption(from, &self.attached_beside(from))))
    }

    /// Switches to the conversation `id`, whether it is open, stored or new.
    pub(super) async fn enter(&mut self, from: &Arc<Conversation>, id: &str) -> Result<(), CommandError> {
        if from.id == id {
            return Ok(());
        }
        if !store::is_valid_id(id) {
            return Err(CommandError::InvalidId);
        }
        if let Some(open) = self.conversations.get(id) {
            if !Arc::ptr_eq(&open.conversation.front_end, &from.front_end) {
                return Err(CommandError::OpenElsewhere);
            }
            open.conversation.enter(open.is_running()).await;
            from.leave().await;
            return Ok(());
        }
        let wanted = id.to_owned();
        if !self.runtime.in_store(move |store| Ok(store.has(&wanted))).await? {
            let is_first = self.open_mut(from)?.history.start == Some("startup");
            let blank = self.blank(from, id.to_owned(), if is_first { "startup" } else { "clear" });
            return self.switch(from, blank).await;
        }
        if !self.runtime.settings().conversation.is_stored {
            return Err(CommandError::StoringIsOff);
        }
        if let Some(open) = self.load(from, id).await? {
            return self.switch_to_stored(from, open, Mode::Yolo).await;
        }
        let copy = self.copy_of(from, self.read(id).await?, store::new_id()).await?;
        self.switch_to_stored(from, copy, Mode::Yolo).await?;
        let line = "That conversation is open in another emend, so this is a copy";
        self.attached_beside(from).notify(Level::Info, line).await;
        Ok(())
    }

    pub(super) async fn enter_original(
        &mut self,
        from: &Conversation,
        id: &str,
    ) -> Result<Response, CommandError> {
        if !self.runtime.settings().conversation.is_stored {
            return Err(CommandError::StoringIsOff);
        }
        let open = self.load(from, id).await?.ok_or(CommandError::OpenInAnotherProcess)?;
        self.switch_to_stored(from, open, Mode::Yolo).await?;
        Ok(Response::silent())
    }

    /// Returns the journal of the latest other conversation, which is where an undo would go back to.
    pub(super) async fn earlier_journal(&self, from: &Conversation) -> Result<Journal, CommandError> {
        let is_stored = self.runtime.settings().conversation.is_stored;
        let id = self.latest_other_than(from).await?.filter(|_| is_stored);
        match id.and_then(|id| self.runtime.store.undo_folder(&id)) {
            Some(folder) => self.runtime.in_store(move |_| Ok(Journal::load(&folder).0)).await,
            None => Ok(Journal::default()),
        }
    }

    /// Switches to the latest other conversation, if that has a run to undo or to redo.
    pub(super) async fn return_to_last_run(
        &mut self,
        from: &Arc<Conversation>,
        direction: Direction,
    ) -> Result<(), CommandError> {
        let is_stored = self.runtime.settings().conversation.is_stored;
        let Some(id) = self.latest_other_than(from).await?.filter(|_| is_stored) else { return Ok(()) };
        if let Some(open) = self.load(from, &id).await?
            && open.conversation.journal.next(direction).is_some()
        {
            let resumed = open.conversation.clone();
            // The user has asked for an undo and not for this conversation, so it brings no higher mode.
            self.switch_to_stored(from, open, from.gate.mode()).await?;
            resumed.notify(Level::Info, &describe_resumption(from, &resumed)).await;
        }
        Ok(())
    }

    pub(super) async fn fork(
        &mut self,
        from: &Conversation,
        id: Option<ConversationId>,
    ) -> Result<Response, CommandError> {
        let id = id.unwrap_or_else(store::new_id);
        if !store::is_valid_id(&id) {
            return Err(CommandError::InvalidId);
        }
        let branch = self.stored_branch(from).await?;
        let copy = self.copy_of(from, branch, id.clone()).await?;
        self.switch(from, copy).await?;
        Ok(Response::Done(format!("This is now a copy, {id}")))
    }

    pub(super) async fn list(&self, conversation: &Conversation) -> Result<Response, CommandError> {
        let listed = self.runtime.conversations().await;
        if listed.is_empty() {
            return Err(CommandError::NoStoredConversation);
        }
        let lines: Vec<String> = listed.iter().map(Overview::line).collect();
        let text = format!("{LISTING_HEADING}\n\n{}\n", lines.join("\n"));
        conversation.emit(Event::Document { name: "conversations.md", text, line: 2 }).await;
        Ok(Response::silent())
    }

    pub(super) async fn export(
        &self,
        conversation: &Conversation,
        start: Option<String>,
    ) -> Result<Response, CommandError> {
        let own_id = conversation.id.clone();
        let exported = self.runtime.in_store(move |store| {
            let id = start.map_or(Ok(own_id), |start| store.find(&start))?;
            Ok(store::to_markdown(&store.read(&id)?.records))
        });
        let text = exported.await?;
        conversation.emit(Event::Document { name: "conversation.md", text, line: 0 }).await;
        Ok(Response::silent())
    }

    pub(super) async fn delete(
        &mut self,
        from: &Arc<Conversation>,
        start: String,
    ) -> Result<Response, CommandError> {
        let id = self.runtime.in_store(move |store| store.find(&start)).await?;
        if let Some(open) = self.conversations.get(&id) {
            if !Arc::ptr_eq(&open.conversation.front_end, &from.front_end) {
                return Err(CommandError::OpenElsewhere);
            }
            open.must_be_idle()?;
        }
        if from.id == id {
            self.start_conversation(from).await?;
        }
        if let Some(open) = self.conversations.remove(&id) {
            open.close().await;
        }
        let unwanted = id.clone();
        self.runtime.in_store(move |store| store.delete(&unwanted)).await?;
        self.attached_beside(from).tell(
            HookEvent::SessionDelete,
            None,
            || json!({ "deleted_session_id": id }),
        );
        Ok(Response::Done(format!("Deleted the conversation {id}")))
    }

    /// Attaches the front end of `from` to `to`. `from` stays open for as long as it is at work.
    async fn switch(&mut self, from: &Conversation, to: OpenConversation) -> Result<(), CommandError> {
        if self.open_mut(from)?.is_busy() && self.of_same_front_end(from).count() >= MAX_OPEN {
            return Err(CommandError::TooManyConversations(MAX_OPEN));
        }
        to.conversation.enter(false).await;
        from.leave().await;
        self.conversations.insert(to.conversation.id.clone(), to);
        Ok(())
    }

    /// Switches as `switch` does, and gives the conversation its own mode and model back.
    async fn switch_to_stored(
        &mut self,
        from: &Conversation,
        to: OpenConversation,
        highest_mode: Mode,
    ) -> Result<(), CommandError> {
        let resumed = to.conversation.clone();
        let warnings = match to.history.selection() {
            Some(stored) => resumed.restore_selection(stored),
            // Version 1 stored no mode. The mode of the conversation that is left may be above the configured one.
            None => {
                resumed.gate.restore_mode(resumed.gate.mode(), resumed.gate.mode_after_plan());
                Vec::new()
            }
        };
        if resumed.gate.mode() > highest_mode {
            resumed.gate.choose_mode(highest_mode);
        }
        self.switch(from, to).await?;
        for line in warnings {
            resumed.notify(Level::Warning, &line).await;
        }
        if let Some(change) =
            change_between(from, &resumed).filter(|_| from.front_end.kind != FrontEndKind::Editor)
        {
            resumed.notify(Level::Info, &format!("This conversation goes on {change}")).await;
        }
        Ok(())
    }

    /// Returns another conversation for the same front end, which starts with the mode and the model of `from`.
    pub(super) fn sibling(
        &self,
        from: &Conversation,
        id: ConversationId,
        storage: Storage,
        journal: Arc<Journal>,
    ) -> Arc<Conversation> {
        let setup = ConversationSetup {
            id,
            parent: None,
            workspace: from.workspace.clone(),
            gate: from.gate.sibling(from.workspace.clone()),
            models: from.models.sibling(),
            storage,
            journal,
        };
        Conversation::new(self.runtime.clone(), from.front_end.clone(), setup)
    }

    fn blank(&self, from: &Conversation, id: ConversationId, start: &'static str) -> OpenConversation {
        let storage = Storage::new(self.runtime.store.path(&id));
        let conversation = self.sibling(from, id, storage, Arc::default());
        OpenConversation::new(conversation, self.orchestrator.clone(), Branch::default(), start)
    }

    /// Loads a stored conversation. Returns `None` if it is open, here or in another process.
    async fn load(&self, from: &Conversation, id: &str) -> Result<Option<OpenConversation>, CommandError> {
        let store = &self.runtime.store;
        let Some((path, undo_folder)) = store.path(id).zip(store.undo_folder(id)) else { return Ok(None) };
        let loaded = self
            .runtime
            .in_store(move |_| Ok(Log::reopen(path)?.map(|found| (found, Journal::load(&undo_folder)))));
        let Some(((log, branch), (journal, unreadable_steps))) = loaded.await? else { return Ok(None) };
        if branch.has_gap || unreadable_steps > 0 {
            from.notify(
                Level::Warning,
                &format!("Part of the conversation {id} is damaged, and is left out"),
            )
            .await;
        }
        let conversation = self.sibling(from, id.to_owned(), Storage::with(Some(log)), Arc::new(journal));
        Ok(Some(OpenConversation::new(conversation, self.orchestrator.clone(), branch, "resume")))
    }

    async fn copy_of(
        &self,
        from: &Conversation,
        mut branch: Branch,
        id: ConversationId,
    ) -> Result<OpenConversation, CommandError> {
        if let Some(Record { body: RecordBody::Begin { title, .. }, .. }) = branch.records.first_mut() {
            *title = format!("(copy) {}", title.trim_start_matches("(copy) "));
        }
        let mut log = self.runtime.store.path(&id).map(Log::new);
        let secrets = from.models.secrets();
        let copied = self.runtime.in_store(move |_| {
            if let Some(log) = &mut log {
                log.append(&branch.records, &secrets)?;
            }
            Ok((log, branch))
        });
        let (log, branch) = copied.await?;
        let conversation = self.sibling(from, id, Storage::with(log), Arc::default());
        Ok(OpenConversation::new(conversation, self.orchestrator.clone(), branch, "resume"))
    }

    /// Returns the conversation's records, if it is idle and all of it is stored.
    pub(super) async fn stored_branch(
        &mut self,
        conversation: &Conversation,
    ) -> Result<Branch, CommandError> {
        let open = self.open_mut(conversation)?;
        open.must_be_idle()?;
        open.save().await;
        if conversation.storage.is_behind() || !conversation.is_stored() {
            return Err(CommandError::NotStored);
        }
        self.read(&conversation.id).await
    }

    async fn read(&self, id: &str) -> Result<Branch, CommandError> {
        let id = id.to_owned();
        self.runtime.in_store(move |store| store.read(&id)).await
    }

    async fn latest_other_than(
        &self,
        conversation: &Conversation,
    ) -> Result<Option<ConversationId>, CommandError> {
        let id = conversation.id.clone();
        self.runtime.in_store(move |store| Ok(store.latest(&id).map(|listed| listed.id))).await
    }
}

fn describe_resumption(left: &Conversation, resumed: &Conversation) -> String {
    let change = change_between(left, resumed).map(|change| format!(", {change}")).unwrap_or_default();
    format!("Resumed {}{change}", resumed.label())
}

/// Says how the mode and the model differ after a switch, if they do.
fn change_between(left: &Conversation, entered: &Conversation) -> Option<String> {
    let before = left.selection();
    let after = entered.selection();
    let mut changes = Vec::new();
    if after.mode != before.mode {
        changes.push(format!("in mode {}", after.mode));
    }
    if let Some(model) = after.model.filter(|model| Some(model) != before.model.as_ref()) {
        changes.push(format!("with the model {model}"));
    }
    (!changes.is_empty()).then(|| changes.join(" "))
}
