//! This module mirrors the editor's buffers.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use ropey::Rope;
use tokio::sync::watch;

use super::KnownFile;
use crate::edits::lines::{self, BOM};
use crate::edits::{LineIds, TrackedText};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BufferKind {
    Document,
    /// The editor has no name by which an edit could reach it.
    Nameless,
    /// The buffer is one of emend's own, such as the chat. It is never saved, searched or listed.
    Internal,
    /// A document that has missed a change, so its text here is not the editor's.
    OutOfStep,
}

/// A buffer at one version. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct BufferView {
    /// The normalised form of the name that the editor uses.
    pub key: PathBuf,
    /// The path is `key` with its symlinks resolved.
    pub path: PathBuf,
    /// The editor's name for the buffer, to be sent back as it came.
    pub uri: Arc<str>,
    pub language: Arc<str>,
    pub kind: BufferKind,
    pub version: i32,
    pub rope: Rope,
    pub line_ids: LineIds,
}

pub struct Buffer {
    pub view: BufferView,
    pub(super) just_saved: bool,
    pub(super) known_file: Option<KnownFile>,
    /// The file as it was last read, while that is newer than the buffer.
    pub(super) unseen_file: Option<KnownFile>,
    pub(super) is_looking_for_reload: bool,
    /// Whether the agent has changed it since it last agreed with the disk.
    pub(super) holds_agent_edits: bool,
    /// Whether it has ever been saved with edits of the agent's.
    pub(super) has_saved_agent_edits: bool,
    /// Whether its file was moved or deleted. Such a buffer does not count until the user touches it again.
    is_orphan: bool,
    last_used: u64,
    expectations: Vec<Weak<Expectation>>,
}

/// A text that the buffer will hold, if only for a moment, if an edit is applied.
pub(super) struct Expectation {
    text: String,
    /// The ids of the buffer's lines at the moment when it held that text.
    met: OnceLock<LineIds>,
}

#[derive(Default)]
pub struct Buffers {
    by_key: Mutex<HashMap<PathBuf, Buffer>>,
    clock: AtomicU64,
    changes: watch::Sender<()>,
}

impl BufferView {
    /// Returns the text without a BOM.
    pub fn text(&self) -> Arc<str> {
        String::from(self.rope.byte_slice(self.bom_length()..)).into()
    }

    pub fn tracked_text(&self) -> TrackedText {
        TrackedText { text: self.text(), ids: self.line_ids.clone() }
    }

    pub(super) fn bom_length(&self) -> usize {
        if self.rope.get_char(0).is_some_and(|first| BOM.starts_with(first)) { BOM.len() } else { 0 }
    }
}

impl Expectation {
    pub fn met_with(&self) -> Option<&LineIds> {
        self.met.get()
    }

    /// The final newline does not count: Neovim adds one to the mirror when it sees fit.
    fn matches(&self, view: &BufferView) -> bool {
        let wanted = lines::content(&self.text);
        let actual = view.rope.byte_slice(view.bom_length()..);
        let end = actual.get_byte_slice(wanted.len().min(actual.len_bytes())..);
        let ends_there =
            end.is_some_and(|end| ["", "\n", "\r\n", "\n\n"].iter().any(|allowed| end == *allowed));
        ends_there && actual.get_byte_slice(..wanted.len()).is_some_and(|start| start == wanted)
    }
}

impl Buffer {
    /// Replaces a range of characters. Returns whether that completed an edit of the agent's.
    pub fn splice(&mut self, characters: Range<usize>, text: &str) -> bool {
        let rope = &self.view.rope;
        let first = rope.char_to_line(characters.start);
        let last = rope.char_to_line(characters.end);
        // A change that ends where a line starts, and leaves it starting a line, does not touch that line.
        let ends_with_break =
            text.ends_with('\n') || (text.is_empty() && rope.line_to_char(first) == characters.start);
        let touched = usize::from(!(ends_with_break && rope.line_to_char(last) == characters.end));
        self.view.line_ids.splice(first..last + touched, text.matches('\n').count() + touched);

        self.view.rope.remove(characters.clone());
        self.view.rope.insert(characters.start, text);
        self.just_saved = false;
        self.is_orphan = false;
        let mut completed = false;
        self.expectations.retain(|expectation| {
            let Some(expectation) = expectation.upgrade() else { return false };
            let met = expectation.matches(&self.view);
            if met {
                expectation.met.get_or_init(|| self.view.line_ids.clone());
            }
            completed |= met;
            !met
        });
        completed
    }

    /// Returns whether an edit of the agent's is on its way to this buffer.
    pub fn awaits_edit(&self) -> bool {
        self.expectations.iter().any(|expectation| expectation.strong_count() > 0)
    }

    /// Marks a document as having missed a change, and returns its path. Any other kind of buffer is left alone.
    pub fn fall_out_of_step(&mut self) -> Option<PathBuf> {
        if !matches!(self.view.kind, BufferKind::Document | BufferKind::OutOfStep) {
            return None;
        }
        self.view.kind = BufferKind::OutOfStep;
        Some(self.view.path.clone())
    }

