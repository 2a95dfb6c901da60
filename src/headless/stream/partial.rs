//! A reply as it streams: the events of `--include-partial-messages`.

use serde_json::{Value, json};
use uuid::Uuid;

use crate::protocol::{Event, Part};

#[derive(Default)]
pub struct Partial {
    /// How many blocks the message has, once it has begun.
    blocks: Option<usize>,
    /// The type of the last, unless it has ended.
    open: Option<&'static str>,
}

impl Partial {
    pub fn translate(&mut self, event: &Event, model: &str) -> Vec<Value> {
        let mut events = Vec::new();
        let mut stream = |kind, text: &String| {
            if self.open != Some(kind) {
                self.start(kind, json!({ "type": kind, kind: "" }), model, &mut events);
            }
            events.push(self.delta(json!({ "type": format!("{kind}_delta"), kind: text })));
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

    fn start(&mut self, kind: &'static str, block: Value, model: &str, events: &mut Vec<Value>) {
        if self.blocks.is_none() {
            let message = json!({ "id": Uuid::new_v4().to_string(), "role": "assistant", "model": model, "content": [] });
            events.push(json!({ "type": "message_start", "message": message }));
        }
        self.end_block(events);
        (self.blocks, self.open) = (Some(self.blocks.unwrap_or_default() + 1), Some(kind));
        events.push(json!({ "type": "content_block_start", "index": self.index(), "content_block": block }));
    }

    fn end_block(&mut self, events: &mut Vec<Value>) {
        events
            .extend(self.open.take().map(|_| json!({ "type": "content_block_stop", "index": self.index() })));
    }

    fn end(&mut self, events: &mut Vec<Value>) {
        self.end_block(events);
        events.extend(self.blocks.take().map(|_| json!({ "type": "message_stop" })));
    }
}
