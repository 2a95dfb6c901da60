//! A request's list of messages. Each is written out as the next comes, because a long history costs
//! several times as much as one tree of values.

use serde_json::Value;

pub struct List {
    field: &'static str,
    /// The items before the last.
    bytes: Vec<u8>,
    pub last: Option<Value>,
}

impl List {
    pub fn new(field: &'static str) -> Self {
        Self { field, bytes: Vec::new(), last: None }
    }

    pub fn push(&mut self, item: Value) {
        if let Some(before) = self.last.replace(item) {
            self.write(&before);
            self.bytes.push(b',');
        }
    }

    /// The whole body, with the list at its end. `others` is a table, and its own field of this name wins.
    pub fn finish(mut self, others: &Value) -> Vec<u8> {
        if others.get(self.field).is_some() {
            return others.to_string().into_bytes();
        }
        self.last.take().iter().for_each(|last| self.write(last));
        let mut start = others.to_string();
        start.pop();
        start += &format!(r#"{}"{}":["#, if start == "{" { "" } else { "," }, self.field);
        self.bytes.splice(..0, start.bytes());
        self.bytes.extend(b"]}");
        self.bytes
    }

    fn write(&mut self, value: &Value) {
        serde_json::to_writer(&mut self.bytes, value).expect("a value can always be written to memory");
    }
}

impl Extend<Value> for List {
    fn extend<I: IntoIterator<Item = Value>>(&mut self, items: I) {
        items.into_iter().for_each(|item| self.push(item));
    }
}
