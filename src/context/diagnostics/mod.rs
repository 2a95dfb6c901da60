//! This module tells the model which errors and warnings have appeared since it edited.

mod snapshot;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::Instant;

use self::snapshot::{Problem, Snapshot, added, follow_move};
use crate::api::Effect;
use crate::api::text::{counted, one_line};
use crate::language_servers::Intelligence;
use crate::permissions::Screen;
use crate::sys::{Shared, blocking};
use crate::workspace::{Finding, Journal, Query, Workspace};

const MAX_REPORTED: usize = 20;
/// One server's diagnostics are often followed by another's, or by its own for other files.
const LATE_DIAGNOSTICS_TIME: Duration = Duration::from_millis(150);
/// At the end of a run, a server that is still at work gets this many times the usual wait.
const LAST_WAIT_FACTOR: u32 = 10;
/// If a turn's commands and subagents change more files of code than this, none of those is checked.
const MAX_CHANGED_BY_OTHERS: usize = 20;

/// This tracks the diagnostics that appear during one run. It does nothing until the run edits a file.
pub struct NewDiagnostics {
    intelligence: Shared<Intelligence>,
    journal: Arc<Journal>,
    /// With none, nothing is tracked.
    wait: Option<Duration>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The model need not be told of the problems in this snapshot. It is `None` until a server has answered.
    known: Option<Snapshot>,
    /// The problems that the run did not cause, whether or not they still stand.
    others: Vec<Problem>,
    /// The files that the run has changed.
    files: BTreeMap<PathBuf, ChangedFile>,
    /// How many of the run's steps in the journal are accounted for in `files`.
    steps: usize,
    /// Whether a server was still at work before an edit, so that any of its problems may be older.
    began_too_soon: bool,
    /// Whether some change may have caused errors that no server will be asked about.
    has_unseen_effects: bool,
    /// Whether a file has been made, moved or deleted since the servers were last asked.
    has_other_files: bool,
    /// Whether the latest snapshot may lack problems, and whether waiting would bring them.
    may_grow: bool,
    is_busy: bool,
}

#[derive(Default)]
struct ChangedFile {
    /// Whether it has changed since the model was last told.
    is_unreported: bool,
    /// Whether its present text has been checked.
    is_checked: bool,
    /// Whether no server had checked it by the time that it was changed.
    lacks_baseline: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Change {
    Edit,
    Creation,
    Removal,
}

pub struct News {
    /// The list of new diagnostics that the model is given.
    pub note: String,
    /// The line that tells the user how many diagnostics the model was told of.
    pub summary: String,
    pub has_errors: bool,
}

/// Formats a diagnostic as `path:line: error: message (source)`.
pub fn describe(found: &Finding, workspace: &Workspace) -> String {
    let source =
        if found.source.is_empty() { String::new() } else { format!(" ({})", one_line(&found.source, 40)) };
    let name = workspace.name(&found.path);
    let message = one_line(&found.text, 400);
    format!("{name}:{}: {}: {message}{source}", found.line + 1, one_line(&found.kind, 20))
}

impl NewDiagnostics {
    /// With no `wait`, it is for calls of which no model hears.
    pub fn new(intelligence: Shared<Intelligence>, journal: Arc<Journal>, wait: Option<Duration>) -> Self {
        Self { intelligence, journal, wait, state: Mutex::default() }
    }

    fn workspace(&self) -> &Workspace {
        &self.intelligence.workspace
    }

