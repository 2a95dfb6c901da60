//! Reasoning and tool calls that arrive as text, because the server did not parse the model's own format.

mod calls;
mod code;
#[cfg(test)]
mod tests;

use serde_json::json;

pub use self::calls::ends_with_call;
use self::calls::{Found, Opening};
pub use self::code::CodeTracker;
use super::Delta;
use crate::api::{Part, PartKind, Signature, ToolCall, ToolSpec};
use crate::config::{Model, PassBack, Protocol};

/// The field in which a signature keeps what was between `<think>` tags, for a model that wants it back in them.
pub const THOUGHT_FIELD: &str = "<think>";
const OPEN_THOUGHT: &str = "<think>";
const CLOSE_THOUGHT: &str = "</think>";

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// Nothing but blanks has come since the reply began, or since its reasoning ended.
    Starting,
    Thinking,
    Speaking,
    /// A call may have begun. Whether it counts depends on the rest of the reply.
    Holding,
}

pub struct Filter {
    tools: Vec<ToolSpec>,
    /// The model's signer, which is set only if thoughts go back to the model.
    signer: Option<String>,
    state: State,
    held: String,
    thought: String,
    code: CodeTracker,
    has_reasoned: bool,
    /// The tools that the server itself has seen calls to.
    called: Vec<String>,
    /// Parts that came while text was held, and must stay after it.
    waiting: Vec<Delta>,
    output: Vec<Delta>,
}

impl Filter {
    pub fn new(tools: &[ToolSpec], model: &Model) -> Self {
        let keeps_tags = model.protocol == Protocol::ChatCompletions
            && model.dialect.reasoning_in_history == PassBack::WithTags;
        Self {
            tools: tools.to_vec(),
            signer: keeps_tags.then(|| model.signer()),
            state: State::Starting,
            held: String::new(),
            thought: String::new(),
            code: CodeTracker::default(),
            has_reasoned: false,
            called: Vec::new(),
            waiting: Vec::new(),
            output: Vec::new(),
        }
    }

    /// Returns the deltas that can be passed on, now that `delta` has come.
    pub fn pass(&mut self, delta: Delta) -> Vec<Delta> {
        self.has_reasoned |= matches!(delta, Delta::Reasoning(_));
        if let Delta::Part(part) = &delta
            && let Some(call) = part.call()
        {
            self.called.push(call.name.clone());
        }
        match delta {
            Delta::Text(more) => {
                if self.state != State::Holding && !self.waiting.is_empty() {
                    self.release_all();
                }
                self.held.push_str(&more);
                while self.advance() {}
            }
            Delta::Part(_) if !self.held.is_empty() => self.waiting.push(delta),
            Delta::Stop(_) => {
                self.release_all();
                self.output.push(delta);
            }
            _ => self.output.push(delta),
        }
        std::mem::take(&mut self.output)
    }

    /// Releases the held text whose meaning is certain, and returns whether the state has changed.
    fn advance(&mut self) -> bool {
        let before = self.state;
        match self.state {
            State::Starting => {
                let start = self.held.trim_start();
                if let Some(rest) = start.strip_prefix(OPEN_THOUGHT) {
                    self.held = rest.to_owned();
                    self.state = State::Thinking;
                    self.has_reasoned = true;
                } else if calls::bare_opening(start) == Opening::Yes {
                    self.state = State::Holding;
                } else if calls::bare_opening(start) == Opening::Perhaps {
                    return false;
                } else if !OPEN_THOUGHT.starts_with(start) || self.held.len() > calls::LONGEST_OPENING {
                    if self.has_reasoned {
                        let length = blank_lines(&self.held);
                        self.held.drain(..length);
                    }
                    self.state = State::Speaking;
                }
            }
            State::Thinking => match self.held.find(CLOSE_THOUGHT) {
                Some(end) => {
                    self.emit_reasoning(end);
                    self.end_thought();
                }
                None => {
                    let partial =
                        self.held.rfind('<').filter(|&at| CLOSE_THOUGHT.starts_with(&self.held[at..]));
                    self.emit_reasoning(partial.unwrap_or(self.held.len()));
                }
            },
            State::Speaking => self.scan_text(),
            State::Holding => {}
        }
        self.state != before
    }

