//! This module is the only place that converts between LSP positions and offsets.

use ropey::{Rope, RopeSlice};
use tower_lsp::lsp_types::{Position, PositionEncodingKind, Range};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    Utf8,
    Utf16,
    Utf32,
}

impl Encoding {
    pub const ALL: [Self; 3] = [Self::Utf8, Self::Utf16, Self::Utf32];

    /// Returns the encoding that the editor prefers among those that emend knows.
    pub fn choose(offered: &[PositionEncodingKind]) -> Self {
        offered
            .iter()
            .find_map(|kind| Self::ALL.into_iter().find(|known| known.kind() == *kind))
            .unwrap_or(Self::Utf16)
    }

    /// Returns the encoding that LSP has this name for, or else its default.
    pub fn named(name: &str) -> Self {
        Self::choose(&[name.to_owned().into()])
    }

    pub fn kind(self) -> PositionEncodingKind {
        match self {
            Self::Utf8 => PositionEncodingKind::UTF8,
            Self::Utf16 => PositionEncodingKind::UTF16,
            Self::Utf32 => PositionEncodingKind::UTF32,
        }
    }

    fn width(self, text: RopeSlice<'_>) -> usize {
        match self {
            Self::Utf8 => text.len_bytes(),
            Self::Utf16 => text.len_utf16_cu(),
            Self::Utf32 => text.len_chars(),
        }
    }

    /// Returns the character index of `position`, clamped to its line and to the text.
    pub fn character_at(self, rope: &Rope, position: Position) -> usize {
        let row = position.line as usize;
        let column = position.character as usize;
        let Some(line) = rope.get_line(row) else { return rope.len_chars() };
        let within = match self {
            _ if column >= self.width(line) => content(line).len_chars(),
            Self::Utf8 => line.byte_to_char(column),
            Self::Utf16 => line.utf16_cu_to_char(column),
            Self::Utf32 => column,
        };
        rope.line_to_char(row) + within
    }

    pub fn position_of(self, rope: &Rope, byte: usize) -> Position {
        let row = rope.byte_to_line(byte);
        Position::new(row as u32, self.width(rope.byte_slice(rope.line_to_byte(row)..byte)) as u32)
    }

    /// Returns the range of one whole line, or of the last line if there is no such line.
    pub fn whole_line(self, rope: &Rope, row: usize) -> Range {
        let row = row.min(last_line(rope));
        Range::new(
            Position::new(row as u32, 0),
            Position::new(row as u32, self.width(content(rope.line(row))) as u32),
        )
    }
}

/// Returns the last line that a person would count, so not the empty one after a final line break.
pub fn last_line(rope: &Rope) -> usize {
    rope.char_to_line(rope.len_chars().saturating_sub(1))
}

fn content(line: RopeSlice<'_>) -> RopeSlice<'_> {
    let is = |from_end: usize, wanted: char| {
        line.len_chars().checked_sub(from_end).is_some_and(|at| line.char(at) == wanted)
    };
    let ending = if is(1, '\n') { 1 + usize::from(is(2, '\r')) } else { 0 };
    line.slice(..line.len_chars() - ending)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_in_the_negotiated_unit() {
        let rope = Rope::from("a\u{2028}\rb\nμ😀x");
        for (encoding, column) in [(Encoding::Utf8, 6), (Encoding::Utf16, 3), (Encoding::Utf32, 2)] {
            assert_eq!(rope.char(encoding.character_at(&rope, Position::new(1, column))), 'x');
            assert_eq!(encoding.position_of(&rope, rope.len_bytes() - 1), Position::new(1, column));
        }
    }

    #[test]
    fn positions_out_of_range_are_clamped() {
        let rope = Rope::from("😀b\r\nc");
        let at = |line, column| Encoding::Utf16.character_at(&rope, Position::new(line, column));
        assert_eq!([at(0, 1), at(0, 99), at(1, 99), at(9, 0)], [0, 2, 5, 5]);
    }
}
