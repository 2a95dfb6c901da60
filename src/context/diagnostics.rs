//! This module tells the model which errors and warnings have appeared since it edited.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::api::Effect;
use crate::api::text::{counted, one_line};
use crate::permissions::Screen;
use crate::sys::blocking;
use crate::workspace::{Finding, Query, Workspace};

const MAX_REPORTED: usize = 20;
/// One server's diagnostics are often followed by another's, or by its own for other files.
const LATE_DIAGNOSTICS_TIME: Duration = Duration::from_millis(150);

/// This tracks the diagnostics that appear during one run. It does nothing until the run edits a file, or if
/// the editor takes no queries.
pub struct NewDiagnostics {
    workspace: Arc<Workspace>,
    wait: Duration,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The model need not be told of the problems in this snapshot. It is `None` until the first edit.
    known: Option<Snapshot>,
    /// The files edited since the model was last told.
    edited: Vec<PathBuf>,
    /// The files that no server had checked by the time that they were edited.
    unchecked: HashSet<PathBuf>,
}

struct Snapshot {
    problems: Vec<Problem>,
    /// The version of every open file.
    versions: HashMap<PathBuf, i32>,
    is_current: bool,
}

#[derive(Clone)]
struct Problem {
    found: Finding,
    /// Lines move, so their text tells one problem from another with the same message.
    line_text: String,
}

pub struct News {
    /// The list of new diagnostics that the model is given.
    pub note: String,
    /// The line that tells the user how many diagnostics the model was told of.
    pub summary: String,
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
    pub fn new(workspace: Arc<Workspace>, wait: Duration) -> Self {
        Self { workspace, wait, state: Mutex::default() }
    }

    /// Records the problems that exist already, if `effect` is about to change a file.
    pub async fn before(&self, effect: &Effect) {
        let (path, has_existing_text) = match effect {
            _ if !self.workspace.takes_queries() => return,
            Effect::Edit { at, texts, .. } => (&at.path, !texts.before.is_empty() && !texts.after.is_empty()),
            Effect::Move { to, .. } => (to, false),
            _ => return,
        };
        let state = &mut *self.state.lock().await;
        if state.edited.contains(path) {
            return;
        }
        // Servers say nothing of a file until it is loaded, and then its old problems would look new.
        // A file that the same call is about to move there does not exist yet, and loading it would take its name.
        let must_load = has_existing_text
            && self.workspace.buffers.at(path).is_none()
            && tokio::fs::try_exists(path).await.unwrap_or(false);
        let Some(now) = self.snapshot(must_load.then_some(path), self.wait).await else { return };
        if must_load && !now.is_current {
            state.unchecked.insert(path.clone());
        }
        match &mut state.known {
            // What the turn's earlier edits caused in this file has yet to be reported.
            Some(_) if !state.edited.is_empty() && !must_load => {}
            Some(known) if !state.edited.is_empty() => {
                known.problems.retain(|problem| problem.found.path != *path);
                known.problems.extend(now.problems.into_iter().filter(|problem| problem.found.path == *path));
            }
            known => *known = Some(now),
        }
        state.edited.push(path.clone());
    }

    /// Returns the diagnostics that are new since the last call. It waits for the servers only if there has
    /// been an edit since then.
    pub async fn take(&self, screen: Screen) -> Option<News> {
        let state = &mut *self.state.lock().await;
        state.known.as_ref()?;
        // If the editor does not answer, what the edits caused is reported at the next turn.
        let now = self.settled(&state.edited).await?;
        let known = state.known.take()?;
        let edited = std::mem::take(&mut state.edited);
        // Where the user has typed, or a file has been opened, the agent did not cause the new problems.
        let is_ours = |path: &Path| {
            edited.iter().any(|own| own == path) || known.versions.get(path) == now.versions.get(path)
        };
        let mut new = added(&known.problems, &now.problems);
        // A server that both publishes and is asked reports each problem twice.
        let mut seen = HashSet::new();
        new.retain(|found| is_ours(&found.path) && seen.insert(describe(found, &self.workspace)));
        state.known = Some(now);
        let new: Vec<Finding> =
            blocking::run(move || new.into_iter().filter(|found| screen.may_quote(&found.path)).collect())
                .await;

        let line = |found: &Finding| {
            let doubt = if state.unchecked.contains(&found.path) { ", which may be older" } else { "" };
            format!("\n{}{doubt}", describe(found, &self.workspace))
        };
        let mut lines: String = new.iter().take(MAX_REPORTED).map(line).collect();
        if new.len() > MAX_REPORTED {
            lines += &format!("\nand {} more", new.len() - MAX_REPORTED);
        }
        state.unchecked.retain(|path| new.iter().all(|found| found.path != *path));
        if new.is_empty() {
            return None;
        }
        Some(News {
            note: format!("[New in the editor's diagnostics since your edits:{lines}]"),
            summary: format!("The model was told of {}", counted(new.len(), "new diagnostic")),
        })
    }