    /// Marks a document as in step again, because the editor is sending its whole text.
    pub fn catch_up(&mut self) {
        if self.view.kind == BufferKind::OutOfStep {
            self.view.kind = BufferKind::Document;
        }
    }

    pub(super) fn mark_saved(&mut self) {
        self.just_saved = true;
        if let Some(file) = &mut self.known_file {
            file.text = self.view.rope.clone();
        }
        self.has_saved_agent_edits |= self.holds_agent_edits;
        self.holds_agent_edits = false;
        self.is_orphan = false;
    }

    pub(super) fn expect(&mut self, text: String) -> Arc<Expectation> {
        let expectation = Arc::new(Expectation { text, met: OnceLock::new() });
        self.expectations.push(Arc::downgrade(&expectation));
        self.holds_agent_edits = true;
        expectation
    }
}

impl Buffers {
    pub fn open(&self, view: BufferView, known_file: Option<KnownFile>) {
        let buffer = Buffer {
            view,
            just_saved: false,
            known_file,
            unseen_file: None,
            is_looking_for_reload: false,
            holds_agent_edits: false,
            has_saved_agent_edits: false,
            is_orphan: false,
            last_used: self.tick(),
            expectations: Vec::new(),
        };
        self.by_key.lock().insert(buffer.view.key.clone(), buffer);
        self.changes.send_replace(());
    }

    pub fn close(&self, key: &Path) -> Option<BufferView> {
        let closed = self.by_key.lock().remove(key);
        self.changes.send_replace(());
        closed.map(|buffer| buffer.view)
    }

    /// Records something that the editor did to a buffer.
    pub fn update<T>(&self, key: &Path, change: impl FnOnce(&mut Buffer) -> T) -> Option<T> {
        let now = self.tick();
        let result = self.with(key, |buffer| {
            buffer.last_used = now;
            change(buffer)
        });
        self.changes.send_replace(());
        result
    }

    pub(super) fn with<T>(&self, key: &Path, visit: impl FnOnce(&mut Buffer) -> T) -> Option<T> {
        self.by_key.lock().get_mut(key).map(visit)
    }

    pub fn get(&self, key: &Path) -> Option<BufferView> {
        self.with(key, |buffer| buffer.view.clone())
    }

    /// Returns the buffer of the file at this real path. If symlinks give the file two, the one used last is chosen.
    pub fn at(&self, path: &Path) -> Option<BufferView> {
        let buffers = self.by_key.lock();
        let found = buffers
            .values()
            .filter(|buffer| !buffer.is_orphan && buffer.view.path.as_os_str() == path.as_os_str())
            .max_by_key(|buffer| buffer.last_used);
        found.map(|buffer| buffer.view.clone())
    }

    /// Returns whether any buffer has this real path, even one whose file was moved or deleted.
    pub(super) fn has_any_at(&self, path: &Path) -> bool {
        self.by_key.lock().values().any(|buffer| buffer.view.path == path)
    }

    pub(super) fn orphan(&self, key: &Path) {
        self.with(key, |buffer| buffer.is_orphan = true);
    }

    /// Makes the orphaned buffer at `path` count again, now that its file is back, and returns it.
    pub(super) fn adopt(&self, path: &Path) -> Option<BufferView> {
        let mut buffers = self.by_key.lock();
        let orphan = buffers.values_mut().find(|buffer| buffer.is_orphan && buffer.view.path == path)?;
        orphan.is_orphan = false;
        Some(orphan.view.clone())
    }

    /// Returns every buffer that the editor has, the most recently used first.
    pub fn all(&self) -> Vec<BufferView> {
        self.latest_first(|_| true)
    }

    /// Returns the buffers that stand for the user's files, the most recently used first.
    pub fn documents(&self) -> Vec<BufferView> {
        self.latest_first(|buffer| {
            matches!(buffer.view.kind, BufferKind::Document | BufferKind::Nameless) && !buffer.is_orphan
        })
    }

    fn latest_first(&self, is_wanted: impl Fn(&&Buffer) -> bool) -> Vec<BufferView> {
        let buffers = self.by_key.lock();
        let mut wanted: Vec<&Buffer> = buffers.values().filter(is_wanted).collect();
        wanted.sort_by_key(|buffer| std::cmp::Reverse(buffer.last_used));
        wanted.into_iter().map(|buffer| buffer.view.clone()).collect()
    }

    /// Returns a receiver that wakes whenever any buffer is opened, changed, saved or closed.
    pub fn watch(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    pub(super) async fn until(&self, done: impl Fn() -> bool) {
        // The sender lives as long as `self`, so waiting cannot fail.
        let _ = self.watch().wait_for(|()| done()).await;
    }

    fn tick(&self) -> u64 {
        self.clock.fetch_add(1, Ordering::Relaxed)
    }
}
