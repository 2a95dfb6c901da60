//! The latest answers, so that typing through one, or going back over it, needs no request.

use std::collections::VecDeque;
use std::path::PathBuf;

use ropey::Rope;

use super::Cursor;

const MAX_ANSWERS: usize = 32;
/// An answer holds as long as the buffer keeps its length, and this many characters on each side.
const COMPARED_CHARS: usize = 400;

struct Answer {
    key: PathBuf,
    offset: usize,
    bytes_after: usize,
    surroundings: (String, String),
    text: String,
}

#[derive(Default)]
pub struct Cache {
    answers: VecDeque<Answer>,
}

impl Cache {
    pub fn put(&mut self, Cursor { buffer, offset }: &Cursor, text: String) {
        self.answers.truncate(MAX_ANSWERS - 1);
        self.answers.push_front(Answer {
            key: buffer.key.clone(),
            offset: *offset,
            bytes_after: buffer.rope.len_bytes() - offset,
            surroundings: surroundings(&buffer.rope, *offset, *offset),
            text,
        });
    }

    pub fn get(&self, Cursor { buffer, offset }: &Cursor) -> Option<String> {
        let rope = &buffer.rope;
        self.answers.iter().find_map(|answer| {
            let typed_bytes = offset.checked_sub(answer.offset)?;
            let is_near =
                answer.bytes_after == rope.len_bytes() - offset && typed_bytes <= 2 * answer.text.len();
            if !is_near || answer.key != buffer.key {
                return None;
            }
            let typed = rope.get_byte_slice(answer.offset..*offset)?.to_string().replace("\r\n", "\n");
            let rest = answer.text.strip_prefix(&typed)?;
            let is_used_up = rest.is_empty() && !typed.is_empty();
            (!is_used_up && surroundings(rope, answer.offset, *offset) == answer.surroundings)
                .then(|| rest.to_owned())
        })
    }
}

fn surroundings(rope: &Rope, start: usize, end: usize) -> (String, String) {
    let (start, end) = (rope.byte_to_char(start), rope.byte_to_char(end));
    let before = rope.slice(start.saturating_sub(COMPARED_CHARS)..start);
    let after = rope.slice(end..(end + COMPARED_CHARS).min(rope.len_chars()));
    (before.into(), after.into())
}
