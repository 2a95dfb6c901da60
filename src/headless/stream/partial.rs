//! This module turns a reply, as it streams, into the events of `--include-partial-messages`.

use serde_json::{Value, json};
use uuid::Uuid;

use crate::api::{Event, Part};
use crate::sys::Secrets;

pub struct Partial {
    secrets: Secrets,
    /// The end of the open block's text, while it may be the beginning of a key.
    held_back: String,
    /// How many blocks the message has, once it has begun.
    blocks: Option<usize>,
    /// The type of the last block, unless that block has ended.
    open: Option<&'static str>,
}

impl Partial {
    pub fn new(secrets: Secrets) -> Self {
        Self { secrets, held_back: String::new(), blocks: None, open: None }
    }

    pub fn translate(&mut self, event: &Event, model: &str) -> Vec<Value> {
        let mut events = Vec::new();
        let mut stream = |kind, text: &String| {
            if self.open != Some(kind) {
                self.start(kind, json!({ "type": kind, kind: "" }), model, &mut events);
            }
            let mut text = self.secrets.scrub(&(std::mem::take(&mut self.held_back) + text));
            self.held_back = text.split_off(self.secrets.start_of_unfinished(&text));
            events.push(self.text_delta(kind, &text));
        };
        match event {
            Event::Text(text) => stream("text", text),
            Event::Reasoning(text) => stream("thinking", text),
            Event::Replied(parts, _) => {
                for call in parts.iter().filter_map(Part::call) {
                    self.start(
                        "tool_use",
                        json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": {} }),
                        model,
                        &mut events,
                    );
                    events.push(
                        self.delta(json!({ "type": "input_json_delta", "partial_json": call.arguments })),
                    );
                }
                self.end(&mut events);
            }
            // No whole message follows one that was cut off.
            Event::Retrying(_) | Event::TurnStarted | Event::RunEnded(_) => self.end(&mut events),
            _ => {}
        }
        events
    }

    fn index(&self) -> usize {
        self.blocks.unwrap_or_default().saturating_sub(1)
    }

    fn delta(&self, delta: Value) -> Value {
        json!({ "type": "content_block_delta", "index": self.index(), "delta": delta })
    }

    fn text_delta(&self, kind: &str, text: &str) -> Value {
        self.delta(json!({ "type": format!("{kind}_delta"), kind: text }))
    }

    fn start(&mut self, kind: &'static str, block: Value, model: &str, events: &mut Vec<Value>) {
        if self.blocks.is_none() {
            let message = json!({ "id": Uuid::new_v4().to_string(), "role": "assistant", "model": model, "content": [] });
            events.push(json!({ "type": "message_start", "message": message }));
        }
        self.end_block(events);
        self.blocks = Some(self.blocks.unwrap_or_default() + 1);
        self.open = Some(kind);
        events.push(json!({ "type": "content_block_start", "index": self.index(), "content_block": block }));
    }

    fn end_block(&mut self, events: &mut Vec<Value>) {
        let rest = std::mem::take(&mut self.held_back);
        let Some(kind) = self.open.take() else { return };
        if !rest.is_empty() {
            events.push(self.text_delta(kind, &rest));
        }
        events.push(json!({ "type": "content_block_stop", "index": self.index() }));
    }

    fn end(&mut self, events: &mut Vec<Value>) {
        self.end_block(events);
        if self.blocks.take().is_some() {
            events.push(json!({ "type": "message_stop" }));
        }
    }
}
