//! A scripted conversation in place of a model, for `emend try`.

use std::path::Path;
use std::time::Duration;

use async_trait::async_trait;
use futures::{StreamExt, stream};
use serde::Deserialize;

use super::{Delta, Provider, ProviderError, Reply, Request};
use crate::api::{Content, Message, StopReason, ToolCall};

/// The replay waits this long before each word, so that the text can be seen to stream.
const WORD_TIME: Duration = Duration::from_millis(15);

#[derive(Deserialize)]
pub struct Replay {
    /// The reply that is given when a result is not the one that the next step assumes.
    off_script: String,
    steps: Vec<Step>,
}

#[derive(Deserialize)]
struct Step {
    /// Text that the last tool result must hold for this step to be true.
    #[serde(default)]
    assumes: String,
    text: String,
    tool: Option<String>,
    #[serde(default)]
    arguments: serde_json::Value,
}

impl Replay {
    pub fn load(path: &Path) -> Result<Self, ProviderError> {
        let failed = |error: &dyn std::fmt::Display| {
            ProviderError::Setup(format!("the replay {}: {error}", path.display()))
        };
        toml::from_str(&std::fs::read_to_string(path).map_err(|error| failed(&error))?)
            .map_err(|error| failed(&error.message()))
    }

    /// Returns the step that comes next, if its assumption holds. Every prompt starts the script again.
    fn step(&self, messages: &[Message]) -> Option<&Step> {
        let this_run = messages.iter().rev().take_while(|message| !matches!(message, Message::User(_)));
        let step =
            self.steps.get(this_run.filter(|message| matches!(message, Message::Assistant(_))).count())?;
        let holds = match messages.last() {
            Some(Message::Tool(result)) => result
                .content
                .iter()
                .any(|piece| matches!(piece, Content::Text(text) if text.contains(&step.assumes))),
            _ => true,
        };
        holds.then_some(step)
    }
}

#[async_trait]
impl Provider for Replay {
    async fn stream(&self, request: Request<'_>) -> Result<Reply, ProviderError> {
        let step = self.step(request.messages);
        let text = step.map_or(&self.off_script, |step| &step.text);
        let call = step.and_then(|step| {
            Some(ToolCall {
                id: String::new(),
                name: step.tool.clone()?,
                arguments: step.arguments.to_string(),
                fault: None,
            })
        });
        let words = text.split_inclusive(' ').map(|word| Delta::Text(word.to_owned()));
        let deltas: Vec<Delta> =
            words.chain(call.map(Delta::from)).chain([Delta::Stop(StopReason::Complete)]).collect();
        let paced = stream::iter(deltas).then(async |delta| {
            tokio::time::sleep(WORD_TIME).await;
            Ok(delta)
        });
        Ok(paced.boxed())
    }
}
