//! This module gathers what the model is told with its next prompt: what the user has made of its lines, and their
//! comments.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use super::following::newest_text;
use crate::api::text::{fenced, shorten};
use crate::edits::{Marks, TrackedText};
use crate::sys::blocking;
use crate::workspace::apply::Applied;
use crate::workspace::{FileError, Journal, Workspace};

/// Only the files that were changed last are watched.
const MAX_WATCHED_FILES: usize = 100;
const MAX_FILE_CHARS: usize = 4_000;
const MAX_CHANGES_CHARS: usize = 16_000;
const CHANGES_HEADING: &str = "[Since you wrote these lines, the user has reverted or changed them. Keep their version unless they ask otherwise.]";
const COMMENTS_HEADING: &str = "[The user's comments on your changes.]";

/// The lines that one conversation's agent has written, reviewed or not.
#[derive(Default)]
pub struct AgentLines {
    /// The file that was changed last comes last.
    files: Mutex<Vec<(PathBuf, Marks)>>,
    /// What has happened to those lines that the model has not been told.
    news: Mutex<BTreeMap<PathBuf, String>>,
}

impl AgentLines {
    /// Takes in a change that the model knows of. Its lines are watched from now on if it `is_agents`.
    pub(super) async fn add(&self, path: &Path, applied: &Applied, is_agents: bool) {
        let mut marks = self.forget(path).unwrap_or_default();
        let Applied { patch, base_ids, result_ids, .. } = applied.clone();
        let (marks, diff) = blocking::run(move || {
            let diff = marks.follow(TrackedText { text: patch.base().clone(), ids: base_ids });
            marks.add(&patch, result_ids, is_agents);
            (marks, diff)
        })
        .await;
        self.note_diff(path, &diff);
        self.watch(path, marks);
    }

    pub(super) fn forget(&self, path: &Path) -> Option<Marks> {
        let mut files = self.files.lock();
        let at = files.iter().position(|(known, _)| known == path)?;
        Some(files.remove(at).1)
    }

    pub(super) fn rename(&self, from: &Path, to: &Path) {
        if let Some(marks) = self.forget(from) {
            self.watch(to, marks);
        }
    }

    pub(super) fn note(&self, path: &Path, text: &str) {
        let mut news = self.news.lock();
        let known = news.entry(path.to_owned()).or_default();
        if known.len() < MAX_FILE_CHARS {
            *known += &format!("{text}\n");
        }
    }

    fn note_diff(&self, path: &Path, diff: &str) {
        if !diff.is_empty() {
            self.note(path, &fenced("diff", &shorten(diff, MAX_FILE_CHARS)));
        }
    }

    fn watch(&self, path: &Path, marks: Marks) {
        let mut files = self.files.lock();
        if files.len() == MAX_WATCHED_FILES {
            files.remove(0);
        }
        if !marks.all().is_empty() {
            files.push((path.to_owned(), marks));
        }
    }
}

impl Workspace {
    /// Returns what the model has not been told, which may be nothing. `may_quote` may block.
    pub async fn take_feedback(
        &self,
        journal: &Journal,
        may_quote: impl Fn(&Path) -> bool + Send + 'static,
    ) -> String {
        let agent_lines = &journal.agent_lines;
        let paths: Vec<PathBuf> = agent_lines.files.lock().iter().map(|(path, _)| path.clone()).collect();
        for path in paths {
            self.follow_agent_lines(&path, agent_lines).await;
        }
        let news = std::mem::take(&mut *agent_lines.news.lock());
        let comments = std::mem::take(&mut self.review.state.lock().comments);
        if news.is_empty() && comments.is_empty() {
            return String::new();
        }
        let commented: Vec<PathBuf> = comments.iter().filter_map(|comment| comment.path.clone()).collect();
        for path in &commented {
            self.redraw_marks(path).await;
        }
        self.review.changes.send_replace(());
        let mut quotable: Vec<PathBuf> = news.keys().cloned().chain(commented).collect();
        quotable = blocking::run(move || quotable.into_iter().filter(|path| may_quote(path)).collect()).await;

        let mut changes = String::new();
        for (path, text) in &news {
            let text = if quotable.contains(path) { text } else { "Its text is not shown.\n" };
            changes += &format!("{}:\n{text}", self.name(path));
        }
        let mut feedback = String::new();
        if !changes.is_empty() {
            feedback += &format!("{CHANGES_HEADING}\n{}\n", shorten(&changes, MAX_CHANGES_CHARS));
        }
        if !comments.is_empty() {
            feedback += &format!("{COMMENTS_HEADING}\n");
        }
        for comment in comments {
            let mut place = comment.path.as_ref().map_or("all of them".to_owned(), |path| self.name(path));
            if let Some(hunk) = comment.hunks.first() {
                place += &format!(":{}", hunk.lines.start + 1);
            }
            feedback += &format!("On {place}: {}\n", comment.text);
            let diff: String = comment.hunks.iter().map(|hunk| &*hunk.diff).collect();
            if !diff.is_empty() && comment.path.is_some_and(|path| quotable.contains(&path)) {
                feedback += &format!("{}\n", fenced("diff", &shorten(&diff, MAX_FILE_CHARS)));
            }
        }
        feedback.trim_end().to_owned()
    }

    async fn follow_agent_lines(&self, path: &Path, agent_lines: &AgentLines) {
        let _lock = self.locks.take(path).await;
        let Some(mut marks) = agent_lines.forget(path) else { return };
        let (buffers, target) = (self.buffers.clone(), path.to_owned());
        let followed = blocking::run(move || {
            let diff = marks.follow(newest_text(&buffers, &target)?.0);
            Ok((marks, diff))
        });
        match followed.await {
            Ok((marks, diff)) => {
                agent_lines.note_diff(path, &diff);
                agent_lines.watch(path, marks);
            }
            Err(FileError::Missing) => agent_lines.note(path, "The file is gone."),
            Err(_) => {}
        }
    }
}
