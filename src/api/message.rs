//! A conversation in no vendor's format. The serialised names are part of the stored format.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    User(Vec<Content>),
    Assistant(Vec<Part>),
    Tool(ToolResult),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Content {
    Text(String),
    Image(Image),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Image {
    pub media_type: String,
    /// The data is shared, as a history is copied to plan its compression.
    pub base64: std::sync::Arc<str>,
}

/// One piece of a reply. The order of parts matters to providers that sign them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Part {
    #[serde(flatten)]
    pub kind: PartKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signature: Option<Signature>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum PartKind {
    Text(String),
    Reasoning(String),
    Call(ToolCall),
}

/// Opaque data that may go back only to the provider that made it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Signature {
    pub provider: String,
    pub data: serde_json::Value,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// The arguments are as the model wrote them, so they are not always valid JSON.
    pub arguments: String,
    /// Why the call must not run, if that was clear as it arrived. The model is told.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolResult {
    pub call_id: String,
    pub content: Vec<Content>,
    pub is_error: bool,
    /// Whether a person refused the call. Compression keeps such a result, as it holds their decision.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_rejected: bool,
}

#[derive(Clone, Debug)]
pub struct ToolSpec {
    pub name: &'static str,
    pub description: &'static str,
    pub parameters: serde_json::Value,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StopReason {
    #[default]
    Complete,
    Length,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Usage {
    /// The tokens of the whole prompt, cached or not.
    pub input_tokens: u64,
    /// The tokens of the reply, including its reasoning.
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
}

impl From<PartKind> for Part {
    fn from(kind: PartKind) -> Self {
        Self { kind, signature: None }
    }
}

impl Message {
    /// Returns the parts of a reply. Other messages have none.
    pub fn parts(&self) -> &[Part] {
        if let Self::Assistant(parts) = self { parts } else { &[] }
    }

    /// Returns the content of a prompt or a result. A reply has none.
    pub fn content(&self) -> &[Content] {
        match self {
            Self::User(content) => content,
            Self::Tool(result) => &result.content,
            Self::Assistant(_) => &[],
        }
    }
}

impl Content {
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Image(_) => None,
        }
    }

    pub fn image(&self) -> Option<&Image> {
        match self {
            Self::Text(_) => None,
            Self::Image(image) => Some(image),
        }
    }
}

impl Part {
    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            PartKind::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn call(&self) -> Option<&ToolCall> {
        match &self.kind {
            PartKind::Call(call) => Some(call),
            _ => None,
        }
    }
}
