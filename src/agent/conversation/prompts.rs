//! The way that every prompt takes to a model: past the hooks, and then with its selection and mentions added.

use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::Conversation;
use crate::api::text::one_line;
use crate::api::{Content, Level, Outcome, Prompt};
use crate::config::HookEvent;
use crate::context;
use crate::tools::ToolContext;

pub enum PromptRefusal {
    /// A hook has blocked the prompt. The text is for the user.
    Blocked(String),
    Cancelled,
}

pub struct AdmittedPrompt {
    pub content: Vec<Content>,
    /// What the hooks have added for the model.
    pub notes: String,
    /// The line that tells the user what went with the prompt.
    pub attached: Option<String>,
}

impl AdmittedPrompt {
    pub fn text(&self) -> String {
        let texts: Vec<&str> = self.content.iter().filter_map(Content::text).collect();
        texts.join("\n") + &self.notes
    }
}

/// Takes a prompt past the hooks, and adds its selection and mentions.
/// `typed` is what the user wrote, which `prompt` may expand. Mentions count only in `written`, which
/// leaves out what a custom command has put in from files and programs.
pub async fn admit_prompt(
    conversation: &Conversation,
    prompt: &Prompt,
    typed: &str,
    written: &str,
    context: &ToolContext,
) -> Result<AdmittedPrompt, PromptRefusal> {
    let notes = submit_to_hooks(conversation, &prompt.text, typed, &context.cancel).await?;
    conversation.classifier.note_prompt(typed);
    let screen = conversation.gate.screen();
    let secrets = conversation.models.secrets();
    let rendering =
        context::render(prompt, written, &conversation.workspace, &screen, &context.seen, &secrets);
    // An editor may be slow to give the files that the prompt names.
    let Some(rendered) = context.cancel.run_until_cancelled(rendering).await else {
        return Ok(AdmittedPrompt {
            content: vec![Content::Text(prompt.text.clone())],
            notes,
            attached: None,
        });
    };
    if !rendered.problems.is_empty() {
        conversation.notify(Level::Warning, &format!("Not attached: {}", rendered.problems.join("; "))).await;
    }
    let attached = (!rendered.attached.is_empty())
        .then(|| one_line(&format!("Attached {}", rendered.attached.join(", ")), 600));
    Ok(AdmittedPrompt { content: rendered.content, notes, attached })
}

/// Returns what the `UserPromptSubmit` hooks add for the model.
pub async fn submit_to_hooks(
    conversation: &Conversation,
    prompt: &str,
    typed: &str,
    cancel: &CancellationToken,
) -> Result<String, PromptRefusal> {
    let fields = json!({ "prompt": prompt, "submitted_prompt": typed });
    pass_hooks(conversation, HookEvent::UserPromptSubmit, None, fields, cancel).await
}

/// Returns what the event's hooks add for the model.
pub async fn pass_hooks(
    conversation: &Conversation,
    event: HookEvent,
    subject: Option<&str>,
    fields: Value,
    cancel: &CancellationToken,
) -> Result<String, PromptRefusal> {
    let answer = conversation.hook_unless_cancelled(cancel, event, subject, || fields).await;
    let answer = answer.ok_or(PromptRefusal::Cancelled)?;
    match answer.refusal_of_prompt() {
        Some(reason) => Err(PromptRefusal::Blocked(reason)),
        None => Ok(answer.context_note()),
    }
}

impl From<PromptRefusal> for Outcome {
    fn from(refusal: PromptRefusal) -> Self {
        match refusal {
            PromptRefusal::Blocked(reason) => Self::Failed(reason),
            PromptRefusal::Cancelled => Self::Cancelled,
        }
    }
}
