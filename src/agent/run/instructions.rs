//! Bringing in instructions and memories as they come to matter.

use std::sync::Arc;

use serde_json::json;

use super::Run;
use crate::agent::Services;
use crate::agent::conversation::history::Conversation;
use crate::api::{Event, Level};
use crate::context::Instructions;
use crate::context::memory::{self, Memory, Scope};
use crate::sys::blocking;

const RECALLED: &str = "[Notes from earlier conversations. They may be out of date.]";

impl Services {
    /// Each problem is told once, though the files are read for every run.
    pub(in crate::agent) async fn report_problems(&self, problems: &[String]) {
        for problem in problems {
            if self.reported.lock().problems.insert(problem.clone()) {
                self.notify(Level::Warning, problem).await;
            }
        }
    }
}

impl Run {
    /// `reason` is for hooks.
    pub(super) fn announce_instructions(&self, instructions: &Instructions, reason: &str) {
        let path = instructions.path.to_string_lossy();
        let kind = if instructions.is_users { "user" } else { "project" };
        let reason = if instructions.is_import { "include" } else { reason };
        self.services.tell(
            "InstructionsLoaded",
            Some(&path),
            || json!({ "file_path": path, "memory_type": kind, "load_reason": reason }),
        );
    }

    /// Those for the files that have come up since the last turn, unless the history holds them.
    pub(super) async fn add_instructions(&self, conversation: &mut Conversation) {
        let files = self.context.seen.take_touched();
        if files.is_empty() {
            return;
        }
        let (knowledge, workspace, screen) =
            (self.context.knowledge.clone(), self.services.workspace.clone(), self.services.gate.screen());
        let (found, problems) = blocking::run(move || knowledge.about(&files, &workspace, &screen)).await;
        self.services.report_problems(&problems).await;
        for instructions in found {
            let note = format!(
                "[The user's instructions for files that you are now working on]\n{}",
                instructions.render()
            );
            if !conversation.texts().any(|text| text == note) {
                conversation.add_note(&note);
                self.announce_instructions(&instructions, "path_match");
            }
        }
    }

    pub(in crate::agent) async fn recall(&self, prompt: &str, conversation: &mut Conversation) {
        let told: Vec<&str> = conversation.texts().filter_map(|text| text.strip_prefix(RECALLED)).collect();
        let mut notes = self.memories().await;
        notes.retain(|note| {
            !told.iter().flat_map(|text| text.lines()).any(|line| line.strip_prefix("- ") == Some(note))
        });
        let (prompt, is_first) = (prompt.to_owned(), told.is_empty());
        if notes.is_empty() {
            return;
        }
        let lines: String = blocking::run(move || {
            memory::recall(&notes, &prompt, is_first).iter().map(|note| format!("\n- {note}")).collect()
        })
        .await;
        if !lines.is_empty() {
            conversation.add_note(&format!("{RECALLED}{lines}"));
        }
    }

    /// Saves what the fast model finds worth keeping in this run's prompts.
    pub(super) async fn take_notes(&mut self) {
        let said = self.context.secrets.scrub(&std::mem::take(&mut self.said));
        if !self.settings.extracts_memories || said.is_empty() {
            return;
        }
        let services = &self.services;
        services.emit(Event::Step("Taking notes".to_owned())).await;
        let notes = match memory::extract(&said, &self.memories().await, &*services.advisers).await {
            Ok(notes) => notes,
            Err(cause) => {
                return services.notify(Level::Warning, &format!("No notes were taken: {cause}")).await;
            }
        };
        for note in notes {
            match memory::save(
                note.clone(),
                Scope::Project,
                self.context.project.clone(),
                &services.workspace,
            )
            .await
            {
                Ok(_) => services.notify(Level::Info, &format!("Noted: {note}")).await,
                Err(problem) => services.notify(Level::Warning, &problem).await,
            }
        }
    }

    async fn memories(&self) -> Vec<String> {
        let (workspace, project) = (Arc::clone(&self.services.workspace), self.context.project.clone());
        let read = blocking::run(move || {
            let files = [Scope::Project, Scope::User].map(|scope| Memory::of(scope, &project));
            files.into_iter().flatten().map(|memory| memory.notes(&workspace)).collect::<Vec<_>>()
        })
        .await;
        let problems: Vec<String> = read.iter().filter_map(|notes| notes.as_ref().err().cloned()).collect();
        self.services.report_problems(&problems).await;
        read.into_iter().flatten().flatten().collect()
    }
}
