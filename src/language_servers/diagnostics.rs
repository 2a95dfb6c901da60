//! This module gets a server's diagnostics for the present text, by asking or by waiting until it publishes them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use futures::future::join_all;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use super::connection::{MAX_DIAGNOSTICS_PER_FILE, Published, State};
use super::dependents;
use super::documents::{Document, identify};
use super::json::line_of;
use super::server::Ready;
use crate::workspace::{Finding, Findings};

const SEVERITIES: [&str; 4] = ["error", "warning", "information", "hint"];
/// typescript-language-server offers no pull and publishes no versions, but passes requests on to the compiler.
const TSSERVER_REQUEST: &str = "typescript.tsserverRequest";
/// A server that has not begun a check this long after a save is taken to make none.
const CHECK_START_TIME: Duration = Duration::from_secs(2);
/// A server that has published nothing on the other open files this long after a change is taken to find them unchanged.
const OTHER_FILES_TIME: Duration = Duration::from_secs(1);
/// rust-analyzer reports the end of a check that it is about to start again, and pauses between loading and checking.
const BETWEEN_CHECKS_TIME: Duration = Duration::from_millis(500);
const MAX_DEPENDENTS: usize = 30;

impl Ready<'_> {
    /// Returns the diagnostics of all files, once the server has checked `path` or `wait` is over.
    pub async fn diagnostics(&mut self, path: Option<&Path>, wait: Duration) -> Findings {
        let earlier_change = self.documents.last_change;
        self.open_with_dependents(path).await;
        let connection = &self.server.connection;
        let has_never_answered = self.documents.answers == 0 && !self.documents.is_silent;
        let mut deadline = Instant::now() + wait;
        if has_never_answered && path.is_some() {
            deadline = deadline.max(self.server.loaded_by());
        }
        let is_loaded = |state: &State| state.is_loading != Some(true);
        if !connection.until(deadline, is_loaded).await {
            if !wait.is_zero() {
                self.server.note_slowness("is slow to load the project");
            }
            return self.gather(path, true, Duration::ZERO);
        }

        if self.can_pull() {
            self.pull(deadline).await;
        } else if !self.documents.is_silent || !connection.state().published.is_empty() {
            // The other files are often checked after the one that changed.
            let is_checked = |state: &State, path: &Path| {
                self.documents.open.get(path).is_none_or(|document| current(state, path, document).is_some())
            };
            let awaited: Vec<&Path> = self
                .documents
                .open
                .keys()
                .map(PathBuf::as_path)
                .filter(|open| has_never_answered || Some(*open) == path)
                .collect();
            connection.until(deadline, |state| awaited.iter().all(|path| is_checked(state, path))).await;
        }
        let is_busy = path.is_some() && !self.until_checked(deadline).await;
        // To wait for late reports after every edit would slow each turn, so that is left to a later question.
        if earlier_change == self.documents.last_change {
            self.until_quiet(deadline).await;
        }
        self.gather(path, is_busy, wait)
    }

    async fn open_with_dependents(&mut self, path: Option<&Path>) {
        let Some(path) = path else { return self.synchronize(&[]).await };
        if self.documents.open.get(path).is_some_and(|open| open.has_dependents_open.is_some()) {
            return self.synchronize(&[path.to_owned()]).await;
        }
        let found = dependents::find(self.workspace, &self.server.root, path, MAX_DEPENDENTS).await;
        self.synchronize(&[vec![path.to_owned()], found.files].concat()).await;
        if let Some(document) = self.documents.open.get_mut(path) {
            document.has_dependents_open = Some(found.is_complete);
        }
    }

    /// Returns until when a server that is not at work may yet report more, if that time is not over.
    fn reports_until(&self, state: &State) -> Option<Instant> {
        let next_check =
            state.rests_since.filter(|_| self.heeds_saves()).map(|time| time + BETWEEN_CHECKS_TIME);
        let other_files = self.documents.last_change.and_then(|(clock, time)| {
            let is_older = |path| state.published.get(path).is_some_and(|published| published.at <= clock);
            (!self.can_pull() && self.documents.open.keys().any(is_older)).then_some(time + OTHER_FILES_TIME)
        });
        next_check.max(other_files).filter(|time| *time > Instant::now())
    }

    async fn until_quiet(&self, deadline: Instant) {
        let connection = &self.server.connection;
        loop {
            let Some(time) = self.reports_until(&connection.state()) else { return };
            let has_news = |state: &State| !state.is_at_rest() || self.reports_until(state).is_none();
            connection.until(deadline.min(time), has_news).await;
            connection.until(deadline, State::is_at_rest).await;
            if Instant::now() >= deadline || connection.ending().is_some() {
                return;
            }
        }
    }

    fn has_tsserver(&self) -> bool {
        let commands = self.capabilities["executeCommandProvider"]["commands"].as_array();
        commands.is_some_and(|commands| commands.iter().any(|command| command == TSSERVER_REQUEST))
    }

    pub(super) fn can_pull(&self) -> bool {
        self.capabilities["diagnosticProvider"].is_object() || self.has_tsserver()
    }

    /// Asks about every open document that any change may have touched since it was last asked about.
    async fn pull(&mut self, deadline: Instant) {
        let outdated = self.documents.open.iter().filter(|(_, document)| document.pulled.is_none());
        let paths: Vec<PathBuf> = outdated.map(|(path, _)| path.clone()).collect();
        let answers = join_all(paths.iter().map(|path| timeout_at(deadline, self.pull_one(path)))).await;
        for (path, answer) in paths.iter().zip(answers) {
            if let (Some(document), Ok(Some(mut diagnostics))) = (self.documents.open.get_mut(path), answer) {
                diagnostics.sort_by_key(|diagnostic| diagnostic["severity"].as_u64());
                diagnostics.truncate(MAX_DIAGNOSTICS_PER_FILE);
                document.pulled = Some(diagnostics);
            }
        }
    }

    async fn pull_one(&self, path: &Path) -> Option<Vec<Value>> {
        if !self.has_tsserver() {
            let mut report = self
                .server
                .request("textDocument/diagnostic", json!({ "textDocument": identify(path) }))
                .await
                .ok()?;
            return report.get_mut("items")?.as_array_mut().map(std::mem::take);
        }
        let mut diagnostics = Vec::new();
        for check in ["syntacticDiagnosticsSync", "semanticDiagnosticsSync"] {
            let params = json!({ "command": TSSERVER_REQUEST, "arguments": [check, { "file": identify(path)["uri"] }] });
            let answer = self.server.request("workspace/executeCommand", params).await.ok()?;
            diagnostics.extend(answer["body"].as_array()?.iter().map(from_tsserver));
        }
        Some(diagnostics)
    }

    /// Waits for the work that is under way, and for the check that a save sets off. Returns whether all that is over.
    async fn until_checked(&mut self, deadline: Instant) -> bool {
        let connection = &self.server.connection;
        if let Some((saved_at, time)) = self.documents.unchecked_save {
            // What a server that is pulled publishes is not a sign that its check is over.
            let is_pushed = !self.can_pull();
            let has_begun = |state: &State| {
                state.last_finished > saved_at
                    || state.working.values().any(|began| *began > saved_at)
                    || (is_pushed && state.published.values().any(|published| published.at > saved_at))
            };
            let given_up_at = time + CHECK_START_TIME;
            if !connection.until(deadline.min(given_up_at), has_begun).await && Instant::now() < given_up_at {
                return false;
            }
            self.documents.unchecked_save = None;
        }
        connection.until(deadline, State::is_at_rest).await
    }

    /// Returns a file's diagnostics, but none that are about an older text.
    pub(super) fn diagnostics_of<'a>(
        &'a self,
        state: &'a State,
        path: &Path,
    ) -> impl Iterator<Item = &'a Value> + use<'a> {
        let document = self.documents.open.get(path);
        let published = match document {
            _ if self.has_tsserver() => None,
            // What is published beside a pull comes from a check of the disk.
            Some(document) if self.can_pull() => state.published.get(path).filter(|_| {
                document.is_saved && self.documents.unchecked_save.is_none() && state.working.is_empty()
            }),
            Some(document) => current(state, path, document),
            None => state.published.get(path),
        };
        let pulled = document.and_then(|document| document.pulled.as_ref());
        pulled.into_iter().chain(published.map(|published| &published.diagnostics)).flatten()
    }

    fn gather(&mut self, path: Option<&Path>, is_busy: bool, wait: Duration) -> Findings {
        let state = self.server.connection.state();
        let open = &self.documents.open;
        let is_checked = |path: &Path, document: &Document| {
            if self.can_pull() {
                document.pulled.is_some()
            } else {
                current(&state, path, document).is_some()
            }
        };
        let mut items = Vec::new();
        let mut lacks_errors = false;
        for path in open.keys().chain(state.published.keys().filter(|path| !open.contains_key(*path))) {
            let first = items.len();
            items.extend(self.diagnostics_of(&state, path).map(|diagnostic| self.finding(path, diagnostic)));
            let errors = items[first..].iter().filter(|found| found.kind == "error");
            lacks_errors |= errors.count() >= MAX_DIAGNOSTICS_PER_FILE;
        }
        let is_current =
            path.is_some_and(|path| open.get(path).is_some_and(|document| is_checked(path, document)));
        let lacks_a_file = open.iter().any(|(path, document)| !is_checked(path, document));
        let lacks_a_save = self.heeds_saves() && open.values().any(|document| !document.is_saved);
        let lacks_a_dependent = path.and_then(|path| open.get(path)?.has_dependents_open) == Some(false);
        let is_silent = !self.can_pull() && state.published.is_empty();
        let is_busy = is_busy
            || !state.is_at_rest()
            || self.reports_until(&state).is_some()
            || (lacks_a_file && !is_silent);
        drop(state);
        if is_current {
            self.documents.answers += 1;
        } else if path.is_some_and(|path| open.contains_key(path)) && !wait.is_zero() {
            self.documents.is_silent = is_silent;
            self.server.note_slowness("is slow to check a file");
        }
        Findings {
            open_files: self.documents.open.keys().cloned().collect(),
            items,
            is_current,
            may_grow: is_busy
                || lacks_a_file
                || lacks_a_save
                || lacks_a_dependent
                || lacks_errors
                || self.documents.lacks_a_scan,
            is_busy,
            ..Findings::default()
        }
    }

    fn finding(&self, path: &Path, diagnostic: &Value) -> Finding {
        let severity = diagnostic["severity"].as_u64().unwrap_or(1).clamp(1, 4) as usize;
        Finding {
            path: path.to_owned(),
            line: line_of(&diagnostic["range"]),
            kind: SEVERITIES[severity - 1].to_owned(),
            text: diagnostic["message"].as_str().unwrap_or_default().to_owned(),
            source: diagnostic["source"].as_str().unwrap_or(&self.server.settings.name).to_owned(),
            depth: 0,
        }
    }
}

/// Returns what was published about the document's present version. With no version to go by, that is whatever
/// came after the version was sent.
fn current<'a>(state: &'a State, path: &Path, document: &Document) -> Option<&'a Published> {
    let is_current = |published: &&Published| {
        published.version.map_or(published.at > document.sent_at, |version| version == document.version)
    };
    state.published.get(path).filter(is_current)
}

fn from_tsserver(found: &Value) -> Value {
    let from_zero = |number: &Value| number.as_u64().unwrap_or(1).saturating_sub(1);
    let position =
        |at: &Value| json!({ "line": from_zero(&at["line"]), "character": from_zero(&at["offset"]) });
    json!({
        "range": { "start": position(&found["start"]), "end": position(&found["end"]) },
        "severity": if found["category"] == "error" { 1 } else { 2 },
        "code": found["code"],
        "source": "typescript",
        "message": found["text"],
    })
}
