//! Checks on literal matches, which have the same characters as the model's copy except perhaps for line endings.

use super::fold::{self, is_blank, is_word};
use super::indentation::{Style, columns, continues_too_shallow};
use super::passage::{Passage, Row, indent_of};

/// The words that start a line which belongs to an outer block.
const OUTER_WORDS: &[&str] =
    &["else", "elif", "elseif", "except", "finally", "case", "default", "end", "fi", "done", "esac", "until"];

/// Returns whether the match at `start` is part of something that the model cannot have seen, as `limit = 1` is of
/// `limit = 10`.
pub fn is_fragment(text: &str, start: usize, old: &str, new: &str) -> bool {
    let end = start + old.len();
    // A bare piece of a word is meant as one.
    if old.chars().all(is_word) && !old.chars().all(|digit| digit.is_ascii_digit()) {
        return false;
    }
    let first = |text| fold::tokens(text).next().map(|token| token.text);
    let last = |text| fold::tokens(text).last().map(|token| token.text);
    let harms = |at: usize, edge: Option<char>, is_changed: &dyn Fn() -> bool| match cut_at(text, at) {
        Some(Cut::Word) => edge != Some('_'),
        Some(Cut::Operator) => is_changed(),
        None => false,
    };
    harms(start, old.chars().next(), &|| first(old) != first(new))
        || harms(end, old.chars().next_back(), &|| last(old) != last(new))
        || strands_rest_of_line(&text[end..], old, new)
}

enum Cut {
    Word,
    Operator,
}

fn cut_at(text: &str, at: usize) -> Option<Cut> {
    let (before, after) = text.as_bytes().split_at(at);
    match (before, after) {
        ([.., b'0'..=b'9'], [b'.', b'0'..=b'9', ..]) | ([.., b'0'..=b'9', b'.'], [b'0'..=b'9', ..]) => {
            Some(Cut::Word)
        }
        // The letter of an escape such as `\n` is no part of the next word.
        ([.., b'\\', _], _) => None,
        // Some scripts have no spaces between words.
        ([.., left], [right, ..]) if left.is_ascii() && right.is_ascii() => {
            let left = char::from(*left);
            let right = char::from(*right);
            fold::joins(left, right).then_some(if is_word(left) { Cut::Word } else { Cut::Operator })
        }
        _ => None,
    }
}

/// Returns whether the model adds lines after what it takes for a whole line, as with `import os` in `import
/// os.path`. The rest of the line would land on the last of them.
fn strands_rest_of_line(rest: &str, old: &str, new: &str) -> bool {
    let adds_statement = |added: &str| added.starts_with('\n') && added.trim_start().starts_with(is_word);
    new.strip_prefix(old).is_some_and(adds_statement)
        && old.ends_with(|end| is_word(end) || ")]\"';".contains(end))
        && !rest.split('\n').next().is_some_and(is_blank)
}

/// Returns whether whole lines are removed except for the indentation of the first, which the next line would get.
pub fn leaves_indentation(text: &str, start: usize, old: &str, new: &str) -> bool {
    let removes_lines = old.ends_with('\n') && new.trim_matches('\n').is_empty();
    removes_lines && !is_blank(old) && !old.starts_with('\n') && follows_indentation(text, start)
}

fn follows_indentation(text: &str, start: usize) -> bool {
    let before = text[..start].trim_end_matches([' ', '\t']);
    before.len() < start && (before.is_empty() || before.ends_with('\n'))
}

/// Returns `new` with tabs for spaces, if the file is indented with tabs alone and the model has used none.
pub fn with_tabs_of(text: &str, new: &str) -> Option<String> {
    let may_hold_string = ["`", "\"\"\"", "'''", "<<", "[[", "#\""].iter().any(|mark| new.contains(mark));
    if !new.contains("\n  ")
        || new.contains('\t')
        || may_hold_string
        || !text.contains("\n\t")
        || text.contains("\n  ")
    {
        return None;
    }
    let depths = || new.split('\n').skip(1).filter(|line| !is_blank(line)).map(|line| indent_of(line).len());
    let unit = Style::of(new).step().filter(|&step| depths().all(|depth| depth % step == 0)).unwrap_or(4);
    let converted = new.split('\n').enumerate().map(|(at, line)| {
        let levels = if at == 0 { 0 } else { (line.len() - line.trim_start_matches(' ').len()) / unit };
        "\t".repeat(levels) + &line[levels * unit..]
    });
    Some(converted.collect::<Vec<_>>().join("\n"))
}

/// Returns whether a match of one whole line, apart from its indentation, was plainly dedented along with its
/// replacement. The replacement's further lines would then break the block if they went in as they are.
pub fn is_dedented(text: &str, start: usize, old: &str, new: &str) -> bool {
    if !new.contains('\n') || !follows_indentation(text, start) {
        return false;
    }
    let copy = Passage::new(old);
    let new = Passage::new(new);
    let ([row], [first, second, ..], Some(last)) = (&copy.rows[..], &new.rows[..], new.rows.last()) else {
        return false;
    };
    let head = text[..start].rsplit('\n').next().unwrap_or_default();
    let mut following = text[start + old.trim_end().len()..].split('\n');
    let is_whole_line = following.next().is_some_and(is_blank);
    let indent = format!("{head}{}", row.indent);
    let opens_string = ['"', '\'', '`'].into_iter().any(|quote| first.body.matches(quote).count() % 2 == 1);
    if !is_whole_line || !copy.before.is_empty() || opens_string || !continues_too_shallow(&new, &indent) {
        return false;
    }
    let next = following.find(|line| !is_blank(line)).map_or(0, |line| columns(indent_of(line), 4));
    let strands_next_line =
        next >= columns(&indent, 4) && columns(last.indent, 4) < next && !last.opens_block();
    let stays_level = second.indent == row.indent
        && (!row.indent.is_empty() || (second.blanks.is_empty() && !belongs_outside(second)));
    let is_pushed_down = new.rows[1..].iter().any(|kept| (kept.indent, kept.body) == (row.indent, row.body));
    strands_next_line
        || stays_level
        || is_pushed_down
        || (first.opens_block() && second.indent.len() > first.indent.len())
}

/// Returns whether the row belongs to an outer block, as `}`, `else:`, `#endif` and the end of a here-document do.
fn belongs_outside(row: &Row<'_>) -> bool {
    let word = row.body.split(|character| !is_word(character)).next().unwrap_or_default();
    OUTER_WORDS.contains(&word)
        || row.body.starts_with(['}', ')', ']', '`'])
        || row.body.starts_with("</")
        || row.body.strip_prefix('#').is_some_and(|rest| rest.starts_with(is_word))
        || row.body.chars().all(|letter| letter.is_ascii_uppercase())
}

/// Returns whether the match at `start` lies inside a copy of `new`, so that replacing it would add the same text twice.
pub fn is_made_already(text: &str, start: usize, old: &str, new: &str) -> bool {
    let is_in_place = |(lead, _): (usize, &str)| {
        let first = start.checked_sub(lead).filter(|&first| text.get(first..first + new.len()) == Some(new));
        first.is_some_and(|first| cut_at(text, first).is_none() && cut_at(text, first + new.len()).is_none())
    };
    // One more bracket or blank line beside its like is an ordinary edit.
    let word_count = |text: &str| text.chars().filter(|&character| is_word(character)).count();
    word_count(new) > word_count(old) && new.match_indices(old).take(8).any(is_in_place)
}
