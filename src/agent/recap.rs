//! What the chat has shown of a conversation, to show it again when the user comes back to it.

use std::collections::VecDeque;

use crate::protocol::{CallStatus, Event, ExecutionMode, Part};
use crate::store::{Entry, Record};

const MAX_EVENTS: usize = 400;

#[derive(Default)]
pub struct Recap(VecDeque<Event>);

impl Recap {
    pub fn of(records: &[Record]) -> Self {
        let mut recap = Self::default();
        for record in &records[records.len().saturating_sub(2 * MAX_EVENTS)..] {
            recap.note(&match &record.entry {
                Entry::Prompt { typed, .. } => Event::Prompted(typed.clone()),
                Entry::Reply { parts, .. } => Event::Text(parts.iter().filter_map(Part::text).collect()),
                Entry::Result { title, status, execution_mode, .. } => call(title, status, *execution_mode),
                _ => continue,
            });
        }
        recap
    }

    pub fn note(&mut self, event: &Event) {
        match (event, self.0.back_mut()) {
            (Event::Text(more), Some(Event::Text(text))) => text.push_str(more),
            (Event::Retrying(_) | Event::TextWasReasoning, Some(Event::Text(_))) => drop(self.0.pop_back()),
            (Event::Prompted(_) | Event::Text(_), _) => self.0.push_back(event.clone()),
            (Event::CallEnded { title, status, execution_mode, .. }, _) => {
                self.0.push_back(call(title, status, *execution_mode))
            }
            _ => {}
        }
        if self.0.len() > MAX_EVENTS {
            self.0.pop_front();
        }
    }

    pub fn events(&self) -> Vec<Event> {
        self.0.iter().cloned().collect()
    }
}

fn call(title: &str, status: &CallStatus, execution_mode: Option<ExecutionMode>) -> Event {
    Event::CallEnded { id: 0, title: title.to_owned(), status: status.clone(), result: None, execution_mode }
}
