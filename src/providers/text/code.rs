//! This module tracks whether the Markdown read so far is inside code. A call that is shown there is not made.

const SHORTEST_FENCE: usize = 3;
/// Text this much deeper is a block of code, and so are marks this much deeper than their fence.
const CODE_INDENT: usize = 4;

#[derive(Clone, Copy, Default)]
struct Marks {
    mark: char,
    length: usize,
    /// What came before the marks on their line.
    line: Line,
}

#[derive(Clone, Copy, Default)]
struct Line {
    indent: usize,
    is_quoted: bool,
    has_text: bool,
}

#[derive(Clone, Default)]
pub struct CodeTracker {
    line: Line,
    /// The marks that are being read.
    run: Option<Marks>,
    fence: Option<Marks>,
    /// The marks that are open on this line. If there are enough of them when the line ends, they open a fence.
    span: Option<Marks>,
    has_words_after_span: bool,
    span_goes_on: bool,
    /// Whether the line holds a closing fence and nothing else.
    is_closing: bool,
    follows_space: bool,
}

impl CodeTracker {
    pub fn read(&mut self, text: &str) {
        for character in text.chars() {
            match &mut self.run {
                Some(run) if run.mark == character => run.length += 1,
                _ => {
                    self.end_run();
                    self.begin(character);
                }
            }
        }
    }

    /// Returns whether the next character is inside code, assuming that it is not a backtick or a tilde.
    pub fn is_in_code(&self) -> bool {
        let mut next = self.clone();
        next.end_run();
        next.fence.is_some()
            || next.span.is_some()
            || (!next.line.has_text && next.line.indent >= CODE_INDENT)
    }

    /// Returns whether the next character starts a word in the middle of a line.
    pub fn follows_space(&self) -> bool {
        self.follows_space && self.line.has_text
    }

    /// Keeps the open code span going past the end of its line. A stray backtick ends with its line, but one that
    /// opens a call goes on as the call does.
    pub fn keep_span_open(&mut self) {
        self.end_run();
        self.span_goes_on = self.span.is_some();
    }

    fn begin(&mut self, character: char) {
        self.has_words_after_span |= self.follows_space && !character.is_whitespace();
        self.follows_space = character == ' ';
        match character {
            '`' | '~' => self.run = Some(Marks { mark: character, length: 1, line: self.line }),
            '\n' => self.end_line(),
            '>' if !self.line.has_text => self.line.is_quoted = true,
            _ if character.is_whitespace() => {
                self.line.indent += if character == '\t' { CODE_INDENT } else { 1 };
            }
            _ => {
                self.line.indent += 1;
                self.is_closing = false;
                self.line.has_text = true;
            }
        }
    }

    fn end_line(&mut self) {
        // Marks in the middle of a sentence are only being talked about.
        let is_fence = |span: &mut Marks| {
            span.length >= SHORTEST_FENCE && !(span.line.has_text && self.has_words_after_span)
        };
        let opened = self.span.take_if(is_fence);
        if self.is_closing || self.fence.is_none() {
            self.fence = opened;
        }
        if !self.span_goes_on {
            self.span = None;
        }
        self.is_closing = false;
        self.line = Line::default();
    }

    fn end_run(&mut self) {
        let Some(run) = self.run.take() else { return };
        self.line.has_text = true;
        match (self.fence, self.span) {
            (Some(fence), _) => {
                let is_level = run.line.is_quoted == fence.line.is_quoted
                    && run.line.indent < fence.line.indent + CODE_INDENT;
                self.is_closing =
                    is_level && !run.line.has_text && run.mark == fence.mark && run.length >= fence.length;
            }
            (None, Some(span)) if (span.mark, span.length) == (run.mark, run.length) => {
                self.span = None;
                self.span_goes_on = false;
            }
            (None, None) if run.mark == '`' || run.length >= SHORTEST_FENCE => {
                self.span = Some(run);
                self.has_words_after_span = false;
                self.span_goes_on = false;
            }
            _ => {}
        }
    }
}