    /// Records the problems that exist already, if `effect` is about to change a file.
    pub async fn before(&self, effect: &Effect) {
        let Some(wait) = self.wait else { return };
        match effect {
            Effect::Edit { at, texts, .. } => {
                let change = match (texts.before.is_empty(), texts.after.is_empty()) {
                    (true, _) => Change::Creation,
                    (_, true) => Change::Removal,
                    _ => Change::Edit,
                };
                self.before_change(&mut *self.state.lock().await, &at.path, change, wait).await;
            }
            Effect::Move { from, to } => {
                let state = &mut *self.state.lock().await;
                state.has_unseen_effects |= tokio::fs::metadata(from).await.is_ok_and(|entry| entry.is_dir());
                self.before_change(state, from, Change::Removal, wait).await;
                self.before_change(state, to, Change::Creation, wait).await;
                if let Some(known) = &mut state.known {
                    follow_move(&mut known.problems, from, to);
                    follow_move(&mut state.others, from, to);
                }
            }
            Effect::Command { .. } | Effect::Service(_) => {
                self.intelligence.note_unseen_changes();
                // What a command breaks or mends shows only in another check.
                let state = &mut *self.state.lock().await;
                state.is_busy |= state.known.is_some();
            }
            _ => {}
        }
    }

    async fn before_change(&self, state: &mut State, path: &PathBuf, change: Change, wait: Duration) {
        if state.is_unreported(path) {
            return;
        }
        let (is_first, asks_editor) = (!state.files.contains_key(path), self.intelligence.asks_editor());
        // An editor's servers say nothing of a file until it is loaded, and then its old problems would look new.
        // A file that the same call is about to move there does not exist yet, and loading it would take its name.
        let must_load = if asks_editor {
            change == Change::Edit
                && self.workspace().buffers.at(path).is_none()
                && tokio::fs::try_exists(path).await.unwrap_or(false)
        } else {
            is_first
        };
        let mut now = self.snapshot(must_load.then_some(path), wait).await;
        let lacks_baseline =
            must_load && change != Change::Creation && now.as_ref().is_none_or(|now| !now.is_current);
        if asks_editor && is_first && change != Change::Creation && is_code(path) {
            let mut are_loaded = false;
            if now.is_some() {
                are_loaded = self.intelligence.load_dependents(path, wait).await;
                now = self.snapshot(None, wait).await;
            }
            state.has_unseen_effects |= !are_loaded;
        }
        match now {
            Some(now) => state.add_baseline(now),
            // A server that is too slow for now may yet report what the edit causes, with all that was there before.
            None if !asks_editor && self.intelligence.is_starting() => {
                state.began_too_soon = true;
                state.known.get_or_insert_default();
            }
            None => {}
        }
        state.note_change(path).lacks_baseline |= lacks_baseline;
        state.has_other_files |= change != Change::Edit;
    }

    /// Returns the diagnostics that are new since the last call. It waits for the servers only if there has
    /// been an edit since then.
    pub async fn take(&self, screen: Screen) -> Option<News> {
        let (wait, state) = (self.wait?, &mut *self.state.lock().await);
        self.note_changes_by_others(state);
        let edited: Vec<PathBuf> =
            state.files.keys().filter(|path| state.is_unreported(path)).cloned().collect();
        self.update(state, &edited, wait, screen).await
    }

    /// Works like `take`, for a model that has answered. It waits for the checks that are still under way.
    pub async fn take_last(&self, screen: Screen) -> Option<News> {
        let (wait, state) = (self.wait?, &mut *self.state.lock().await);
        self.note_changes_by_others(state);
        let edited: Vec<PathBuf> = state.files.keys().cloned().collect();
        if self.intelligence.asks_editor() {
            // An editor cannot tell a server that is slow from one that has nothing to say.
            let awaited = if state.may_grow { &edited[..] } else { &[] };
            return self.update(state, awaited, wait, screen).await;
        }
        let factor = if state.is_busy { LAST_WAIT_FACTOR } else { 1 };
        self.update(state, &edited, wait * factor, screen).await
    }

