//! What the chat has shown of a conversation, to show it again when the user comes back to it.

use std::collections::VecDeque;

use crate::api::{CallStatus, Event, ExecutionMode, Part};
use crate::store::{Record, RecordBody};

const MAX_EVENTS: usize = 400;

#[derive(Default)]
pub struct Recap {
    events: VecDeque<Event>,
    /// Whether the last event is the text of a reply that may still grow, or be dropped.
    is_streaming: bool,
}

impl Recap {
    pub fn of(records: &[Record]) -> Self {
        let mut recap = Self::default();
        for record in &records[records.len().saturating_sub(2 * MAX_EVENTS)..] {
            recap.note(&Event::TurnStarted);
            recap.note(&match &record.body {
                RecordBody::Prompt { typed, .. } => Event::Prompted(typed.clone()),
                RecordBody::Reply { parts, .. } => Event::Text(parts.iter().filter_map(Part::text).collect()),
                RecordBody::Result { title, status, execution_mode, .. } => {
                    call(title, status, *execution_mode)
                }
                _ => continue,
            });
        }
        recap
    }

    pub fn note(&mut self, event: &Event) {
        match (event, self.events.back_mut()) {
            (Event::TurnStarted, _) => self.is_streaming = false,
            (Event::Text(more), Some(Event::Text(text))) if self.is_streaming => text.push_str(more),
            (Event::Retrying(_) | Event::TextWasReasoning, Some(Event::Text(_))) if self.is_streaming => {
                self.events.pop_back();
                self.is_streaming = false;
            }
            (Event::Text(first), last) => {
                let gap = if matches!(last, Some(Event::Text(_))) { "\n\n" } else { "" };
                self.events.push_back(Event::Text(format!("{gap}{first}")));
                self.is_streaming = true;
            }
            (Event::Prompted(_), _) => self.events.push_back(event.clone()),
            (Event::CallEnded { title, status, execution_mode, .. }, _) => {
                self.events.push_back(call(title, status, *execution_mode))
            }
            _ => {}
        }
        if self.events.len() > MAX_EVENTS {
            self.events.pop_front();
        }
    }

    pub fn events(&self) -> Vec<Event> {
        self.events.iter().cloned().collect()
    }
}

fn call(title: &str, status: &CallStatus, execution_mode: Option<ExecutionMode>) -> Event {
    Event::CallEnded { id: 0, title: title.to_owned(), status: status.clone(), result: None, execution_mode }
}

#[cfg(test)]
mod tests {
    use super::*;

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
