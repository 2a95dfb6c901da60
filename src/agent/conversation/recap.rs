//! What the chat has shown of a conversation, to show it again when the user comes back to it.

use std::collections::{HashSet, VecDeque};

use crate::api::{CallResult, Content, Event, Level, PartKind, tool_names};
use crate::store::{Record, RecordBody};
use crate::tools::real_call;

const MAX_EVENTS: usize = 2_000;
const MAX_BYTES: usize = 4 << 20;
const LEFT_OUT: &str = "The start of this conversation is left out here. /export shows all of it";

#[derive(Default)]
pub struct Recap {
    events: VecDeque<Event>,
    /// About how much text the events hold.
    bytes: usize,
    has_dropped: bool,
    /// How many of the last events belong to a reply that may still grow, or be dropped.
    streaming: usize,
}

impl Recap {
    pub fn of(records: &[Record]) -> Self {
        let mut recap = Self::default();
        let mut commands = HashSet::new();
        for record in records {
            recap.streaming = 0;
            match &record.body {
                RecordBody::Prompt { typed, .. } => recap.push(Event::Prompted(typed.clone())),
                RecordBody::Notice { level, text } => recap.push(Event::Notice(*level, text.clone())),
                RecordBody::Reply { parts, .. } => {
                    for part in parts {
                        match &part.kind {
                            PartKind::Text(text) => recap.note(&Event::Text(text.clone())),
                            PartKind::Reasoning(text) => recap.note(&Event::Reasoning(text.clone())),
                            PartKind::Call(call) if real_call(call.clone()).name == tool_names::SHELL => {
                                commands.insert(&call.id);
                            }
                            _ => {}
                        }
                    }
                }
                RecordBody::Result { result, title, status, execution_mode, details } => {
                    let text = result.content.first().and_then(Content::text).unwrap_or_default().to_owned();
                    let is_printed = commands.contains(&result.call_id) && status.has_run();
                    recap.note(&Event::CallEnded {
                        id: 0,
                        title: title.clone(),
                        status: status.clone(),
                        result: CallResult { text, is_printed, is_denied: false, details: details.clone() },
                        execution_mode: *execution_mode,
                    });
                }
                _ => {}
            }
        }
        recap.streaming = 0;
        recap
    }

    pub fn note(&mut self, event: &Event) {
        match (event, self.events.back_mut()) {
            (Event::TurnStarted, _) => self.streaming = 0,
            (Event::Text(more) | Event::Reasoning(more), _) if more.is_empty() => {}
            (Event::Text(more), Some(Event::Text(text)))
            | (Event::Reasoning(more), Some(Event::Reasoning(text)))
                if self.streaming > 0 =>
            {
                text.push_str(more);
                self.bytes += more.len();
            }
            (Event::Text(first), last) => {
                let gap = if matches!(last, Some(Event::Text(_))) { "\n\n" } else { "" };
                self.stream(Event::Text(format!("{gap}{first}")));
            }
            (Event::Reasoning(_), _) => self.stream(event.clone()),
            (Event::TextWasReasoning, Some(last)) if self.streaming > 0 => {
                if let Event::Text(text) = last {
                    *last = Event::Reasoning(std::mem::take(text));
                }
            }
            (Event::Retrying(_), _) => {
                for _ in 0..std::mem::take(&mut self.streaming) {
                    self.bytes -= self.events.pop_back().as_ref().map_or(0, size_of);
                }
            }
            (Event::Prompted(_) | Event::Notice(..), _) => self.push(event.clone()),
            (Event::Attached(line) | Event::RunChanged(line), _) => {
                self.push(Event::Notice(Level::Info, line.clone()))
            }
            (Event::RunEnded(outcome), _) => {
                if let Some((level, line)) = outcome.as_notice() {
                    self.push(Event::Notice(level, line));
                }
            }
            (Event::CallEnded { .. }, _) => {
                let mut call = event.clone();
                if let Event::CallEnded { id, result, .. } = &mut call {
                    *id = 0;
                    if !result.is_printed {
                        result.text = String::new();
                    }
                }
                self.push(call);
            }
            _ => {}
        }
    }

    fn stream(&mut self, event: Event) {
        let earlier = self.streaming;
        self.push(event);
        self.streaming = earlier + 1;
    }

    fn push(&mut self, event: Event) {
        self.streaming = 0;
        self.bytes += size_of(&event);
        self.events.push_back(event);
        while self.events.len() > MAX_EVENTS || (self.bytes > MAX_BYTES && self.events.len() > 1) {
            self.bytes -= self.events.pop_front().as_ref().map_or(0, size_of);
            self.has_dropped = true;
        }
    }

    pub fn events(&self) -> Vec<Event> {
        let gap = self.has_dropped.then(|| Event::Notice(Level::Warning, LEFT_OUT.to_owned()));
        gap.into_iter().chain(self.events.iter().cloned()).collect()
    }
}

fn size_of(event: &Event) -> usize {
    match event {
        Event::Prompted(text) | Event::Text(text) | Event::Reasoning(text) => text.len(),
        Event::CallEnded { result, .. } => {
            result.text.len() + result.details.diff.len() + result.details.note.len()
        }
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_start_that_is_left_out_is_said_to_be() {
        let mut recap = Recap::default();
        for number in 0..=MAX_EVENTS {
            recap.note(&Event::Prompted(number.to_string()));
        }
        assert!(
            matches!(&recap.events()[..2], [Event::Notice(_, gap), Event::Prompted(first)] if gap == LEFT_OUT && first == "1")
        );
    }

    #[test]
    fn a_retry_drops_its_own_text_and_no_earlier_answer() {
        let text = |text: &str| Event::Text(text.to_owned());
        let retry = || Event::Retrying(String::new());
        let mut recap = Recap::default();
        for turn in
            [vec![text("o"), text("ne")], vec![retry()], vec![text("cut"), retry()], vec![text("two")]]
        {
            for event in [Event::TurnStarted].iter().chain(&turn) {
                recap.note(event);
            }
        }
        assert!(
            matches!(&recap.events()[..], [Event::Text(one), Event::Text(two)] if one == "one" && two == "\n\ntwo")
        );
    }
}
