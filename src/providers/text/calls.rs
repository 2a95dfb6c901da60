//! The formats in which models write a call: Qwen's XML and JSON, MiniMax's and GLM's XML, and bare JSON.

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
const GLM_KEY: (&str, &str) = ("<arg_key>", "</arg_key>");
const GLM_VALUE: (&str, &str) = ("<arg_value>", "</arg_value>");
const NAME_FIELD: &str = "\"name\"";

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

#[derive(PartialEq)]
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
        Some(inner) if glm_opening(inner) != Opening::No => return glm_opening(inner),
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

/// GLM writes the tool's name straight after the wrapper, and then its arguments or the wrapper's end.
fn glm_opening(inner: &str) -> Opening {
    let (name, after) = split_name(inner);
    let next_tags = [GLM_KEY.0, WRAPPERS[0].1];
    let rest = after.trim_start();
    if name.is_empty() || inner.len() - rest.len() > LONGEST_OPENING {
        Opening::No
    } else if next_tags.iter().any(|tag| rest.starts_with(tag)) {
        Opening::Yes
    } else if next_tags.iter().any(|tag| tag.starts_with(rest)) {
        Opening::Perhaps
    } else {
        Opening::No
    }
}

fn split_name(text: &str) -> (&str, &str) {
    let is_of_name = |character: char| character.is_ascii_alphanumeric() || "_-.".contains(character);
    text.split_at(text.len() - text.trim_start_matches(is_of_name).len())
}

/// Tells whether a reply that starts like this may be nothing but calls in JSON.
pub fn bare_opening(start: &str) -> Opening {
    let Some(rest) = start.strip_prefix('{').map(str::trim_start) else { return Opening::No };
    if rest.starts_with(NAME_FIELD) {
        Opening::Yes
    } else if NAME_FIELD.starts_with(rest) && start.len() <= LONGEST_OPENING {
        Opening::Perhaps
    } else {
        Opening::No
    }
}

/// Returns the calls, if the whole text is JSON objects that each have a name and arguments, and nothing else.
fn bare_calls(text: &str, tools: &[ToolSpec]) -> Option<Vec<ToolCall>> {
    let mut calls = Vec::new();
    for object in serde_json::Deserializer::from_str(text).into_iter::<Map<String, Value>>().take(MOST_CALLS)
    {
        let object = object.ok().filter(|object| object.len() == 2)?;
        let name = object.get("name")?.as_str()?.to_owned();
        // A name and parameters also describe a tool, which the user may have asked for.
        let parameters = object.get("parameters").filter(|_| tools.iter().any(|tool| tool.name == name));
        let arguments = object.get("arguments").or(parameters).filter(|found| found.is_object())?;
        calls.push(ToolCall { name, arguments: arguments.to_string(), ..ToolCall::default() });
    }
    Some(calls).filter(|calls| !calls.is_empty())
}

/// Parses the calls at the start of `text`, which starts with an opening and runs to the end of the reply. A call
/// need not be to one of `tools`, as the tool may be deferred, and the model must hear if there is no such tool. The
/// result is `None` if there is no call.
pub fn parse(text: &str, tools: &[ToolSpec]) -> Option<Found> {
    if text.trim_start().starts_with('{') {
        return bare_calls(text, tools).map(|made| Found { made, length: text.len() });
    }
    let mut rest = WRAPPERS.iter().find_map(|(open, _)| text.strip_prefix(open)).unwrap_or(text);
    let mut made = Vec::from_iter(glm_call(&mut rest, tools));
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
    (!made.is_empty()).then(|| Found { made, length: text.len() - rest.len() })
}

fn glm_call(rest: &mut &str, tools: &[ToolSpec]) -> Option<ToolCall> {
    let text = Some(rest.trim_start()).filter(|text| glm_opening(text) == Opening::Yes)?;
    let (name, mut text) = split_name(text);
    let mut call = ToolCall { name: name.to_owned(), ..ToolCall::default() };
    let mut arguments = Map::new();
    while let Some((key, after)) = enclosed(text, GLM_KEY) {
        let Some((value, after)) = enclosed(after, GLM_VALUE) else { break };
        let typed = typed(value, &schema_of(name, tools)["properties"][key.trim()]);
        if value.contains(GLM_KEY.0) || arguments.insert(key.trim().to_owned(), typed).is_some() {
            call.fault = Some(AMBIGUOUS.to_owned());
        }
        text = after;
    }
    if !text.trim_start().starts_with(WRAPPERS[0].1) {
        call.fault = Some(if text.contains(GLM_VALUE.1) { AMBIGUOUS } else { UNFINISHED }.to_owned());
    }
    *rest = if call.fault.is_some() { "" } else { text };
    Some(ToolCall { arguments: Value::from(arguments).to_string(), ..call })
}

/// Returns what is between the pair of tags that `text` starts with, and the text after them.
fn enclosed<'a>(text: &'a str, (open, close): (&str, &str)) -> Option<(&'a str, &'a str)> {
    text.trim_start().strip_prefix(open)?.split_once(close)
}

fn schema_of<'a>(name: &str, tools: &'a [ToolSpec]) -> &'a Value {
    tools.iter().find(|tool| tool.name == name).map_or(&Value::Null, |tool| &tool.parameters)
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
    let mut call = ToolCall { name: name.to_owned(), ..ToolCall::default() };
    *rest = match parameters(after, form, schema_of(name, tools)) {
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

/// Whether the text ends with a call in any of these formats, which was therefore not made. One in a block of code
/// counts only if that is all there is, as it may be an example.
pub fn ends_with_call(text: &str, tools: &[ToolSpec]) -> bool {
    let mut text = text.trim();
    if let Some((_, code)) =
        text.strip_prefix("```").and_then(|block| block.strip_suffix("```")?.split_once('\n'))
    {
        text = code.trim();
    }
    let mut closing_tags =
        WRAPPERS.iter().map(|(_, close)| close).chain(FORMS.iter().map(|form| &form.close_function));
    let has_opening = text.match_indices('<').any(|(at, _)| opening(&text[at..]) == Opening::Yes);
    let last_object = &text[text.rfind("\n{").unwrap_or(0)..];
    let is_known = |call: &ToolCall| tools.iter().any(|tool| tool.name == call.name);
    (has_opening && closing_tags.any(|tag| text.ends_with(tag)))
        || bare_calls(last_object, tools).is_some_and(|calls| calls.iter().all(is_known))
}
