//! The formats in which models write a call: Qwen's XML and JSON, and MiniMax's XML.

use serde_json::{Map, Value};

use crate::api::{ToolCall, ToolSpec};

/// At most this many bytes of text are held back on the chance that they open a call.
pub const LONGEST_OPENING: usize = 256;
/// At most this many calls are read from one reply. Past that, the rest is text.
pub const MOST_CALLS: usize = 128;

/// The pairs of tags that wrap calls. They are optional around a call in XML.
const WRAPPERS: &[(&str, &str)] =
    &[("<tool_call>", "</tool_call>"), ("<minimax:tool_call>", "</minimax:tool_call>")];
const CLOSE_PARAMETER: &str = "</parameter>";

struct Form {
    function: &'static str,
    close_function: &'static str,
    parameter: &'static str,
}

const FORMS: &[Form] = &[
    Form { function: "<function=", close_function: "</function>", parameter: "<parameter=" },
    Form { function: "<invoke name=", close_function: "</invoke>", parameter: "<parameter name=" },
];

const UNFINISHED: &str = "the call is unfinished. Send it again, whole";
const AMBIGUOUS: &str = "it is unclear where the call's values end, as one seems to hold a tag such as \
                         </parameter>. Send it again without that text in a value";

pub enum Opening {
    Yes,
    /// The text ends too soon to tell.
    Perhaps,
    No,
}

pub struct Found {
    pub made: Vec<ToolCall>,
    /// How many bytes of the text the calls take up.
    pub length: usize,
}

pub fn opening(text: &str) -> Opening {
    let inner = WRAPPERS.iter().find_map(|(open, _)| text.strip_prefix(open)).map(str::trim_start);
    let (text, other_starts) = match inner {
        Some(inner) if text.len() - inner.len() > LONGEST_OPENING => return Opening::No,
        Some(inner) => (inner, ["{", "{"]),
        None => (text, [WRAPPERS[0].0, WRAPPERS[1].0]),
    };
    let mut starts = FORMS.iter().map(|form| form.function).chain(other_starts);
    if starts.clone().any(|start| text.starts_with(start)) {
        Opening::Yes
    } else if starts.any(|start| start.starts_with(text)) {
        Opening::Perhaps
    } else {
        Opening::No
    }
}

/// Parses the calls at the start of `text`, which starts with an opening and runs to the end of the reply. A call
/// that is not to one of `tools` is left out, and the result is `None` if it is unclear where such a call ends.
pub fn parse(text: &str, tools: &[ToolSpec]) -> Option<Found> {
    let mut rest = WRAPPERS.iter().find_map(|(open, _)| text.strip_prefix(open)).unwrap_or(text);
    let mut made = vec![];
    while let Some(call) = json_call(&mut rest).or_else(|| xml_call(&mut rest, tools)) {
        made.push(call);
    }
    rest = WRAPPERS.iter().find_map(|(_, close)| rest.trim_start().strip_prefix(close)).unwrap_or(rest);

    // The XML has no escaping. If more values close than open after it, the call did not end there.
    let opened: usize = FORMS.iter().map(|form| rest.matches(form.parameter).count()).sum();
    let first_open = FORMS.iter().filter_map(|form| rest.find(form.parameter)).min().unwrap_or(rest.len());
    if rest[..first_open].contains(CLOSE_PARAMETER) || rest.matches(CLOSE_PARAMETER).count() > opened {
        for call in &mut made {
            call.fault = Some(AMBIGUOUS.to_owned());
        }
        rest = "";
    }
    let is_clear = made.last().is_some_and(|call| call.fault.is_none());
    made.retain(|call| tools.iter().any(|tool| tool.name == call.name));
    (is_clear || !made.is_empty()).then(|| Found { made, length: text.len() - rest.len() })
}

fn json_call(rest: &mut &str) -> Option<ToolCall> {
    let text = rest.trim_start();
    if !text.starts_with('{') {
        return None;
    }
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    let (name, arguments, fault, after) = match values.next()? {
        Ok(call) => {
            let arguments = match call.get("arguments").or(call.get("parameters")) {
                Some(Value::String(text)) => text.clone(),
                arguments => arguments.map(Value::to_string).unwrap_or_default(),
            };
            (call["name"].as_str()?.to_owned(), arguments, None, &text[values.byte_offset()..])
        }
        Err(error) => {
            let name = text.split_once("\"name\"")?.1.split('"').nth(1)?;
            (
                name.to_owned(),
                String::new(),
                Some(format!("the call is not valid JSON: {error}. Send it again")),
                "",
            )
        }
    };
    *rest = after;
    Some(ToolCall { id: String::new(), name, arguments, fault })
}

fn xml_call(rest: &mut &str, tools: &[ToolSpec]) -> Option<ToolCall> {
    let (form, (name, after)) = FORMS.iter().find_map(|form| Some((form, tag(rest, form.function)?)))?;
    let schema = tools.iter().find(|tool| tool.name == name).map_or(&Value::Null, |tool| &tool.parameters);
    let mut call = ToolCall { name: name.to_owned(), ..ToolCall::default() };
    *rest = match parameters(after, form, schema) {
        Ok((arguments, after)) => {
            call.arguments = Value::from(arguments).to_string();
            after
        }
        Err(fault) => {
            call.fault = Some(fault.to_owned());
            ""
        }
    };
    Some(call)
}

fn parameters<'a>(
    mut text: &'a str,
    form: &Form,
    schema: &Value,
) -> Result<(Map<String, Value>, &'a str), &'static str> {
    let mut arguments = Map::new();
    while let Some((name, after)) = tag(text, form.parameter) {
        let (value, after) = after.split_once(CLOSE_PARAMETER).ok_or(UNFINISHED)?;
        let value = typed(without_framing(value), &schema["properties"][name]);
        let holds_tag = value.as_str().is_some_and(|value| value.contains(form.parameter));
        if holds_tag || arguments.insert(name.to_owned(), value).is_some() {
            return Err(AMBIGUOUS);
        }
        text = after;
    }
    let fault = if text.contains(CLOSE_PARAMETER) { AMBIGUOUS } else { UNFINISHED };
    Ok((arguments, text.trim_start().strip_prefix(form.close_function).ok_or(fault)?))
}

/// Returns the name in a tag that starts with `open`, and the text after the tag.
fn tag<'a>(text: &'a str, open: &str) -> Option<(&'a str, &'a str)> {
    let (name, after) = text.trim_start().strip_prefix(open)?.split_once('>')?;
    Some((name.trim().trim_matches(['"', '\'']), after))
}

/// Removes one line break from each end, because those belong to the tags. Indentation belongs to the value.
fn without_framing(value: &str) -> &str {
    match value.strip_prefix("\r\n") {
        Some(value) => value.strip_suffix("\r\n").unwrap_or(value),
        None => {
            let value = value.strip_prefix('\n').unwrap_or(value);
            value.strip_suffix('\n').unwrap_or(value)
        }
    }
}

/// Converts a value to the type that its schema asks for. Text stays text wherever the schema allows it, so a file
/// that holds `5` or `{}` is written as it is.
fn typed(text: &str, schema: &Value) -> Value {
    let kinds = &schema["type"];
    let is_text = schema.is_null()
        || kinds == "string"
        || kinds.as_array().is_some_and(|kinds| kinds.contains(&"string".into()));
    if is_text {
        return text.into();
    }
    // Chat templates are written in Jinja, so models have learnt Python's words.
    let json = match text.trim() {
        "True" => "true",
        "False" => "false",
        "None" => "null",
        other => other,
    };
    serde_json::from_str(json).unwrap_or_else(|_| text.into())
}
