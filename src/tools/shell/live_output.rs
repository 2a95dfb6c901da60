//! The end of what a command has printed so far, for showing while it runs.

use std::collections::VecDeque;

use parking_lot::Mutex;

use crate::api::text::{printable, shorten};
use crate::sys::{Secrets, terminal_text};

const KEPT_BYTES: usize = 8 << 10;
const SHOWN_LINES: usize = 5;
const MAX_LINE_CHARS: usize = 200;

#[derive(Default)]
pub struct LiveOutput(Mutex<VecDeque<u8>>);

impl LiveOutput {
    pub fn push(&self, bytes: &[u8]) {
        let mut kept = self.0.lock();
        kept.extend(&bytes[bytes.len().saturating_sub(KEPT_BYTES)..]);
        let excess = kept.len().saturating_sub(KEPT_BYTES);
        kept.drain(..excess);
    }

    pub fn last_lines(&self, secrets: &Secrets) -> String {
        let bytes = Vec::from(self.0.lock().clone());
        let text = terminal_text(&String::from_utf8_lossy(&bytes));
        // A key that is cut at either end would not be recognised.
        let text = secrets.scrub(&text[..secrets.start_of_unfinished(&text)]);
        let whole = text.lines().skip(usize::from(bytes.len() == KEPT_BYTES));
        let lines: Vec<&str> = whole.filter(|line| !line.trim().is_empty()).collect();
        let last = lines[lines.len().saturating_sub(SHOWN_LINES)..].iter();
        last.map(|line| printable(&shorten(line, MAX_LINE_CHARS))).collect::<Vec<_>>().join("\n")
    }
}