    async fn settled(&self, edited: &[PathBuf]) -> Option<Snapshot> {
        let deadline = Instant::now() + self.wait;
        let mut has_news = false;
        for path in edited.iter().filter(|path| self.workspace.buffers.at(path).is_some()) {
            let time_left = deadline.saturating_duration_since(Instant::now());
            let snapshot = self.snapshot(Some(path), time_left).await?;
            has_news |= snapshot.is_current;
        }
        if has_news {
            tokio::time::sleep(LATE_DIAGNOSTICS_TIME.min(self.wait)).await;
        }
        self.snapshot(None, Duration::ZERO).await
    }

    async fn snapshot(&self, path: Option<&PathBuf>, wait: Duration) -> Option<Snapshot> {
        let wait = if path.is_some() { wait } else { Duration::ZERO };
        let findings = self.workspace.query(&Query::Diagnostics { path: path.cloned(), wait }).await?;
        let open: HashMap<_, _> =
            self.workspace.buffers.documents().into_iter().map(|view| (view.path.clone(), view)).collect();
        let problem = |found: Finding| {
            let line = open.get(&found.path).and_then(|view| view.rope.get_line(found.line));
            Problem {
                line_text: line.map(|line| line.chars().take(200).collect()).unwrap_or_default(),
                found,
            }
        };
        let serious = findings.items.into_iter().filter(|found| ["error", "warning"].contains(&&*found.kind));
        Some(Snapshot {
            problems: serious.map(problem).collect(),
            versions: open.values().map(|view| (view.path.clone(), view.version)).collect(),
            is_current: findings.is_current,
        })
    }
}

/// Returns the problems of `now` that are left once each problem of `before` has been paired with a matching
/// one. Errors come first.
fn added(before: &[Problem], now: &[Problem]) -> Vec<Finding> {
    let mut before: Vec<&Problem> = before.iter().collect();
    let mut now: Vec<&Problem> = now.iter().collect();
    for line_counts in [true, false] {
        let key = |problem: &Problem| {
            let Finding { path, text, source, .. } = &problem.found;
            (path.clone(), source.clone(), text.clone(), line_counts.then(|| problem.line_text.clone()))
        };
        let mut unpaired: HashMap<_, Vec<&Problem>> = HashMap::new();
        for problem in &before {
            unpaired.entry(key(problem)).or_default().push(problem);
        }
        now.retain(|problem| unpaired.get_mut(&key(problem)).and_then(Vec::pop).is_none());
        before = unpaired.into_values().flatten().collect();
    }
    now.sort_by_key(|Problem { found, .. }| (found.kind != "error", &found.path, found.line));
    now.into_iter().map(|problem| problem.found.clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_problem_that_moves_or_whose_line_changes_is_not_new_and_its_twin_is() {
        let problems = |listed: &[(usize, &str, &str)]| -> Vec<Problem> {
            let problem = |&(line, text, line_text): &(usize, &str, &str)| Problem {
                found: Finding { line, text: text.to_owned(), ..Finding::default() },
                line_text: line_text.to_owned(),
            };
            listed.iter().map(problem).collect()
        };
        let before = problems(&[(1, "unused", "a = 1"), (5, "undefined", "f(x)")]);
        let now = problems(&[
            (1, "unused", "b = 2"),
            (2, "unused", "a = 1"),
            (6, "undefined", "g(x)"),
            (9, "bad", ""),
        ]);
        assert_eq!(added(&before, &now).iter().map(|found| found.line).collect::<Vec<_>>(), [1, 9]);
    }
}
