//! Whether Markdown, read so far, is inside code. A call that is shown there is not made.

const SHORTEST_FENCE: usize = 3;

#[derive(Clone, Copy, Default, PartialEq)]
struct Run {
    mark: char,
    length: usize,
}

#[derive(Clone, Default)]
pub struct CodeTracker {
    /// The marks that were read last, and whether they began their line.
    run: Option<(Run, bool)>,
    fence: Option<Run>,
    /// Marks that opened on this line. Enough of them left open at its end make a fence.
    span: Option<Run>,
    /// Whether the line holds a closing fence and nothing else.
    is_closing: bool,
    has_text_on_line: bool,
}

impl CodeTracker {
    pub fn read(&mut self, text: &str) {
        for character in text.chars() {
            match &mut self.run {
                Some((run, _)) if run.mark == character => run.length += 1,
                _ => {
                    self.end_run();
                    self.begin(character);
                }
            }
        }
    }

    /// For a next character that is no mark.
    pub fn is_in_code(&self) -> bool {
        let mut next = self.clone();
        next.end_run();
        next.fence.is_some() || next.span.is_some()
    }

    pub fn is_at_line_start(&self) -> bool {
        !self.has_text_on_line && self.run.is_none()
    }

    fn begin(&mut self, character: char) {
        match character {
            '`' | '~' => self.run = Some((Run { mark: character, length: 1 }, !self.has_text_on_line)),
            '\n' => {
                let opened = self.span.take().filter(|span| span.length >= SHORTEST_FENCE);
                self.fence = self.fence.filter(|_| !self.is_closing).or(opened);
                (self.is_closing, self.has_text_on_line) = (false, false);
            }
            // A fence can stand inside a quotation.
            '>' if !self.has_text_on_line => {}
            _ if character.is_whitespace() => {}
            _ => (self.is_closing, self.has_text_on_line) = (false, true),
        }
    }

    fn end_run(&mut self) {
        let Some((run, starts_line)) = self.run.take() else { return };
        self.has_text_on_line = true;
        match (self.fence, self.span) {
            (Some(fence), _) => {
                self.is_closing = starts_line && run.mark == fence.mark && run.length >= fence.length
            }
            (None, Some(span)) if span == run => self.span = None,
            (None, None) if run.mark == '`' || run.length >= SHORTEST_FENCE => self.span = Some(run),
            _ => {}
        }
    }
}
