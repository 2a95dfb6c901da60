//! This module finds the buffers that differ from the disk, which matters because a command sees only the disk.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::journal::Step;
use super::{BufferView, Journal, Workspace, disk};
use crate::edits::lines;
use crate::sys::blocking;

const SAVE_TIME: Duration = Duration::from_secs(5);

/// The time at which each file that may be open was last written, by its buffer's key.
pub struct DiskTimes(Vec<(PathBuf, Option<SystemTime>)>);

impl Workspace {
    pub async fn unsaved_at(&self, path: &Path) -> Option<BufferView> {
        if let Some(remote) = self.remote_for(path) {
            let _ = self.fetch(remote, path).await;
        }
        let buffer = self.buffers.at(path)?;
        self.differing_from_disk(vec![buffer]).await.pop()
    }

    /// Returns the names of the open run's new files whose text is only in the editor.
    pub async fn unsaved_new_files(&self, journal: &Journal) -> Vec<String> {
        let steps = journal.open_steps();
        let created = steps.iter().filter(|step| matches!(step, Step::Created { .. }));
        let buffers = created.filter_map(|step| self.buffers.at(step.path())).collect();
        let mut names = Vec::new();
        for buffer in self.differing_from_disk(buffers).await {
            if tokio::fs::metadata(&buffer.path).await.is_ok_and(|file| file.len() == 0) {
                names.push(self.name(&buffer.path));
            }
        }
        names
    }

    pub async fn disk_times(&self) -> DiskTimes {
        let keys = match &self.remote {
            Some(remote) => remote.paths(),
            None => self.buffers.documents().into_iter().map(|view| view.key).collect(),
        };
        DiskTimes(
            blocking::run(|| keys.into_iter().map(|key| (key.clone(), written_at(&key))).collect()).await,
        )
    }

    /// Returns the open files that something other than the editor has changed since those times, sorted by path.
    pub async fn outdated_since(&self, DiskTimes(before): &DiskTimes) -> Vec<BufferView> {
        let before = before.clone();
        let was_written = |(key, time): &(PathBuf, _)| written_at(key) != *time;
        let written: Vec<_> = blocking::run(move || before.into_iter().filter(was_written).collect()).await;
        if self.remote.is_some() {
            futures::future::join_all(written.iter().map(|(path, _)| self.read(path))).await;
        }
        let mut views: Vec<BufferView> =
            written.iter().filter_map(|(key, _)| self.buffers.get(key)).collect();
        // The user may have saved a file meanwhile, and typed on.
        let buffers = self.buffers.clone();
        let views = blocking::run(move || {
            views.retain(|view| !buffers.has_seen_disk(view));
            views
        });
        self.differing_from_disk(views.await).await
    }

    /// Returns every file whose buffer is unsaved, sorted by path.
    pub async fn unsaved(&self) -> Vec<BufferView> {
        self.unsaved_where(false).await
    }

    /// Returns the files that hold unsaved edits of the agent's, sorted by path.
    pub async fn unsaved_edits(&self) -> Vec<BufferView> {
        self.unsaved_where(true).await
    }

    /// Has the editor save the agent's edits, if it can be asked to.
    pub async fn save_edits(&self) {
        self.save(&self.unsaved_edits().await, false).await;
    }

    /// Does the same before a hook. The editor may put that off while the user is typing.
    pub async fn save_edits_for_hook(&self) {
        self.save(&self.unsaved_edits().await, true).await;
    }

    pub(super) async fn save(&self, buffers: &[BufferView], may_rewrite: bool) {
        if let Some(editor) = &self.editor
            && !buffers.is_empty()
        {
            let _ = tokio::time::timeout(SAVE_TIME, editor.save(buffers, may_rewrite)).await;
        }
    }

    async fn unsaved_where(&self, agent_edits_only: bool) -> Vec<BufferView> {
        self.refresh().await;
        let mut candidates = self.buffers.documents();
        candidates.retain(|view| {
            let is_candidate = self.buffers.with(&view.key, |buffer| {
                !buffer.just_saved && (buffer.holds_agent_edits || !agent_edits_only)
            });
            view.path.is_absolute() && is_candidate == Some(true)
        });
        self.differing_from_disk(candidates).await
    }

    async fn differing_from_disk(&self, mut candidates: Vec<BufferView>) -> Vec<BufferView> {
        if candidates.is_empty() {
            return candidates;
        }
        blocking::run(move || {
            candidates.retain(|view| {
                !disk::read(&view.path)
                    .is_ok_and(|file| lines::same_but_for_endings(&file.text, &view.text()))
            });
            candidates.sort_by(|a, b| a.path.cmp(&b.path));
            candidates
        })
        .await
    }
}

fn written_at(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}
