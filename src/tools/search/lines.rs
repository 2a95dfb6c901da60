//! This module finds the lines of one file that match a pattern, with the lines around them.

use std::io::{self, ErrorKind};

use grep_matcher::Matcher;
use grep_regex::RegexMatcher;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};

use crate::api::text::shorten;
use crate::workspace::WalkEntry;

const MAX_LINE_CHARS: usize = 300;
/// Of a line that is cut, this many bytes before the match are shown.
const LEAD_BYTES: usize = 100;
const MAX_LINE_BYTES: usize = 16 << 20;

#[derive(Clone)]
pub struct Query {
    pub matcher: RegexMatcher,
    pub before: usize,
    pub after: usize,
    pub is_multiline: bool,
    /// Whether a file with a zero byte is searched too, as one that was asked for by name is.
    pub takes_binary: bool,
    /// No more lines than this are kept of one file. Its matches are still counted if `counts_all`.
    pub most_lines: usize,
    pub counts_all: bool,
}

pub struct Line {
    pub number: u64,
    pub text: String,
    pub is_match: bool,
}

#[derive(Default)]
pub struct Findings {
    pub lines: Vec<Line>,
    pub match_count: usize,
    /// Why the file was not searched to its end, if it was not.
    pub problem: Option<String>,
}

/// Each thread has one of these, so that its buffers are used again.
pub struct LineSearcher {
    searcher: Searcher,
    query: Query,
}

struct Collector<'a> {
    query: &'a Query,
    findings: &'a mut Findings,
}

impl LineSearcher {
    pub fn new(query: &Query) -> Self {
        let searcher = SearcherBuilder::new()
            .binary_detection(if query.takes_binary {
                BinaryDetection::none()
            } else {
                BinaryDetection::quit(0)
            })
            .heap_limit(Some(MAX_LINE_BYTES))
            .before_context(query.before)
            .after_context(query.after)
            .multi_line(query.is_multiline)
            .build();
        Self { searcher, query: query.clone() }
    }

    pub fn search(&mut self, entry: &WalkEntry) -> Findings {
        let mut findings = Findings::default();
        let matcher = &self.query.matcher;
        let collector = Collector { query: &self.query, findings: &mut findings };
        let searched = match &entry.buffer {
            Some(buffer) => self.searcher.search_slice(matcher, buffer.text().as_bytes(), collector),
            None => self.searcher.search_path(matcher, &entry.path, collector),
        };
        findings.problem = searched.err().and_then(|error| match error.kind() {
            ErrorKind::NotFound => None,
            // This is the only error that the searcher itself raises.
            ErrorKind::Other => {
                let part = if self.query.is_multiline { "it" } else { "a line" };
                Some(format!("{part} is over the limit of {} MiB", MAX_LINE_BYTES >> 20))
            }
            _ => Some(error.to_string()),
        });
        findings
    }
}

impl Collector<'_> {
    fn keep(&mut self, number: u64, bytes: &[u8], is_match: bool) {
        if self.findings.lines.len() >= self.query.most_lines {
            return;
        }
        let line = String::from_utf8_lossy(bytes.trim_ascii_end());
        let mut text = shorten(&line, MAX_LINE_CHARS);
        // The start of a very long line may be far from what was looked for.
        if text != line
            && let Ok(Some(found)) = self.query.matcher.find(line.as_bytes())
            && found.end() >= text.len() - "…".len()
        {
            let start = line.floor_char_boundary(found.start().saturating_sub(LEAD_BYTES));
            text = format!("…{}", shorten(&line[start..], MAX_LINE_CHARS));
        }
        self.findings.lines.push(Line { number, text: text.replace('\0', "␀"), is_match });
    }
}

impl Sink for Collector<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        for (number, line) in (found.line_number().unwrap_or(0)..).zip(found.lines()) {
            self.keep(number, line, true);
            self.findings.match_count += 1;
        }
        Ok(self.query.counts_all || self.findings.lines.len() < self.query.most_lines)
    }

    fn context(&mut self, _: &Searcher, context: &SinkContext<'_>) -> io::Result<bool> {
        self.keep(context.line_number().unwrap_or(0), context.bytes(), false);
        Ok(true)
    }
}
