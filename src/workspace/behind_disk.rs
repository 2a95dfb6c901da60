//! This module finds a buffer that lacks what another program has written to its file. Saving an edit of such a
//! buffer would erase that.

use std::path::Path;
use std::time::SystemTime;

use ropey::Rope;

use super::{BufferKind, BufferView, Buffers, FileError, Workspace, disk};
use crate::edits::{Drift, lines};
use crate::sys::blocking;

/// The file as it was when its buffer was opened, or was last known to agree with it.
#[derive(Clone)]
pub struct KnownFile {
    pub(super) text: Rope,
    /// The time of the last write and the length, if the file existed.
    stamp: Option<(SystemTime, u64)>,
}

impl KnownFile {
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
        let is_behind = blocking::run(move || {
            let Some([known, on_disk]) = buffers.unseen_change(&view) else { return false };
            // A reload that typing has hidden leaves the buffer closer to the disk's new text.
            let text = view.text();
            Drift::new(&known, &text).size() < Drift::new(&on_disk, &text).size()
        });
        if is_behind.await { Err(FileError::BehindDisk) } else { Ok(()) }
    }

    /// Editors report a reload as they report typing, so after each change a worker looks at the file.
    pub fn look_for_reload(&self, key: &Path) {
        let was_looking = self.buffers.with(key, |buffer| {
            buffer.known_file.is_none() || std::mem::replace(&mut buffer.is_looking_for_reload, true)
        });
        if was_looking != Some(false) {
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
    /// Returns the file's known text and its present one, if the buffer has not been seen to take up that change.
    /// Otherwise it notes the file as known. It blocks.
    fn unseen_change(&self, view: &BufferView) -> Option<[String; 2]> {
        let known = self.with(&view.key, |buffer| buffer.known_file.clone())??;
        if Some(stamp_of(&view.path)?) == known.stamp {
            return None;
        }
        let present = KnownFile::read(view)?;
        let on_disk = lines::without_bom(&present.text.to_string()).to_owned();
        let known = lines::without_bom(&known.text.to_string()).to_owned();
        if lines::same_but_for_endings(&on_disk, &known)
            || lines::same_but_for_endings(&on_disk, &view.text())
        {
            self.with(&view.key, |buffer| buffer.known_file = Some(present));
            return None;
        }
        Some([known, on_disk])
    }
}

fn stamp_of(path: &Path) -> Option<(SystemTime, u64)> {
    let metadata = path.metadata().ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}