    fn scan_text(&mut self) {
        let held = std::mem::take(&mut self.held);
        let mut from = 0;
        let mut tags = held.match_indices('<').map(|(at, _)| at);
        let (end, state) = loop {
            let Some(at) = tags.next() else { break (held.len(), State::Speaking) };
            self.code.read(&held[from..at]);
            from = at;
            if self.code.is_in_code() {
                match calls::opening(&held[at..]) {
                    Opening::Yes => self.code.keep_span_open(),
                    Opening::Perhaps => break (at, State::Speaking),
                    Opening::No => {}
                }
                continue;
            }
            self.has_reasoned |= held[at..].starts_with(OPEN_THOUGHT);
            // A chat template can write the opening tag itself, as the end of the prompt.
            let may_end_thought = !self.has_reasoned && !self.code.follows_space();
            let may_become_tag = (may_end_thought && CLOSE_THOUGHT.starts_with(&held[at..]))
                || (!self.has_reasoned && OPEN_THOUGHT.starts_with(&held[at..]));
            match calls::opening(&held[at..]) {
                _ if may_end_thought && held[at..].starts_with(CLOSE_THOUGHT) => break (at, State::Thinking),
                _ if may_become_tag => break (at, State::Speaking),
                Opening::Yes => break (at, State::Holding),
                Opening::Perhaps => break (at, State::Speaking),
                Opening::No => {}
            }
        };
        self.code.read(&held[from..end]);
        self.emit_text(&held[..end]);
        self.held = held[end..].to_owned();
        self.state = state;
        if state == State::Thinking {
            self.output.push(Delta::TextWasReasoning);
            self.has_reasoned = true;
            self.code = CodeTracker::default();
        }
    }

    fn emit_text(&mut self, text: &str) {
        if !text.is_empty() {
            self.output.push(Delta::Text(text.to_owned()));
        }
    }

    fn emit_reasoning(&mut self, length: usize) {
        let more: String = self.held.drain(..length).collect();
        if self.signer.is_some() {
            self.thought.push_str(&more);
        }
        if !more.is_empty() {
            self.output.push(Delta::Reasoning(more));
        }
    }

    fn end_thought(&mut self) {
        self.held.drain(..CLOSE_THOUGHT.len().min(self.held.len()));
        self.state = State::Starting;
        if let Some(provider) = self.signer.clone().filter(|_| !self.thought.is_empty()) {
            let signature = Some(Signature { provider, data: json!({ THOUGHT_FIELD: self.thought }) });
            self.output.push(Delta::Part(Part { kind: PartKind::Reasoning(String::new()), signature }));
        }
    }

    fn release_all(&mut self) {
        let mut calls = Vec::new();
        while self.state == State::Holding {
            self.take_calls(&mut calls);
        }
        if self.state == State::Thinking {
            self.emit_reasoning(self.held.len());
            self.end_thought();
        }
        let rest = std::mem::take(&mut self.held);
        self.code.read(&rest);
        self.emit_text(&rest);
        self.output.append(&mut self.waiting);
        // A server that parses calls and leaves their text in would have each run twice.
        for call in calls {
            if !self.called.contains(&call.name) {
                self.output.push(Delta::from(call));
            }
        }
    }

    fn take_calls(&mut self, calls: &mut Vec<ToolCall>) {
        self.state = State::Speaking;
        // A side job has no tools, and may well quote a call.
        let takes_calls = !self.tools.is_empty() && calls.len() < calls::MOST_CALLS;
        match calls::parse(&self.held, &self.tools).filter(|_| takes_calls) {
            Some(Found { made, length }) => {
                calls.extend(made);
                let rest_length = self.held[length..].trim_start().len();
                self.held.drain(..self.held.len() - rest_length);
            }
            // Whatever follows may belong to something that is not a call, so it is all text.
            None => return,
        }
        let output_start = self.output.len();
        while self.advance() {}
        if self.output[output_start..].contains(&Delta::TextWasReasoning) {
            calls.clear();
        }
    }
}

/// Returns the length of the blank lines that `text` starts with.
fn blank_lines(text: &str) -> usize {
    text[..text.len() - text.trim_start().len()].rfind('\n').map_or(0, |at| at + 1)
}
