//! What the language server keeps about predictions, besides the predictor's own state.

use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;
use tokio::sync::watch;

use super::place::Place;

#[derive(Default)]
pub struct Predictions {
    /// The buffer and the byte at which the user's latest change ended.
    pub typed_at: watch::Sender<(PathBuf, usize)>,
    /// Whether the editor asks for next edits, so that a hint would show them twice.
    pub asks_for_edits: AtomicBool,
    /// Whether the editor has asked for a completion menu in a file, and never for ghost text.
    pub uses_menu: AtomicBool,
    pub asks_for_ghost_text: AtomicBool,
    /// Where the user was when the hint was made. There is none while no hint is shown.
    pub hinted_from: Mutex<Option<Place>>,
}
