//! Each vendor's side of its protocol: how it streams a reply, and what it refuses.

mod anthropic;
mod chat;
mod gemini;
mod responses;

use std::collections::BTreeMap;

use serde_json::Value;

/// One piece of a reply.
#[derive(Clone)]
pub enum Piece {
    Text(String),
    Thought(String),
    Call { name: String, arguments: String },
}

/// What a server remembers of its own replies.
#[derive(Default)]
pub struct Issued {
    /// Each signature, with a call's id if that call must not come back without it.
    pub signatures: BTreeMap<String, Option<String>>,
    pub are_void: bool,
}

/// A reply in the making.
pub struct Turn<'a> {
    /// Unique among all servers and turns.
    pub name: String,
    pub index: usize,
    pub issued: &'a mut Issued,
    /// The signature of a thought that no call has followed yet.
    pub pending: &'a mut Option<String>,
}

impl Turn<'_> {
    fn sign(&mut self) -> String {
        let signature = format!("sig+{}/{}=", self.name, self.index);
        self.issued.signatures.insert(signature.clone(), None);
        self.pending.insert(signature).clone()
    }

    /// An id for a call, which from now on needs the thought before it.
    fn bind(&mut self, prefix: &str) -> String {
        let id = format!("{prefix}{}_{}", self.name, self.index);
        if let Some(signature) = self.pending.take() {
            self.issued.signatures.insert(signature, Some(id.clone()));
        }
        id
    }
}

pub trait Vendor {
    fn piece(&self, piece: &Piece, turn: &mut Turn) -> Vec<Value>;
    /// `finish` is in Chat Completions' words. Every reply uses 1,000 tokens in, 400 of them cached, and 50 out.
    fn end(&self, finish: &str) -> Vec<Value>;
    fn check(&self, request: &Value, headers: &str) -> Result<(), String>;
}

pub fn at(path: &str) -> Option<&'static dyn Vendor> {
    Some(match path {
        _ if path.ends_with("/v1/chat/completions") => &chat::Chat,
        _ if path.ends_with("/v1/responses") => &responses::Responses,
        _ if path.ends_with("/v1/messages") => &anthropic::Anthropic,
        _ if path.ends_with(":streamRawPredict") => &anthropic::Anthropic,
        _ if path.ends_with(":streamGenerateContent?alt=sse") => &gemini::Gemini,
        _ => return None,
    })
}

/// No signature but this server's own, and none missing whose call is there.
pub fn check_signatures(request: &Value, issued: &Issued) -> Result<(), String> {
    let text = request.to_string();
    for rest in text.split("sig+").skip(1) {
        let signature = format!("sig+{}", rest.split('"').next().unwrap());
        require(issued.signatures.contains_key(&signature), format_args!("{signature} is not ours"))?;
    }
    issued.signatures.iter().try_for_each(|(signature, call)| {
        let is_needed =
            !issued.are_void && call.as_ref().is_some_and(|id| text.contains(&format!("\"{id}\"")));
        require(!is_needed || text.contains(signature), format_args!("{signature} was dropped"))
    })
}

fn require(holds: bool, problem: impl std::fmt::Display) -> Result<(), String> {
    if holds { Ok(()) } else { Err(problem.to_string()) }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn only_has(value: &Value, fields: &[&str]) -> Result<(), String> {
    let unknown =
        value.as_object().ok_or("not an object")?.keys().find(|field| !fields.contains(&field.as_str()));
    require(unknown.is_none(), format_args!("unknown field {unknown:?} in {value}"))
}

fn is_plain_name(name: &Value) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    name.as_str().is_some_and(|name| (1..=64).contains(&name.len()) && name.bytes().all(is_plain))
}

fn is_json_object(text: &Value) -> bool {
    serde_json::from_str::<Value>(text.as_str().unwrap_or_default()).is_ok_and(|value| value.is_object())
}

/// The rules that every vendor has for a tool's name and parameters.
fn check_tool(name: &Value, schema: &Value) -> Result<(), String> {
    let properties = schema["properties"].as_object().ok_or("no properties")?;
    let is_typed = |property: &Value| property["type"] != "array" || property["items"].is_object();
    let is_declared = |name: &Value| properties.contains_key(name.as_str().unwrap());
    let is_valid = schema["type"] == "object"
        && properties.values().all(is_typed)
        && list(&schema["required"]).iter().all(is_declared);
    require(is_plain_name(name) && is_valid, format_args!("bad tool {name}: {schema}"))
}
