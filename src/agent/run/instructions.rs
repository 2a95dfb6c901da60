//! This module adds instructions, memories and the surroundings to the history as they come to matter.

use std::sync::Arc;

use serde_json::json;

use super::Run;
use crate::agent::conversation::history::History;
use crate::api::{Event, Level};
use crate::config::HookEvent;
use crate::context::memory::{self, Memory, Scope};
use crate::context::{Instructions, surroundings};
use crate::sys::blocking;

const RECALLED: &str = "[Notes from earlier conversations. They may be out of date.]";

impl Run {
    /// Tells `InstructionsLoaded` hooks of the file. `reason` says why it was loaded.
    pub(super) fn announce_instructions(&self, instructions: &Instructions, reason: &str) {
        let path = instructions.path.to_string_lossy();
        let kind = if instructions.is_users { "user" } else { "project" };
        let reason = if instructions.is_import { "include" } else { reason };
        self.conversation.tell(
            HookEvent::InstructionsLoaded,
            Some(&path),
            || json!({ "file_path": path, "memory_type": kind, "load_reason": reason }),
        );
    }

    /// Adds the listing unless the history holds one, and at the start of a run the date and the branch if they are new.
    pub(super) async fn add_surroundings(&self, history: &mut History) {
        let needs_listing = !history.texts().any(|text| text.starts_with(surroundings::LISTING));
        if !needs_listing && self.turns > 1 {
            return;
        }
        let workspace = self.conversation.workspace.clone();
        let screen = self.conversation.gate.screen();
        let (today, listing) = blocking::run(move || {
            (
                surroundings::today(&workspace),
                needs_listing.then(|| surroundings::listing(&workspace, &screen)),
            )
        })
        .await;
        if history.texts().filter(|text| text.starts_with(surroundings::TODAY)).last() != Some(&today) {
            history.add_note(&today);
        }
        if let Some(listing) = listing {
            history.add_note(&listing);
        }
    }

    /// Adds the instructions for the files that have come up since the last turn, unless the history holds them.
    pub(super) async fn add_instructions(&self, history: &mut History) {
        let files = self.context.seen.take_touched();
        if files.is_empty() {
            return;
        }
        let knowledge = self.context.knowledge.clone();
        let workspace = self.conversation.workspace.clone();
        let screen = self.conversation.gate.screen();
        let (found, problems) = blocking::run(move || knowledge.about(&files, &workspace, &screen)).await;
        self.conversation.report_problems(&problems).await;
        for instructions in found {
            let note = format!(
                "[The user's instructions for files that you are now working on]\n{}",
                instructions.render()
            );
            if !history.texts().any(|text| text == note) {
                history.add_note(&note);
                self.announce_instructions(&instructions, "path_match");
            }
        }
    }

    pub(in crate::agent) async fn recall(&self, prompt: &str, history: &mut History) {
        let told: Vec<&str> = history.texts().filter_map(|text| text.strip_prefix(RECALLED)).collect();
        let mut notes = self.memories().await;
        notes.retain(|note| {
            !told.iter().flat_map(|text| text.lines()).any(|line| line.strip_prefix("- ") == Some(note))
        });
        let prompt = prompt.to_owned();
        let is_first = told.is_empty();
        if notes.is_empty() {
            return;
        }
        let lines: String = blocking::run(move || {
            memory::recall(&notes, &prompt, is_first).iter().map(|note| format!("\n- {note}")).collect()
        })
        .await;
        if !lines.is_empty() {
            history.add_note(&format!("{RECALLED}{lines}"));
        }
    }

    /// Saves what the fast model finds worth keeping in this run's prompts.
    pub(super) async fn take_notes(&mut self) {
        let said = self.context.secrets.scrub(&std::mem::take(&mut self.said));
        if !self.settings.extracts_memories || said.is_empty() {
            return;
        }
        let conversation = &self.conversation;
        conversation.emit(Event::Step("Taking notes".to_owned())).await;
        let notes = match memory::extract(&said, &self.memories().await, &*conversation.side_jobs).await {
            Ok(notes) => notes,
            Err(cause) => {
                return conversation.notify(Level::Warning, &format!("No notes were taken: {cause}")).await;
            }
        };
        for note in notes {
            match memory::save(
                note.clone(),
                Scope::Project,
                self.context.project.clone(),
                &conversation.workspace,
            )
            .await
            {
                Ok(_) => conversation.notify(Level::Info, &format!("Noted: {note}")).await,
                Err(problem) => conversation.notify(Level::Warning, &problem).await,
            }
        }
    }

    async fn memories(&self) -> Vec<String> {
        let workspace = Arc::clone(&self.conversation.workspace);
        let project = self.context.project.clone();
        let read = blocking::run(move || {
            let files = [Scope::Project, Scope::User].map(|scope| Memory::of(scope, &project));
            files.into_iter().flatten().map(|memory| memory.notes(&workspace)).collect::<Vec<_>>()
        })
        .await;
        let problems: Vec<String> = read.iter().filter_map(|notes| notes.as_ref().err().cloned()).collect();
        self.conversation.report_problems(&problems).await;
        read.into_iter().flatten().flatten().collect()
    }
}
