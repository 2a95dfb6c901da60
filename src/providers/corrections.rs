//! This module turns a refusal that names a field or a protocol into a change to the request. Only what emend itself
//! has put in a request is changed, so `extraBody` is always sent as written.

use std::collections::HashSet;

use serde_json::Value;

use crate::config::{EFFORTS, Model, Protocol};

/// A smaller number in a refusal is no limit on output, but perhaps a status.
const LEAST_OUTPUT_LIMIT: u64 = 1_024;

/// How to change a field that the server has refused.
#[derive(Clone, Copy)]
enum Remedy {
    Omit,
    /// Use the nearest effort that the refusal lists. If it lists none, a later rule applies.
    NearestEffort,
    /// Use the limit that the refusal gives.
    LowerLimit,
    /// Send the value under this name, if the refusal has that name.
    Rename(&'static str),
}

/// A rule applies if the request has the field, and the refusal has one of the words. The first that does is used.
struct Rule {
    field: &'static str,
    words: &'static [&'static str],
    remedy: Remedy,
}

const fn rule(field: &'static str, words: &'static [&'static str], remedy: Remedy) -> Rule {
    Rule { field, words, remedy }
}

const OUTPUT_LIMIT: &[&str] =
    &["max_tokens", "max_completion_tokens", "max_output_tokens", "maxoutputtokens"];
const REASONING: &[&str] = &["reasoning", "thinking", "effort"];

const RULES: &[Rule] = &[
    rule("/max_tokens", &["max_tokens"], Remedy::Rename("/max_completion_tokens")),
    rule("/max_completion_tokens", &["max_completion_tokens"], Remedy::Rename("/max_tokens")),
    rule("/max_tokens", OUTPUT_LIMIT, Remedy::LowerLimit),
    rule("/max_completion_tokens", OUTPUT_LIMIT, Remedy::LowerLimit),
    rule("/max_output_tokens", OUTPUT_LIMIT, Remedy::LowerLimit),
    rule("/generationConfig/maxOutputTokens", OUTPUT_LIMIT, Remedy::LowerLimit),
    rule("/max_output_tokens", &["max_output_tokens"], Remedy::Omit),
    rule("/stream_options", &["stream_options", "include_usage"], Remedy::Omit),
    rule("/prompt_cache_key", &["prompt_cache_key"], Remedy::Omit),
    rule("/include", &["'include'", "`include`", "encrypted content is not supported"], Remedy::Omit),
    rule("/reasoning/summary", &["summary", "summaries"], Remedy::Omit),
    rule("/thinking/display", &["display"], Remedy::Omit),
    rule(
        "/generationConfig/thinkingConfig/includeThoughts",
        &["include_thoughts", "includethoughts"],
        Remedy::Omit,
    ),
    rule("/reasoning_effort", &["effort", "supported values"], Remedy::NearestEffort),
    rule("/reasoning/effort", &["effort", "supported values"], Remedy::NearestEffort),
    rule("/output_config/effort", &["effort"], Remedy::NearestEffort),
    rule("/output_config", &["output_config", "effort"], Remedy::Omit),
    rule("/chat_template_kwargs", &["chat_template_kwargs"], Remedy::Omit),
    rule("/thinking_budget", &["thinking_budget"], Remedy::Omit),
    rule("/enable_thinking", &["enable_thinking"], Remedy::Omit),
    rule("/thinking", &["thinking"], Remedy::Omit),
    rule("/reasoning_effort", REASONING, Remedy::Omit),
    rule("/reasoning", REASONING, Remedy::Omit),
    rule("/generationConfig/thinkingConfig", &["thinking", "budget"], Remedy::Omit),
];

/// All the changes that one model's requests need.
#[derive(Clone, Default)]
pub struct Corrections {
    pub protocol: Option<Protocol>,
    fields: Vec<FieldChange>,
    /// The digests of the pictures that the server has refused.
    pub refused_pictures: HashSet<u64>,
}

/// A change counts only for the value that was refused. That a model cannot stop reasoning for a side job says
/// nothing against the effort that the user has chosen.
#[derive(Clone, PartialEq)]
struct FieldChange {
    field: &'static str,
    refused: Value,
    /// The field and the value to send in its place.
    replacement: Option<(&'static str, Value)>,
}

impl Corrections {
    pub fn apply(&self, body: &mut Value) {
        for FieldChange { field, refused, replacement } in &self.fields {
            if body.pointer(field) == Some(refused) {
                if let Some((field, value)) = replacement {
                    set(body, field, Some(value.clone()));
                }
                if replacement.as_ref().is_none_or(|(other, _)| other != field) {
                    set(body, field, None);
                }
            }
        }
    }

    /// Adds the change that the refusal of `body` asks for, if it asks for one. Returns words for the user, which
    /// follow the model's name.
    pub fn learn(&mut self, model: &Model, body: &Value, refusal: &str) -> Option<String> {
        let refusal = refusal.to_lowercase();
        let names_responses = ["/responses", "responses api"].iter().any(|words| refusal.contains(words));
        if model.protocol == Protocol::ChatCompletions && names_responses {
            self.protocol = Some(Protocol::Responses);
            return Some(format!(
                "needs the Responses protocol, which is used from now on. Set {}.protocol to \"responses\" to start with it",
                model.table
            ));
        }
        let mut changes = RULES.iter().filter_map(|rule| rule.change_for(body, &refusal));
        let change = changes.find(|change| !self.fields.contains(change))?;
        let name = |field: &str| field[1..].replace('/', ".");
        let refused = format!("refuses `{}` = {}", name(change.field), change.refused);
        let words = match &change.replacement {
            Some((field, value)) => format!("{refused}, so it gets `{}` = {value}", name(field)),
            None => format!("{refused}, so that is left out"),
        };
        self.fields.push(change);
        Some(words)
    }

    /// Takes in what another request has learned, and returns whether any of it is new.
    pub fn merge(&mut self, other: Self) -> bool {
        let before = (self.protocol, self.fields.len(), self.refused_pictures.len());
        self.protocol = self.protocol.or(other.protocol);
        for change in other.fields {
            if !self.fields.contains(&change) {
                self.fields.push(change);
            }
        }
        self.refused_pictures.extend(other.refused_pictures);
        before != (self.protocol, self.fields.len(), self.refused_pictures.len())
    }
}

impl Rule {
    fn change_for(&self, body: &Value, refusal: &str) -> Option<FieldChange> {
        let refused =
            body.pointer(self.field).filter(|_| self.words.iter().any(|word| refusal.contains(word)))?;
        let replacement = match self.remedy {
            Remedy::Omit => None,
            Remedy::NearestEffort => Some((self.field, nearest_effort(refused.as_str()?, refusal)?.into())),
            Remedy::LowerLimit => Some((self.field, lower_limit(refused.as_u64()?, refusal)?.into())),
            Remedy::Rename(field) if refusal.contains(&field[1..]) => Some((field, refused.clone())),
            Remedy::Rename(_) => return None,
        };
        Some(FieldChange { field: self.field, refused: refused.clone(), replacement })
    }
}

fn nearest_effort(refused: &str, refusal: &str) -> Option<&'static str> {
    let efforts: Vec<&str> = ["none"].iter().chain(EFFORTS).copied().collect();
    let wanted = efforts.iter().position(|effort| *effort == refused)?;
    let words: Vec<&str> =
        refusal.split(|character: char| !character.is_alphanumeric() && character != '_').collect();
    let listed =
        efforts.into_iter().enumerate().filter(|(at, effort)| *at != wanted && words.contains(effort));
    // Of two that are as near, the one with more reasoning is closer to what was asked for than none at all.
    listed.min_by_key(|(at, _)| (at.abs_diff(wanted), *at == 0)).map(|(_, effort)| effort)
}

fn lower_limit(refused: u64, refusal: &str) -> Option<u64> {
    let without_commas = refusal.replace(',', "");
    let numbers = without_commas.split(|character: char| !character.is_ascii_digit());
    let limit = numbers
        .filter_map(|number| number.parse().ok())
        .filter(|number| (LEAST_OUTPUT_LIMIT..refused).contains(number))
        .max()?;
    Some(if refusal.contains("exclusive") { limit - 1 } else { limit })
}

/// Sets or removes the field at a JSON pointer. An object that is left empty goes too.
fn set(body: &mut Value, pointer: &str, value: Option<Value>) {
    let Some((parent, name)) = pointer.rsplit_once('/') else { return };
    let Some(fields) = body.pointer_mut(parent).and_then(Value::as_object_mut) else { return };
    match value {
        Some(value) => fields.insert(name.to_owned(), value),
        None => fields.shift_remove(name),
    };
    if fields.is_empty() && !parent.is_empty() {
        set(body, parent, None);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::providers::testing::model;

    #[test]
    fn a_refusal_changes_the_field_that_it_names_and_no_other() {
        for (mut body, refusal, corrected) in [
            (json!({ "reasoning": { "enabled": false } }), "Reasoning is mandatory", json!({})),
            (json!({ "enable_thinking": false }), "enable_thinking is restricted to True", json!({})),
            (
                json!({ "reasoning": { "effort": "high", "summary": "auto" } }),
                "You must be verified to generate reasoning summaries",
                json!({ "reasoning": { "effort": "high" } }),
            ),
            (
                json!({ "reasoning": { "effort": "max" } }),
                "'max' is not supported. Supported values are: 'none', 'low', 'high'",
                json!({ "reasoning": { "effort": "high" } }),
            ),
            (
                json!({ "max_tokens": 9, "stream_options": {} }),
                "'max_tokens' is not supported. Use 'max_completion_tokens'",
                json!({ "max_completion_tokens": 9, "stream_options": {} }),
            ),
            (
                json!({ "max_tokens": 32000 }),
                "Error 400: max_tokens: 32000 > 8,192, the most for m-20250101",
                json!({ "max_tokens": 8192 }),
            ),
        ] {
            let mut corrections = Corrections::default();
            corrections.learn(&model("responses"), &body, refusal).expect(refusal);
            corrections.apply(&mut body);
            assert_eq!(body, corrected);
        }
        let body = json!({ "max_tokens": 9, "reasoning_effort": "low" });
        assert_eq!(Corrections::default().learn(&model("responses"), &body, "No such model"), None);
    }
}
