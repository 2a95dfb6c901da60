//! This module finds a buffer that lacks what another program has written to its file. Saving an edit of such a
//! buffer would erase that.

use std::path::Path;
use std::time::{Duration, SystemTime};

use ropey::Rope;

use super::{BufferKind, BufferView, Buffers, FileError, Workspace, disk};
use crate::edits::{Drift, lines};
use crate::sys::blocking;

/// An editor gets this long to reload a file. Not every editor that does so says that it will.
const RELOAD_TIME: Duration = Duration::from_secs(2);

/// The file as it was when its buffer was opened, or was last known to agree with it.
#[derive(Clone)]
pub struct KnownFile {
    pub(super) text: Rope,
    stamp: Option<Stamp>,
}

/// The time of a file's last write, and its length.
pub(super) type Stamp = (SystemTime, u64);

/// A change on disk that the buffer has not been seen to take up.
struct UnseenChange {
    known: String,
    on_disk: String,
}

impl KnownFile {
    pub(super) fn empty() -> Self {
        Self { text: Rope::new(), stamp: None }
    }

    /// Reads the buffer's file, and blocks. Where that has the buffer's text, the two share their memory.
    pub fn read(view: &BufferView) -> Option<Self> {
        if view.kind != BufferKind::Document || !view.path.is_absolute() {
            return None;
        }
        let stamp = stamp_of(&view.path);
        let text = match disk::read(&view.path) {
            Ok(file) => file.text,
            Err(FileError::Missing) => "".into(),
            Err(_) => return None,
        };
        let text = if view.rope == *text { view.rope.clone() } else { Rope::from_str(&text) };
        Some(Self { text, stamp })
    }
}

impl Workspace {
    pub(super) async fn must_not_be_behind_disk(&self, path: &Path) -> Result<(), FileError> {
        let Some(view) = self.buffers.at(path) else { return Ok(()) };
        let buffers = self.buffers.clone();
        let is_behind = blocking::run(move || buffers.outdated_text(&view).is_some());
        if is_behind.await { Err(FileError::BehindDisk) } else { Ok(()) }
    }

    /// Gives the editor time to take up a change on disk, such as a formatter's just before the next edit.
    pub async fn wait_for_reload(&self, path: &Path) {
        let mut changes = self.buffers.watch();
        let reloaded = async {
            while self.must_not_be_behind_disk(path).await.is_err() && !self.has_diverged(path).await {
                // The sender lives as long as `self`, so waiting cannot fail.
                let _ = changes.changed().await;
            }
        };
        let _ = tokio::time::timeout(RELOAD_TIME, reloaded).await;
    }

    /// Whether the buffer and its file have each changed since they last agreed.
    pub async fn has_diverged(&self, path: &Path) -> bool {
        let Some(view) = self.buffers.at(path) else { return false };
        let buffers = self.buffers.clone();
        blocking::run(move || {
            buffers
                .outdated_text(&view)
                .is_some_and(|known| !lines::same_but_for_endings(&known, &view.text()))
        })
        .await
    }

    /// Editors report a reload as they report typing, so after each change a worker looks at the file.
    pub fn look_for_reload(&self, key: &Path) {
        let must_look = self.buffers.with(key, |buffer| {
            if buffer.known_file.is_none() || buffer.is_looking_for_reload {
                return false;
            }
            buffer.is_looking_for_reload = true;
            true
        });
        if must_look != Some(true) {
            return;
        }
        let buffers = self.buffers.clone();
        let key = key.to_owned();
        tokio::task::spawn_blocking(move || {
            while let Some(view) = buffers.get(&key) {
                buffers.unseen_change(&view);
                let has_changed_again = buffers.with(&key, |buffer| {
                    buffer.is_looking_for_reload = buffer.view.version != view.version;
                    buffer.is_looking_for_reload
                });
                if has_changed_again != Some(true) {
                    break;
                }
            }
        });
    }
}

impl Buffers {
    /// Returns the text of the file that the buffer goes back to, if the disk has moved on from that. It blocks.
    pub(super) fn outdated_text(&self, view: &BufferView) -> Option<String> {
        let UnseenChange { known, on_disk } = self.unseen_change(view)?;
        // A reload that typing has hidden leaves the buffer closer to the disk's new text.
        let text = view.text();
        let nearness = Drift::new(&known, &text).size().cmp(&Drift::new(&on_disk, &text).size());
        // The reload is noted now, because an undo may take the buffer back to the earlier text.
        if nearness.is_gt() {
            self.with(&view.key, |buffer| {
                buffer.known_file = buffer.unseen_file.take().or(buffer.known_file.take());
            });
        }
        nearness.is_lt().then_some(known)
    }

    /// Whether the buffer is known to have been saved as, or loaded from, the text that is now on disk. It blocks.
    pub(super) fn has_seen_disk(&self, view: &BufferView) -> bool {
        let is_known = self.with(&view.key, |buffer| buffer.known_file.is_some()) == Some(true);
        is_known && view.path.exists() && self.unseen_change(view).is_none()
    }

    /// If the buffer has taken up what is on disk, this notes the file as known. It blocks.
    fn unseen_change(&self, view: &BufferView) -> Option<UnseenChange> {
        let (known, unseen) =
            self.with(&view.key, |buffer| (buffer.known_file.clone(), buffer.unseen_file.clone()))?;
        let known = known?;
        let stamp = Some(stamp_of(&view.path)?);
        if stamp == known.stamp {
            return None;
        }
        let present = unseen.filter(|file| file.stamp == stamp).or_else(|| KnownFile::read(view))?;
        let on_disk = lines::without_bom(&present.text.to_string()).to_owned();
        let known = lines::without_bom(&known.text.to_string()).to_owned();
        let is_taken_up = lines::same_but_for_endings(&on_disk, &known)
            || lines::same_but_for_endings(&on_disk, &view.text());
        self.with(&view.key, |buffer| {
            if is_taken_up {
                buffer.known_file = Some(present);
                buffer.unseen_file = None;
            } else {
                buffer.unseen_file = Some(present);
            }
        });
        (!is_taken_up).then_some(UnseenChange { known, on_disk })
    }
}

pub(super) fn stamp_of(path: &Path) -> Option<Stamp> {
    let metadata = path.metadata().ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}