    /// Takes note of the files of code that the run's commands and subagents have changed.
    fn note_changes_by_others(&self, state: &mut State) {
        let (mut paths, steps) = self.journal.paths_since(state.steps);
        state.steps = steps;
        paths.retain(|path| is_code(path) && !state.is_unreported(path));
        if paths.is_empty() {
            return;
        }
        self.intelligence.note_unseen_changes();
        // A buffer may be behind the disk, and a server sees the buffer.
        let is_in_buffer = paths.iter().any(|path| self.workspace().buffers.at(path).is_some());
        state.has_unseen_effects |= self.intelligence.asks_editor() || is_in_buffer;
        if state.known.is_none() || paths.len() > MAX_CHANGED_BY_OTHERS {
            state.has_unseen_effects = true;
            return;
        }
        for path in paths {
            let was_checked = state.known.as_ref().is_some_and(|known| known.files.contains(&path));
            // Its dependents were not opened in time to tell their old errors from new ones.
            state.has_unseen_effects |= !state.files.contains_key(&path);
            state.note_change(&path).lacks_baseline |= !was_checked;
        }
    }

    /// Returns how many errors stand that the run caused, or `None` if that is not known.
    pub async fn new_errors(&self) -> Option<usize> {
        let state = self.state.lock().await;
        let mut errors = added(&state.others, &state.known.as_ref()?.problems);
        errors.retain(|problem| problem.found.kind == "error");
        // Two servers, or two checks of one, often find the same fault.
        errors.dedup_by(|one, other| {
            (&one.found.path, one.found.line) == (&other.found.path, other.found.line)
                && one.found.source != other.found.source
        });
        if !errors.is_empty() {
            let may_be_older = errors.iter().any(|error| state.may_be_older(&error.found));
            return (!may_be_older).then_some(errors.len());
        }
        let is_settled = |(path, file): (&PathBuf, &ChangedFile)| {
            !file.is_unreported && (file.is_checked || !is_code(path))
        };
        let is_known = state.files.values().any(|file| file.is_checked) && state.files.iter().all(is_settled);
        (is_known && !state.may_grow && !state.has_unseen_effects).then_some(0)
    }

    /// Waits for the check of the `awaited` files, and returns what has not been reported yet.
    async fn update(
        &self,
        state: &mut State,
        awaited: &[PathBuf],
        wait: Duration,
        screen: Screen,
    ) -> Option<News> {
        state.known.as_ref()?;
        if std::mem::take(&mut state.has_other_files) {
            self.intelligence.note_unseen_changes();
        }
        // If no server answers, what the edits caused is reported at the next turn.
        let Some(now) = self.settled(state, awaited, wait).await else {
            state.may_grow = true;
            return None;
        };
        let mut known = state.known.take()?;
        // A server that was at work may have left old problems out.
        if known.is_busy {
            known.problems.extend(added(&known.problems, &state.others));
        }
        // Where the user has typed, or a file has been opened, the agent did not cause the new problems.
        let is_ours = |problem: &Problem| {
            state.is_unreported(&problem.found.path) || known.has_seen(&problem.found.path, &now)
        };
        let (new, others): (Vec<Problem>, Vec<Problem>) =
            added(&known.problems, &now.problems).into_iter().partition(is_ours);
        state.others.extend(others);
        state.files.values_mut().for_each(|file| file.is_unreported = false);
        state.known = Some(now);
        let mut new: Vec<Finding> = new.into_iter().map(|problem| problem.found).collect();
        if !new.is_empty() {
            new = blocking::run(move || {
                new.into_iter().filter(|found| screen.may_quote(&found.path)).collect()
            })
            .await;
        }
        (!new.is_empty()).then(|| self.news_of(&new, state))
    }

    fn news_of(&self, new: &[Finding], state: &State) -> News {
        let line = |found: &Finding| {
            format!(
                "\n{}{}",
                describe(found, self.workspace()),
                if state.may_be_older(found) { ", which may be older" } else { "" }
            )
        };
        let mut lines: String = new.iter().take(MAX_REPORTED).map(line).collect();
        if new.len() > MAX_REPORTED {
            lines += &format!("\nand {} more", new.len() - MAX_REPORTED);
        }
        News {
            note: format!("[New diagnostics since your edits:{lines}]"),
            summary: format!("The model was told of {}", counted(new.len(), "new diagnostic")),
            has_errors: new.iter().any(|found| found.kind == "error"),
        }
    }

