//! This module parses a patch in Codex's envelope, which GPT models are trained to write.

use super::lines;

const BEGIN: &str = "*** Begin Patch";
const END: &str = "*** End Patch";
const END_OF_FILE: &str = "*** End of File";
const MAX_SECTIONS: usize = 200;
const MAX_HUNKS: usize = 1_000;

#[derive(Debug, PartialEq)]
pub struct Section {
    pub path: String,
    pub operation: Operation,
}

#[derive(Debug, PartialEq)]
pub enum Operation {
    Add(String),
    Delete,
    Update { move_to: Option<String>, hunks: Vec<Hunk> },
}

#[derive(Debug, Default, PartialEq)]
pub struct Hunk {
    /// The texts after `@@`, the outermost first. Each quotes a line that the hunk comes after.
    pub headers: Vec<String>,
    pub old: String,
    pub new: String,
    pub ends_file: bool,
    /// Whether it came with the line numbers of a unified diff, which are not trusted.
    pub has_numbers: bool,
    /// How many of its unchanged lines are not blank.
    pub context_lines: usize,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum EnvelopeError {
    #[error("it must start with the line `{BEGIN}`")]
    NoBeginning,
    #[error("it must end with the line `{END}`, and may have been cut short")]
    NoEnd,
    #[error("it names no file")]
    Empty,
    #[error("it has over {MAX_SECTIONS} files or {MAX_HUNKS} hunks. Send it in parts")]
    TooLong,
    #[error("the update of {0} has no hunk")]
    NoHunk(String),
    #[error("line {line} {expected}")]
    Unexpected { line: usize, expected: &'static str },
}

const A_SECTION: &str =
    "must start a file, with `*** Add File: `, `*** Update File: ` or `*** Delete File: `";
const AN_ADDED_LINE: &str = "is in a new file, so it must start with `+`";
const A_HUNK_LINE: &str = "is in a hunk, so it must start with a space, `-`, `+` or `@@`";

pub fn parse(patch: &str) -> Result<Vec<Section>, EnvelopeError> {
    let all: Vec<&str> = lines::without_bom(patch).lines().map(as_marker).collect();
    // A here-document or a code fence may be around the patch.
    let first = all.iter().position(|line| line.trim() == BEGIN).ok_or(EnvelopeError::NoBeginning)?;
    let last = all
        .iter()
        .rposition(|line| line.trim() == END)
        .filter(|&last| last > first)
        .ok_or(EnvelopeError::NoEnd)?;
    let is_of_patch = |&at: &usize| {
        all[at].starts_with("*** ")
            || all[at].starts_with("@@")
            || (at > last && all[at].starts_with(['+', '-']))
    };
    if let Some(stray) = (0..first).chain(last + 1..all.len()).find(is_of_patch) {
        return Err(EnvelopeError::Unexpected { line: stray + 1, expected: "is outside the envelope" });
    }
    let mut sections: Vec<Section> = Vec::new();
    // A bare empty line is a blank line of the file only if more of that file follows.
    let mut empty_lines = 0;
    for (at, &line) in all.iter().enumerate().take(last).skip(first + 1) {
        if line.is_empty() {
            empty_lines += 1;
        } else if let Some(section) = section_at(line) {
            sections.push(section);
            empty_lines = 0;
        } else if ![BEGIN, END].contains(&line.trim_end()) {
            let unexpected = |expected| EnvelopeError::Unexpected { line: at + 1, expected };
            let section = sections.last_mut().ok_or_else(|| unexpected(A_SECTION))?;
            add_line(&mut section.operation, line, std::mem::take(&mut empty_lines)).map_err(unexpected)?;
        }
    }
    check(&mut sections)?;
    Ok(sections)
}

/// Returns the line, or the envelope's line if it is one with more stars after it.
fn as_marker(line: &str) -> &str {
    [BEGIN, END]
        .into_iter()
        .find(|marker| line.trim_end().strip_suffix(" ***") == Some(marker))
        .unwrap_or(line)
}

fn section_at(line: &str) -> Option<Section> {
    let (heading, path) = line.strip_prefix("*** ")?.split_once(':')?;
    let operation = match heading {
        "Add File" => Operation::Add(String::new()),
        "Delete File" => Operation::Delete,
        "Update File" => Operation::Update { move_to: None, hunks: Vec::new() },
        _ => return None,
    };
    Some(Section { path: path.trim().to_owned(), operation }).filter(|section| !section.path.is_empty())
}

/// An error says what the line should have been.
fn add_line(operation: &mut Operation, line: &str, empty_lines: usize) -> Result<(), &'static str> {
    match operation {
        Operation::Add(_) if line.trim_end() == END_OF_FILE => {}
        Operation::Add(content) if content.is_empty() && line.starts_with("@@") => {}
        Operation::Add(content) => {
            content.extend([&"\n".repeat(empty_lines), line.strip_prefix('+').ok_or(AN_ADDED_LINE)?, "\n"]);
        }
        Operation::Delete if line.starts_with(['-', '@']) => {}
        Operation::Delete => return Err(A_SECTION),
        Operation::Update { move_to, hunks } => match line.strip_prefix("*** Move to:") {
            Some(path) if move_to.is_none() && !path.trim().is_empty() => {
                *move_to = Some(path.trim().to_owned())
            }
            _ => add_to_hunks(hunks, line, empty_lines)?,
        },
    }
    Ok(())
}

fn add_to_hunks(hunks: &mut Vec<Hunk>, line: &str, empty_lines: usize) -> Result<(), &'static str> {
    let header = line.strip_prefix("@@");
    if hunks.last().is_none_or(|hunk| hunk.ends_file || (header.is_some() && hunk.has_lines())) {
        hunks.push(Hunk::default());
    }
    let is_first = hunks.len() == 1;
    let Some(hunk) = hunks.last_mut() else { return Ok(()) };
    if let Some(header) = header {
        // The numbers of a unified diff are often wrong, so only the text after them counts.
        let has_numbers = header
            .strip_prefix(" -")
            .is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_digit()));
        let text = if has_numbers {
            header.split_once("@@").unwrap_or_default().1
        } else {
            header.trim_end().trim_end_matches("@@")
        };
        hunk.has_numbers |= has_numbers;
        hunk.headers.extend((!text.trim().is_empty()).then(|| text.trim().to_owned()));
        return Ok(());
    }
    if line.trim_end() == END_OF_FILE {
        hunk.ends_file = true;
        return Ok(());
    }
    // A unified diff names its file twice before the first hunk.
    if is_first
        && hunk.headers.is_empty()
        && line.starts_with("+++ ")
        && hunk.new.is_empty()
        && hunk.old.starts_with("-- ")
        && hunk.old.lines().count() == 1
    {
        hunk.old.clear();
        return Ok(());
    }
    let (is_old, is_new) = match line.as_bytes()[0] {
        b' ' => (true, true),
        b'-' => (true, false),
        b'+' => (false, true),
        _ if line.starts_with("\\ No newline") => return Ok(()),
        _ => return Err(A_HUNK_LINE),
    };
    hunk.context_lines += usize::from(is_old && is_new && !line.trim().is_empty());
    let blanks = "\n".repeat(if hunk.has_lines() { empty_lines } else { 0 });
    for (text, has_line) in [(&mut hunk.old, is_old), (&mut hunk.new, is_new)] {
        text.push_str(&blanks);
        if has_line {
            text.extend([&line[1..], "\n"]);
        }
    }
    Ok(())
}

fn check(sections: &mut [Section]) -> Result<(), EnvelopeError> {
    let mut hunk_count = 0;
    for section in sections.iter_mut() {
        let Operation::Update { move_to, hunks } = &mut section.operation else { continue };
        hunks.retain(Hunk::has_lines);
        if hunks.is_empty() && move_to.is_none() {
            return Err(EnvelopeError::NoHunk(section.path.clone()));
        }
        hunk_count += hunks.len();
    }
    match sections.len() {
        0 => Err(EnvelopeError::Empty),
        count if count > MAX_SECTIONS || hunk_count > MAX_HUNKS => Err(EnvelopeError::TooLong),
        _ => Ok(()),
    }
}

impl Hunk {
    fn has_lines(&self) -> bool {
        !(self.old.is_empty() && self.new.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hunk_after_the_end_is_refused() {
        let error = parse("*** Begin Patch ***\n*** Update File: a\n-a\n*** End Patch\n@@\n-b").unwrap_err();
        assert_eq!(error.to_string(), "line 5 is outside the envelope");
    }
}
