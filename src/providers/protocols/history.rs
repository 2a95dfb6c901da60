//! This module makes a history acceptable to one model, whichever models it came from.

use std::borrow::Cow;

use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use crate::api::{Content, Image, Part, ToolCall};
use crate::config::{Model, Protocol};

const MAX_NAME_BYTES: usize = 64;

pub struct History<'a> {
    model: &'a Model,
    signer: String,
}

impl<'a> History<'a> {
    pub fn new(model: &'a Model) -> Self {
        Self { model, signer: model.signer() }
    }

    /// Returns the signature that this model attached to the part. Another model's signature is ignored.
    pub fn signature<'p>(&self, part: &'p Part) -> Option<&'p Value> {
        part.signature.as_ref().filter(|signature| signature.provider == self.signer).map(|own| &own.data)
    }

    /// Returns the id itself if the server accepts it, and otherwise nine letters and digits, which all servers
    /// accept.
    pub fn call_id<'i>(&self, id: &'i str) -> Cow<'i, str> {
        const DIGITS: &[u8; 62] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
        let is_valid = match self.model.protocol {
            Protocol::ChatCompletions if self.model.dialect.needs_short_call_ids => {
                id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric())
            }
            Protocol::ChatCompletions => (1..=40).contains(&id.len()),
            _ => (1..=MAX_NAME_BYTES).contains(&id.len()) && id.chars().all(is_plain),
        };
        if is_valid {
            return id.into();
        }
        Sha256::digest(id).iter().take(9).map(|&byte| char::from(DIGITS[usize::from(byte) % 62])).collect()
    }
}

fn is_plain(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

// The next three functions repair a broken call. Servers refuse a history with one in it, which would end the
// conversation for good.

pub fn name_of(call: &ToolCall) -> String {
    let plain = call.name.chars().map(|character| if is_plain(character) { character } else { '_' });
    let name: String = plain.take(MAX_NAME_BYTES).collect();
    if name.is_empty() { "unnamed".to_owned() } else { name }
}

pub fn arguments_of(call: &ToolCall) -> Value {
    serde_json::from_str::<Map<String, Value>>(&call.arguments).unwrap_or_default().into()
}

pub fn argument_text_of(call: &ToolCall) -> &str {
    let text = &call.arguments;
    // Skipping over JSON is much quicker than reading it, but has no limit on depth.
    let is_object = match text.matches(['[', '{']).nth(100) {
        None => {
            text.trim_start().starts_with('{') && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
        }
        Some(_) => serde_json::from_str::<Map<String, Value>>(text).is_ok(),
    };
    if is_object { &call.arguments } else { "{}" }
}

pub fn text_of(content: &[Content]) -> String {
    content.iter().filter_map(Content::text).collect::<Vec<_>>().join("\n\n")
}

pub fn has_image(content: &[Content]) -> bool {
    content.iter().any(|piece| piece.image().is_some())
}

pub fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.media_type, image.base64)
}
