//! This module holds a command's output in bounded memory, by keeping only its start and its end.

use std::collections::VecDeque;

use crate::sys::terminal_text;

const HEAD_BYTES: usize = 3 << 20;
/// The tail is larger than the head, because failures are summed up at the end.
const TAIL_BYTES: usize = 8 << 20;

#[derive(Default)]
pub struct Output {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    omitted: usize,
}

impl Output {
    pub fn push(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(HEAD_BYTES - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(TAIL_BYTES);
        self.tail.drain(..excess);
        self.omitted += excess;
    }

    pub fn into_text(self) -> String {
        let mut bytes = self.head;
        if self.omitted > 0 {
            bytes.extend(format!("\n[{} bytes left out]\n", self.omitted).bytes());
        }
        bytes.extend(self.tail);
        terminal_text(&String::from_utf8_lossy(&bytes))
    }
}
