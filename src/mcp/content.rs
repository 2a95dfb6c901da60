//! MCP's content blocks, as text and pictures.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::api::Image;
use crate::sys::json;
use crate::workspace::as_image;

const MAX_PICTURES: usize = 4;

#[derive(Default)]
pub struct Answer {
    pub text: String,
    pub images: Vec<Image>,
    pub is_error: bool,
}

impl Answer {
    /// Builds an answer from content blocks, or from a resource's contents.
    pub fn of<'a>(blocks: impl Iterator<Item = &'a Value>) -> Self {
        let mut answer = Self::default();
        let lines: Vec<String> =
            blocks.map(|block| answer.take(block.get("resource").unwrap_or(block))).collect();
        Self { text: lines.join("\n"), ..answer }
    }

    pub fn of_call(result: &Value) -> Self {
        let mut answer = Self::of(result["content"].as_array().into_iter().flatten());
        match result.get("structuredContent").filter(|data| !answer.repeats(data, &result["content"])) {
            Some(data) => answer.text = format!("{}\n{data}", answer.text).trim_start().to_owned(),
            None if answer.text.is_empty() => answer.text = "(no output)".to_owned(),
            None => {}
        }
        Self { is_error: result["isError"] == true, ..answer }
    }

    /// Whether the structured content says only what the blocks do. Servers wrap it in an object of one field if it
    /// is no object itself.
    fn repeats(&self, data: &Value, blocks: &Value) -> bool {
        let parsed = |text: &str| json::parse::<Value>(text).ok();
        let is_text = |value: &Value, text: &str| value == text || parsed(text).as_ref() == Some(value);
        let is_each_block = |items: &Vec<Value>| {
            let texts = super::offer::items(blocks).map(|block| block["text"].as_str().unwrap_or_default());
            texts.clone().count() == items.len()
                && items.iter().zip(texts).all(|(item, text)| is_text(item, text))
        };
        let only_field =
            data.as_object().filter(|fields| fields.len() == 1).and_then(|fields| fields.values().next());
        is_text(data, &self.text)
            || only_field.is_some_and(|value| {
                is_text(value, &self.text) || value == blocks || value.as_array().is_some_and(is_each_block)
            })
    }

    fn take(&mut self, block: &Value) -> String {
        let field = |name: &str| block[name].as_str();
        let kind = field("mimeType").unwrap_or("unknown type");
        match (field("text"), field("data").or(field("blob"))) {
            (Some(text), _) => text.to_owned(),
            // A picture that a provider refuses would spoil every later request.
            (_, Some(data)) => match BASE64_STANDARD.decode(data).ok().and_then(|bytes| as_image(&bytes)) {
                Some(image) if self.images.len() < MAX_PICTURES => {
                    self.images.push(image);
                    "[A picture follows.]".to_owned()
                }
                _ => format!("[{} bytes of {kind}, left out.]", data.len() / 4 * 3),
            },
            _ => format!(
                "[Resource {}: {}]",
                field("uri").unwrap_or_default(),
                field("name").unwrap_or_default()
            ),
        }
    }
}