    async fn settled(&self, state: &mut State, awaited: &[PathBuf], wait: Duration) -> Option<Snapshot> {
        let deadline = Instant::now() + wait;
        let asks_editor = self.intelligence.asks_editor();
        let mut has_news = false;
        if !awaited.is_empty() {
            (state.may_grow, state.is_busy) = (false, false);
        }
        for path in awaited {
            let is_open = self.workspace().buffers.at(path).is_some();
            if !is_open && !tokio::fs::try_exists(path).await.unwrap_or(false) {
                state.files.remove(path);
                continue;
            }
            let time_left = deadline.saturating_duration_since(Instant::now());
            let snapshot =
                if is_open || !asks_editor { self.snapshot(Some(path), time_left).await } else { None };
            let Some(snapshot) = snapshot else { continue };
            if let Some(file) = state.files.get_mut(path) {
                file.is_checked |= snapshot.is_current;
            }
            has_news |= snapshot.is_current;
            state.is_busy |= snapshot.is_busy;
            state.may_grow |= snapshot.may_grow;
        }
        if has_news && asks_editor {
            tokio::time::sleep(LATE_DIAGNOSTICS_TIME.min(wait)).await;
        }
        let now = self.snapshot(None, if awaited.is_empty() { wait } else { Duration::ZERO }).await?;
        state.may_grow |= now.may_grow;
        state.is_busy |= now.is_busy;
        Some(now)
    }

    async fn snapshot(&self, path: Option<&PathBuf>, wait: Duration) -> Option<Snapshot> {
        let wait = if path.is_none() && self.intelligence.asks_editor() { Duration::ZERO } else { wait };
        let findings =
            self.intelligence.query(&Query::Diagnostics { path: path.cloned(), wait }).await.ok()?;
        let workspace = self.intelligence.workspace.clone();
        Some(blocking::run(move || Snapshot::new(findings, &workspace)).await)
    }
}

impl State {
    fn is_unreported(&self, path: &Path) -> bool {
        self.files.get(path).is_some_and(|file| file.is_unreported)
    }

    fn may_be_older(&self, found: &Finding) -> bool {
        self.began_too_soon || self.files.get(&found.path).is_some_and(|file| file.lacks_baseline)
    }

    fn note_change(&mut self, path: &Path) -> &mut ChangedFile {
        let file = self.files.entry(path.to_owned()).or_default();
        (file.is_unreported, file.is_checked) = (true, false);
        file
    }

    /// Takes in the problems that stand before an edit.
    fn add_baseline(&mut self, now: Snapshot) {
        self.began_too_soon |= now.is_busy && self.known.is_none();
        let Some(mut known) = self.known.take() else {
            self.others.clone_from(&now.problems);
            self.known = Some(now);
            return;
        };
        // What the run's earlier edits caused has yet to be reported, unless the user typed or the file was not loaded.
        let mut unseen = added(&known.problems, &now.problems);
        unseen.retain(|Problem { found, .. }| {
            !known.has_seen(&found.path, &now) && !self.is_unreported(&found.path)
        });
        known.problems.extend(unseen.iter().cloned());
        self.others.extend(unseen);
        known.versions.extend(now.versions.into_iter().filter(|(file, _)| !self.is_unreported(file)));
        known.files.extend(now.files);
        self.known = Some(known);
    }
}

/// Whether a server might find errors in it. Any file counts but those that are plainly prose, data or scripts.
fn is_code(path: &Path) -> bool {
    const OTHERS: &[&str] = &[
        "md", "txt", "rst", "adoc", "log", "json", "jsonl", "toml", "yaml", "yml", "ini", "cfg", "lock",
        "csv", "xml", "svg", "png", "snap", "sh", "bash",
    ];
    path.extension().is_some_and(|ending| !OTHERS.iter().any(|other| ending.eq_ignore_ascii_case(other)))
}
