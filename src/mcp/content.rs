//! MCP's content blocks, as text and pictures.

use serde_json::Value;

use crate::protocol::Image;

/// What every provider takes.
const PICTURE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const MAX_PICTURES: usize = 4;
const MAX_PICTURE_CHARS: usize = 5_000_000;

#[derive(Default)]
pub struct Answer {
    pub text: String,
    pub images: Vec<Image>,
    pub is_error: bool,
}

impl Answer {
    /// From content blocks, or from a resource's contents.
    pub fn of<'a>(blocks: impl Iterator<Item = &'a Value>) -> Self {
        let mut answer = Self::default();
        let lines: Vec<String> =
            blocks.map(|block| answer.take(block.get("resource").unwrap_or(block))).collect();
        Self { text: lines.join("\n"), ..answer }
    }

    pub fn of_call(result: &Value) -> Self {
        let mut answer = Self::of(result["content"].as_array().into_iter().flatten());
        if answer.text.is_empty() {
            answer.text =
                result.get("structuredContent").map_or_else(|| "(no output)".to_owned(), Value::to_string);
        }
        Self { is_error: result["isError"] == true, ..answer }
    }

    fn take(&mut self, block: &Value) -> String {
        let field = |name: &str| block[name].as_str();
        let kind = field("mimeType").unwrap_or("unknown type");
        match (field("text"), field("data").or(field("blob"))) {
            (Some(text), _) => text.to_owned(),
            (_, Some(data))
                if PICTURE_TYPES.contains(&kind)
                    && data.len() <= MAX_PICTURE_CHARS
                    && self.images.len() < MAX_PICTURES =>
            {
                self.images.push(Image { media_type: kind.to_owned(), base64: data.to_owned() });
                "[A picture follows.]".to_owned()
            }
            (_, Some(data)) => format!("[{} bytes of {kind}, left out.]", data.len() / 4 * 3),
            _ => format!(
                "[Resource {}: {}]",
                field("uri").unwrap_or_default(),
                field("name").unwrap_or_default()
            ),
        }
    }
}
