//! This module finds the pieces of other open files that have the most names in common with the cursor's lines.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::Cursor;
use super::context::LINES_PER_STEP;
use crate::api::text::is_word_character;
use crate::predict::policy::Policy;
use crate::predict::tokens::occurrences;
use crate::providers::Excerpt;
use crate::workspace::{BufferView, Workspace};

const MAX_FILES: usize = 8;
const MAX_FILE_BYTES: usize = 150_000;
const MAX_PIECES: usize = 3;
const PIECE_LINES: usize = 20;
const MAX_PIECE_BYTES: usize = 1_500;
const MAX_NAMES: usize = 24;
const MIN_NAME_BYTES: usize = 4;
/// A name that a file has more often says nothing about any one piece of it.
const MAX_USES: usize = 20;

/// The pieces that were last chosen. They are kept while the cursor stays near and the other files stay as they are.
#[derive(Default)]
pub struct Related {
    place: (PathBuf, usize),
    /// If nothing was related, it is looked for again on another line.
    line: usize,
    versions: BTreeMap<PathBuf, i32>,
    pieces: Vec<(BufferView, Excerpt)>,
}

impl Related {
    /// This function blocks.
    pub fn pieces(
        &mut self,
        cursor: &Cursor,
        before: &str,
        workspace: &Workspace,
        policy: &Policy,
    ) -> Vec<Excerpt> {
        let own = &cursor.buffer;
        let mut others = workspace.buffers.documents();
        others.retain(|other| other.path != own.path && other.rope.len_bytes() <= MAX_FILE_BYTES);
        others.truncate(MAX_FILES);
        let line = own.rope.byte_to_line(cursor.offset);
        let place = (own.key.clone(), line / LINES_PER_STEP);
        let versions = others.iter().map(|other| (other.key.clone(), other.version)).collect();
        if (&place, &versions) != (&self.place, &self.versions)
            || (self.pieces.is_empty() && line != self.line)
        {
            let names = latest_names(before);
            let mut found = Vec::new();
            for other in others {
                if let Some((score, text)) = best_piece(&other, &names).filter(|_| policy.may_send(&other)) {
                    let piece = Excerpt { file: workspace.name(&other.path), text };
                    found.push((score, other, piece));
                }
            }
            found.sort_by_key(|(score, ..)| std::cmp::Reverse(*score));
            found.truncate(MAX_PIECES);
            found.sort_by(|(_, one, _), (_, other, _)| one.key.cmp(&other.key));
            *self = Self {
                line,
                place,
                versions,
                pieces: found.into_iter().map(|(_, buffer, piece)| (buffer, piece)).collect(),
            };
        }
        // The rules may have changed since the pieces were chosen.
        self.pieces
            .iter()
            .filter(|(buffer, _)| policy.may_send(buffer))
            .map(|(_, piece)| piece.clone())
            .collect()
    }
}

fn latest_names(before: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for name in before.rsplit(|character| !is_word_character(character)) {
        if name.len() >= MIN_NAME_BYTES && names.len() < MAX_NAMES && !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

/// Returns the lines of the buffer that have the most of these names, with the total length of those.
fn best_piece(buffer: &BufferView, names: &[&str]) -> Option<(usize, String)> {
    let (rope, text) = (&buffer.rope, buffer.rope.to_string());
    let mut by_line: BTreeMap<usize, Vec<&str>> = BTreeMap::new();
    for name in names {
        let uses: Vec<usize> = occurrences(&text, name).take(MAX_USES + 1).collect();
        for &offset in uses.iter().filter(|_| uses.len() <= MAX_USES) {
            by_line.entry(rope.byte_to_line(offset)).or_default().push(name);
        }
    }
    let score = |first: usize| {
        let within: BTreeSet<&&str> =
            by_line.range(first..first + PIECE_LINES).flat_map(|(_, names)| names).collect();
        within.iter().map(|name| name.len()).sum::<usize>()
    };
    let (score, first) =
        by_line.keys().rev().map(|&first| (score(first), first)).max_by_key(|(score, _)| *score)?;
    let mut piece = String::new();
    for line in text[rope.line_to_byte(first)..].lines().take(PIECE_LINES) {
        if piece.len() + line.len() > MAX_PIECE_BYTES {
            break;
        }
        piece.push_str(line);
        piece.push('\n');
    }
    (!piece.is_empty()).then_some((score, piece))
}
