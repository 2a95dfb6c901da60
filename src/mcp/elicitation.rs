//! A server can ask the user to fill in a form. This module turns each field into a question, and the answers into
//! values.

use serde_json::{Map, Value, json};
use tokio::sync::{mpsc, oneshot};

use super::offer::items;
use crate::api::text::shorten;
use crate::api::{AnswerOption, MAX_OPTIONS, ModelQuestion};

const MAX_FIELDS: usize = 20;
const MAX_TRIES: usize = 3;
const MAX_MESSAGE_CHARS: usize = 2_000;

/// This takes a question to the user, and the way back for the answer.
pub type Asker = mpsc::Sender<(ModelQuestion, oneshot::Sender<UserAnswer>)>;

pub enum UserAnswer {
    /// The user has chosen the options with these indices, and may have written something.
    Given(Vec<usize>, Option<String>),
    Skipped,
    /// Nobody is there, or the question was withdrawn.
    Absent,
}

struct Field<'a> {
    schema: &'a Value,
    /// The values to choose from, each with its label.
    choices: Vec<(Value, String)>,
}

/// Returns the result for an `elicitation/create` request with these parameters.
pub async fn fill(server: &str, params: &Value, asker: Option<&Asker>) -> Value {
    let [declined, cancelled] = ["decline", "cancel"].map(|action| json!({ "action": action }));
    let schema = &params["requestedSchema"];
    let Some(asker) = asker else { return cancelled };
    let Some(properties) = schema["properties"].as_object().filter(|fields| fields.len() <= MAX_FIELDS)
    else {
        let words =
            format!("{server} has a form that cannot be shown: it must have up to {MAX_FIELDS} fields.");
        return Field::new(&json!({ "enum": ["Decline it"] }))
            .ask(&words, asker)
            .await
            .map_or(cancelled, |_| declined);
    };
    let message = shorten(params["message"].as_str().unwrap_or_default(), MAX_MESSAGE_CHARS);
    if properties.is_empty() {
        return match Field::new(&json!({ "type": "boolean" }))
            .ask(&format!("{server} asks: {message}"), asker)
            .await
        {
            Ok(Some(Value::Bool(true))) => json!({ "action": "accept", "content": {} }),
            Ok(_) => declined,
            Err(Absent) => cancelled,
        };
    }
    let mut content = Map::new();
    for (number, (name, field)) in (1..).zip(properties) {
        let is_required = items(&schema["required"]).any(|required| required == name);
        let title = field["title"].as_str().unwrap_or(name);
        let optional = if is_required { "" } else { ", optional" };
        let mut question =
            format!("{server} asks for {title} ({number} of {}{optional}): {message}", properties.len());
        question.extend(field["description"].as_str().map(|about| format!("\n{about}")));
        for fact in ["minimum", "maximum", "format", "default"].iter().filter(|&fact| !field[fact].is_null())
        {
            question += &format!("\nIts {fact} is {}.", field[fact]);
        }
        match Field::new(field).ask(&question, asker).await {
            Ok(Some(value)) => drop(content.insert(name.clone(), value)),
            Ok(None) if is_required => return declined,
            Ok(None) => {}
            Err(Absent) => return cancelled,
        }
    }
    // Skipping every question is no consent.
    if content.is_empty() { declined } else { json!({ "action": "accept", "content": content }) }
}

struct Absent;

impl<'a> Field<'a> {
    fn new(schema: &'a Value) -> Self {
        let list = if schema["type"] == "array" { &schema["items"] } else { schema };
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let mut choices = Vec::new();
        if schema["type"] == "boolean" {
            choices.extend([(true.into(), "Yes".to_owned()), (false.into(), "No".to_owned())]);
        }
        for (at, value) in items(&list["enum"]).enumerate() {
            choices.push((value.clone(), text(list["enumNames"].get(at).unwrap_or(value))));
        }
        for choice in items(&list["oneOf"]).chain(items(&list["anyOf"])) {
            choices.push((choice["const"].clone(), text(choice.get("title").unwrap_or(&choice["const"]))));
        }
        Self { schema, choices }
    }

    /// Returns `None` if the user skips the field, or gives no valid answer.
    async fn ask(&self, words: &str, asker: &Asker) -> Result<Option<Value>, Absent> {
        let labels = self.choices.iter().map(|(_, label)| label.clone());
        let mut question =
            ModelQuestion { question: words.to_owned(), options: Vec::new(), multi_select: false };
        if self.choices.len() > MAX_OPTIONS {
            question.question += &format!("\nChoose from: {}", labels.collect::<Vec<_>>().join(", "));
        } else {
            question.options =
                labels.map(|label| AnswerOption { label, description: String::new() }).collect();
            question.multi_select = self.schema["type"] == "array";
        }
        let first_words = question.question.clone();
        for tries in 1..=MAX_TRIES {
            let (sender, answer) = oneshot::channel();
            asker.send((question.clone(), sender)).await.map_err(|_| Absent)?;
            match answer.await.unwrap_or(UserAnswer::Absent) {
                UserAnswer::Given(chosen, words) => match self.value_of(&chosen, words.as_deref()) {
                    Ok(value) => return Ok(Some(value)),
                    Err(wanted) => {
                        let warning = if tries + 1 == MAX_TRIES { ", or the field is skipped" } else { "" };
                        question.question = format!("That must be {wanted}{warning}. {first_words}");
                    }
                },
                UserAnswer::Skipped => break,
                UserAnswer::Absent => return Err(Absent),
            }
        }
        Ok(None)
    }

    /// An error says what the answer must be.
    fn value_of(&self, chosen: &[usize], words: Option<&str>) -> Result<Value, &'static str> {
        const A_CHOICE: &str = "one of the choices";
        let named = |word: &str| {
            let is_named = |(value, label): &&(Value, String)| {
                label.eq_ignore_ascii_case(word.trim()) || value == word.trim()
            };
            self.choices.iter().find(is_named).map(|(value, _)| value.clone()).ok_or(A_CHOICE)
        };
        let mut picked = chosen.iter().filter_map(|&at| Some(self.choices.get(at)?.0.clone()));
        let text = words.unwrap_or_default().trim();
        match self.schema["type"].as_str().unwrap_or_default() {
            "array" => picked.map(Ok).chain(text.split_terminator(',').map(named)).collect(),
            _ if !self.choices.is_empty() => picked.next().map_or_else(|| named(text), Ok),
            "integer" => self.in_range(text.parse::<i64>().map_err(|_| "a whole number")?.into()),
            "number" => self.in_range(text.parse::<serde_json::Number>().map_err(|_| "a number")?.into()),
            _ => Ok(text.into()),
        }
    }

    fn in_range(&self, number: Value) -> Result<Value, &'static str> {
        let bound = |name: &str| self.schema[name].as_f64().or(number.as_f64());
        let is_within = bound("minimum") <= number.as_f64() && number.as_f64() <= bound("maximum");
        if is_within { Ok(number) } else { Err("between its minimum and its maximum") }
    }
}
