//! Hooks that follow the agent's edits commonly check or format files. So they wait for saves as its own commands
//! do, and what they do to its files is undone with the run.

use std::collections::BTreeSet;
use std::path::PathBuf;

use futures::future::join_all;
use serde_json::Value;

use super::error::CallError;
use super::scheduler::{HookCommands, HookResults, Scheduler};
use crate::api::{Event, Level};
use crate::config::HookEvent;
use crate::hooks::HookCall;
use crate::workspace::DiskTimes;

const NOT_RELOADED: &str =
    "Until the user reloads these in the editor, the file tools see the old text, and refuse to edit it";

/// The text that matchers are compared with, and what the hooks are told.
type HookInput<'a> = (Option<&'a str>, Value);

impl Scheduler<'_> {
    /// Runs the event's hooks for each input in turn.
    pub(in crate::agent) async fn run_hooks_after(
        &self,
        event: HookEvent,
        inputs: Vec<HookInput<'_>>,
        commands: HookCommands,
    ) -> HookResults {
        let conversation = self.conversation;
        let mut labels = BTreeSet::new();
        for (subject, _) in &inputs {
            labels.extend(conversation.hooks.awaited_commands(event, *subject));
        }
        if labels.is_empty()
            || commands == HookCommands::Skip
            || conversation.signals.edited.lock().is_empty()
        {
            return self.ask_each(event, inputs, commands).await;
        }
        let hook = format!("{event} hook");
        if commands == HookCommands::Run {
            return self.run_watched(event, inputs, &hook, &self.unsaved_paths().await).await;
        }
        self.context.cancel.run_until_cancelled(conversation.workspace.save_edits_for_hook()).await;
        match self.wait_for_saves(&hook, &Vec::from_iter(labels).join(", "), false).await {
            Ok(_) => {
                let unseen = self.unsaved_paths().await;
                let mut results = self.run_watched(event, inputs, &hook, &unseen).await;
                results.note += &self
                    .note_on("The hook did not see your edits to these, which are not yet on disk", &unseen);
                results
            }
            Err(CallError::Cancelled) => HookResults::default(),
            Err(refusal) => {
                let line = format!("The {hook} was not run.");
                conversation.notify(Level::Info, &line).await;
                let mut results = self.ask_each(event, inputs, HookCommands::Skip).await;
                results.note = format!("\n[{line}]");
                if let CallError::Rejected { reason: Some(reason) } = refusal {
                    results.note += &format!("\n[The user said: {reason}]");
                    results.needs_reply = true;
                }
                results
            }
        }
    }

    async fn ask_each(
        &self,
        event: HookEvent,
        inputs: Vec<HookInput<'_>>,
        commands: HookCommands,
    ) -> HookResults {
        let mut results = HookResults::default();
        if !self.conversation.hooks.listen_to(event) {
            return results;
        }
        let skips_commands = commands == HookCommands::Skip;
        for (subject, fields) in inputs {
            let call = HookCall { skips_commands, ..self.conversation.hook_call(event, subject, fields) };
            let answer = self.context.cancel.run_until_cancelled(self.conversation.ask_hooks(call)).await;
            results.answers.extend(answer);
        }
        results
    }

    /// Only the run's own files are watched, so that undo leaves a hook's log alone.
    async fn run_watched(
        &self,
        event: HookEvent,
        inputs: Vec<HookInput<'_>>,
        hook: &str,
        unsaved: &BTreeSet<PathBuf>,
    ) -> HookResults {
        let workspace = &self.conversation.workspace;
        let journal = &self.conversation.journal;
        let times = workspace.disk_times().await;
        let edited: BTreeSet<PathBuf> =
            self.conversation.signals.edited.lock().difference(unsaved).cloned().collect();
        let watch = workspace.watch_files(edited.clone()).await;

        let mut results = self.ask_each(event, inputs, HookCommands::Run).await;

        // The user chose the hook, so its work needs no mark of its own.
        let is_approved = true;
        let mut changed = BTreeSet::new();
        for path in edited {
            if workspace.record_since_write(&path, &watch, journal, is_approved).await {
                changed.insert(path);
            }
        }
        drop(watch);
        changed.extend(workspace.outdated_since(&times).await.into_iter().map(|buffer| buffer.path));
        if changed.is_empty() {
            return results;
        }
        let outdated = self.announce_and_await_reload(hook, &changed, &times).await;
        results.note =
            self.note_on("A hook has since changed these, so read them again before you edit them", &changed);
        results.note += &self.note_on(NOT_RELOADED, &outdated);
        results
    }

    /// Returns the files that the editor has not reloaded.
    async fn announce_and_await_reload(
        &self,
        hook: &str,
        changed: &BTreeSet<PathBuf>,
        times: &DiskTimes,
    ) -> BTreeSet<PathBuf> {
        let workspace = &self.conversation.workspace;
        // The Neovim plugin looks for files to reload at a notice, and plain Neovim at a step.
        let line = format!("The {hook} changed {}", self.path_names(changed));
        self.conversation.notify(Level::Info, &line).await;
        self.conversation.emit(Event::Step(line)).await;
        let reloads = join_all(changed.iter().map(|path| workspace.wait_for_reload(path)));
        let is_cancelled = self.context.cancel.run_until_cancelled(reloads).await.is_none();
        // An editor that has had its time and has not reloaded will not do so later.
        let will_reload = is_cancelled && workspace.editor_reloads();
        let outdated = workspace.outdated_since(times).await;
        self.advise_reload(hook, &outdated, will_reload).await;
        outdated.into_iter().map(|buffer| buffer.path).collect()
    }

    async fn unsaved_paths(&self) -> BTreeSet<PathBuf> {
        self.conversation.workspace.unsaved_edits().await.into_iter().map(|buffer| buffer.path).collect()
    }

    fn note_on(&self, words: &str, paths: &BTreeSet<PathBuf>) -> String {
        let screen = self.conversation.gate.screen();
        let names = self.path_names(paths.iter().filter(|path| screen.denial(path).is_none()));
        if names.is_empty() { String::new() } else { format!("\n[{words}: {names}]") }
    }
}
