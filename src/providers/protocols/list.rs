//! A request's list of messages. Each is written out as the next comes, because a long history costs
//! several times as much as one tree of values.

use serde_json::Value;

pub struct List {
    field: &'static str,
    /// The items before the last, already serialized.
    bytes: Vec<u8>,
    pub last: Option<Value>,
}

impl List {
    pub fn new(field: &'static str) -> Self {
        Self { field, bytes: Vec::new(), last: None }
    }

    pub fn push(&mut self, item: Value) {
        if let Some(before) = self.last.replace(item) {
            write(&before, &mut self.bytes);
            self.bytes.push(b',');
        }
    }

    /// Returns the whole body, which is the fields of the object `others` and then the list. If `others` has a field
    /// with the list's name, that field is sent in place of the list.
    pub fn finish(mut self, others: &Value) -> Vec<u8> {
        let mut start = Vec::new();
        write(others, &mut start);
        if others.get(self.field).is_some() {
            return start;
        }
        if let Some(last) = &self.last {
            write(last, &mut self.bytes);
        }
        start.pop();
        let opening = format!(r#"{}"{}":["#, if start == b"{" { "" } else { "," }, self.field);
        [&start, opening.as_bytes(), &self.bytes, b"]}"].concat()
    }
}

fn write(value: &Value, bytes: &mut Vec<u8>) {
    serde_json::to_writer(bytes, value).expect("a value can always be written to memory");
}

impl Extend<Value> for List {
    fn extend<I: IntoIterator<Item = Value>>(&mut self, items: I) {
        for item in items {
            self.push(item);
        }
    }
}
