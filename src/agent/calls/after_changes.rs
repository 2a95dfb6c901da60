//! Hooks that follow the agent's edits commonly check or format files. So they wait for saves as its own commands
//! do, and what they do to its files is undone with the run.

use std::collections::BTreeSet;
use std::path::PathBuf;

use futures::future::join_all;
use serde_json::Value;

use super::error::CallError;
use super::scheduler::{HookResults, Scheduler};
use crate::api::{Event, Level};
use crate::config::HookEvent;
use crate::hooks::{Answer, HookCall};
use crate::workspace::DiskTimes;

/// The text that matchers are compared with, and what the hooks are told.
type HookInput<'a> = (Option<&'a str>, Value);

impl Scheduler<'_> {
    /// Runs the event's hooks for each input in turn. `follows_edit` says whether what they follow may have been one.
    pub(in crate::agent) async fn run_hooks_after(
        &self,
        event: HookEvent,
        inputs: Vec<HookInput<'_>>,
        follows_edit: bool,
    ) -> HookResults {
        let conversation = self.conversation;
        let mut commands = BTreeSet::new();
        for (subject, _) in &inputs {
            commands.extend(conversation.hooks.awaited_commands(event, *subject));
        }
        if commands.is_empty() || !follows_edit || conversation.signals.edited.lock().is_empty() {
            return HookResults { answers: self.ask_each(event, inputs, false).await, note: String::new() };
        }
        let hook = format!("{event} hook");
        self.context.cancel.run_until_cancelled(conversation.workspace.save_edits_for_hook()).await;
        match self.wait_for_saves(&hook, &Vec::from_iter(commands).join(", "), false).await {
            Ok(_) => self.run_watched(event, inputs, &hook).await,
            Err(CallError::Cancelled) => HookResults::default(),
            Err(refusal) => {
                let mut note = format!("\n[The {hook} was not run.]");
                if let CallError::Rejected { reason: Some(reason) } = refusal {
                    note += &format!("\n[The user said: {reason}]");
                }
                HookResults { answers: self.ask_each(event, inputs, true).await, note }
            }
        }
    }

    async fn ask_each(
        &self,
        event: HookEvent,
        inputs: Vec<HookInput<'_>>,
        skips_commands: bool,
    ) -> Vec<Answer> {
        let mut answers = Vec::new();
        if !self.conversation.hooks.listen_to(event) {
            return answers;
        }
        for (subject, fields) in inputs {
            let call = HookCall { skips_commands, ..self.conversation.hook_call(event, subject, fields) };
            answers.extend(self.context.cancel.run_until_cancelled(self.conversation.ask_hooks(call)).await);
        }
        answers
    }

    /// Only the run's own files are watched, so that undo leaves a hook's log alone.
    async fn run_watched(&self, event: HookEvent, inputs: Vec<HookInput<'_>>, hook: &str) -> HookResults {
        let workspace = &self.conversation.workspace;
        let journal = &self.conversation.journal;
        let unseen = workspace.unsaved_edits().await.into_iter().map(|buffer| buffer.path).collect();
        let times = workspace.disk_times().await;
        let edited = &*self.conversation.signals.edited.lock() - &unseen;
        let watch = workspace.watch_files(edited.clone()).await;

        let answers = self.ask_each(event, inputs, false).await;

        let mut changed = BTreeSet::new();
        for path in edited {
            // The user chose the hook, so its work needs no mark of its own.
            if workspace.record_since_write(&path, &watch, journal, true).await {
                changed.insert(path);
            }
        }
        drop(watch);
        changed.extend(workspace.outdated_since(&times).await.into_iter().map(|buffer| buffer.path));
        if !changed.is_empty() {
            self.have_reloaded(hook, &changed, &times).await;
        }
        let mut note =
            self.note_on("The hook did not see your edits to these, which are not yet on disk", &unseen);
        note += &self
            .note_on("A hook has since changed these, so read them again before you edit them", &changed);
        HookResults { answers, note }
    }

    async fn have_reloaded(&self, hook: &str, changed: &BTreeSet<PathBuf>, times: &DiskTimes) {
        let workspace = &self.conversation.workspace;
        // The Neovim plugin looks for files to reload at a notice, and plain Neovim at a step.
        let line = format!("The {hook} changed {}", self.path_names(changed));
        self.conversation.notify(Level::Info, &line).await;
        self.conversation.emit(Event::Step(line)).await;
        let reloads = join_all(changed.iter().map(|path| workspace.wait_for_reload(path)));
        self.context.cancel.run_until_cancelled(reloads).await;
        self.advise_reload(hook, &workspace.outdated_since(times).await, false).await;
    }

    fn note_on(&self, words: &str, paths: &BTreeSet<PathBuf>) -> String {
        let screen = self.conversation.gate.screen();
        let names = self.path_names(paths.iter().filter(|path| screen.denial(path).is_none()));
        if names.is_empty() { names } else { format!("\n[{words}: {names}]") }
    }
}
