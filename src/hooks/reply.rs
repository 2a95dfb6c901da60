//! The replies of single hooks, and the answer that they add up to.

use serde_json::Value;

use crate::api::text::{one_line, shorten};
use crate::config::HookEvent;

const MAX_TEXT_CHARS: usize = 10_000;
/// The events for which a command's plain output is meant for the model.
const CONTEXT_EVENTS: &[HookEvent] =
    &[HookEvent::SessionStart, HookEvent::UserPromptSubmit, HookEvent::UserPromptExpansion];

pub enum Reply {
    Json(Value),
    Text(String),
    Silence,
    /// The hook refuses, and the string gives its reason.
    Block(String),
    /// The hook failed, and the string is a phrase such as "timed out".
    Failed(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Permission {
    Allow,
    /// The hook wants the user to be asked, and the string gives its reason.
    Ask(String),
}

#[derive(Debug, Default)]
pub struct Answer {
    /// The reasons of the hooks that refused. One refusal sets this, whatever the other hooks said.
    pub block: Option<String>,
    pub permission: Option<Permission>,
    /// Arguments to use in place of the call's own.
    pub input: Option<Value>,
    /// Text that the hooks add to the model's context.
    pub context: Vec<String>,
    /// The reason why a hook wants the run to end.
    pub halt: Option<String>,
    /// Messages that the hooks want the user to see.
    pub messages: Vec<String>,
    pub failures: Vec<String>,
}

impl Answer {
    /// Adds the replies of hooks that all saw the same input, each with its label.
    pub(super) fn add(&mut self, event: HookEvent, replies: impl Iterator<Item = (String, Reply)>) {
        let mut allowed: Vec<Option<Value>> = Vec::new();
        let before = self.input.clone();
        for (label, reply) in replies {
            match reply {
                Reply::Json(json) => allowed.extend(self.read(&label, &json)),
                Reply::Text(text) if CONTEXT_EVENTS.contains(&event) => {
                    self.context.push(shorten(&text, MAX_TEXT_CHARS))
                }
                Reply::Text(_) | Reply::Silence => {}
                Reply::Block(reason) => self.refuse(&label, Some(&*reason)),
                Reply::Failed(cause) => self.failures.push(format!("The {event} hook {label} {cause}")),
            }
        }
        // A hook's approval holds for the input that it saw or wrote, and not for one that another hook wrote.
        let is_changed = self.input != before;
        let is_allowed =
            allowed.iter().any(|own| if own.is_some() { *own == self.input } else { !is_changed });
        if is_changed && self.permission == Some(Permission::Allow) {
            self.permission = None;
        }
        if is_allowed && self.permission.is_none() {
            self.permission = Some(Permission::Allow);
        }
    }

    /// Merges one hook's JSON into the answer. If the hook allows the call, this returns `Some` with the
    /// input that the hook wrote, if it wrote one.
    fn read(&mut self, label: &str, json: &Value) -> Option<Option<Value>> {
        let specific = &json["hookSpecificOutput"];
        let request = &json["hookSpecificOutput"]["decision"];
        let word = |value: &Value| value.as_str().unwrap_or_default().to_lowercase();
        let reason = [&specific["permissionDecisionReason"], &request["message"], &json["reason"]]
            .into_iter()
            .find_map(text);
        let words =
            [word(&specific["permissionDecision"]), word(&request["behavior"]), word(&json["decision"])];
        if words.iter().any(|word| word == "deny" || word == "block") {
            self.refuse(label, reason.as_deref());
        } else if words.iter().any(|word| word == "ask") {
            self.permission = Some(Permission::Ask(
                reason.clone().unwrap_or_else(|| format!("The hook {label} asks about this")),
            ));
        }
        if json["continue"] == false || request["interrupt"] == true {
            self.halt = text(&json["stopReason"])
                .or(reason)
                .or_else(|| Some(format!("the hook {label} gave no reason")));
        }
        if let Some(context) =
            text(&specific["additionalContext"]).or_else(|| text(&json["additionalContext"]))
        {
            self.context.push(context);
        }
        if json["suppressOutput"] != true
            && let Some(message) = text(&json["systemMessage"])
        {
            self.messages.push(message);
        }
        let input = [&specific["updatedInput"], &request["updatedInput"]]
            .into_iter()
            .find(|input| input.is_object())
            .cloned();
        if input.is_some() {
            self.input = input.clone();
        }
        words[..2].contains(&"allow".to_owned()).then_some(input)
    }

    fn refuse(&mut self, label: &str, reason: Option<&str>) {
        let reason = reason.map(str::trim).filter(|reason| !reason.is_empty());
        let reason = reason.map_or_else(
            || format!("the hook {label} gave no reason"),
            |reason| shorten(reason, MAX_TEXT_CHARS),
        );
        self.block = match self.block.take() {
            Some(earlier) => Some(format!("{earlier}\n{reason}")),
            None => Some(reason),
        };
    }

    /// Returns a line for the user if the hooks do not let a prompt through.
    pub fn refusal_of_prompt(&self) -> Option<String> {
        let reason = self.block.as_ref().or(self.halt.as_ref())?;
        Some(format!("A hook refused the prompt: {}", one_line(reason, 300)))
    }

    /// Returns the added context as text to follow a prompt or a result. The text is empty if no hook added any.
    pub fn context_note(&self) -> String {
        self.context
            .iter()
            .map(|text| format!("\n\n<hook_context>\n{}\n</hook_context>", text.trim()))
            .collect()
    }
}

fn text(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.trim().is_empty()).map(|text| shorten(text, MAX_TEXT_CHARS))
}
