//! What hooks said, and what that adds up to.

use serde_json::Value;

use crate::api::text::{one_line, shorten};
use crate::config::HookEvent;

const MAX_TEXT_CHARS: usize = 10_000;
/// Where a command's plain output is meant for the model.
const CONTEXT_EVENTS: &[HookEvent] =
    &[HookEvent::SessionStart, HookEvent::UserPromptSubmit, HookEvent::UserPromptExpansion];

pub enum Reply {
    Json(Value),
    Text(String),
    Silence,
    /// With the reason.
    Block(String),
    /// With a phrase such as "timed out".
    Failed(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Permission {
    Allow,
    /// With the reason.
    Ask(String),
}

#[derive(Debug, Default)]
pub struct Answer {
    /// Set if any hook said no, whatever the others said.
    pub block: Option<String>,
    pub permission: Option<Permission>,
    /// Arguments to use in place of the call's own.
    pub input: Option<Value>,
    /// For the model.
    pub context: Vec<String>,
    /// Why the run must end.
    pub halt: Option<String>,
    /// For the user.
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
        // A hook's yes is for the input that it saw or wrote, and not for another's.
        let is_changed = self.input != before;
        let is_allowed =
            allowed.iter().any(|own| if own.is_some() { *own == self.input } else { !is_changed });
        let earlier = self.permission.take().filter(|earlier| *earlier != Permission::Allow || !is_changed);
        self.permission = earlier.or(is_allowed.then_some(Permission::Allow));
    }

    /// If the hook allows the call, returns the input that it wrote.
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
        self.context
            .extend([&specific["additionalContext"], &json["additionalContext"]].into_iter().find_map(text));
        self.messages.extend(text(&json["systemMessage"]).filter(|_| json["suppressOutput"] != true));
        let input = [&specific["updatedInput"], &request["updatedInput"]]
            .into_iter()
            .find(|input| input.is_object())
            .cloned();
        self.input = input.clone().or(self.input.take());
        words[..2].contains(&"allow".to_owned()).then_some(input)
    }

    fn refuse(&mut self, label: &str, reason: Option<&str>) {
        let reason = reason.map(str::trim).filter(|reason| !reason.is_empty());
        let reason = reason.map_or_else(
            || format!("the hook {label} gave no reason"),
            |reason| shorten(reason, MAX_TEXT_CHARS),
        );
        self.block = Some(self.block.take().map_or(reason.clone(), |earlier| format!("{earlier}\n{reason}")));
    }

    /// A line for the user, if the hooks do not let a prompt through.
    pub fn refusal_of_prompt(&self) -> Option<String> {
        let reason = self.block.as_ref().or(self.halt.as_ref())?;
        Some(format!("A hook refused the prompt: {}", one_line(reason, 300)))
    }

    /// The added context, to follow a prompt or a result. Empty if there is none.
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
