//! Short questions to the fast model, outside the conversation.

use std::sync::Arc;

use async_trait::async_trait;
use futures::TryStreamExt;

use super::ledger::Ledger;
use super::models::Models;
use crate::protocol::{Content, Message, StopReason};
use crate::providers::{Consultant, Delta, ProviderError, Request, SideJob};

pub struct Advisers {
    pub models: Arc<Models>,
    pub ledger: Arc<Ledger>,
}

#[async_trait]
impl Consultant for Advisers {
    async fn consult(&self, job: SideJob<'_>) -> Result<String, String> {
        let late = |_| format!("no answer within {} s", job.time.as_secs());
        tokio::time::timeout(job.time, self.ask(&job)).await.map_err(late)?.map_err(|error| error.to_string())
    }
}

impl Advisers {
    async fn ask(&self, job: &SideJob<'_>) -> Result<String, ProviderError> {
        let model =
            self.models.for_side_job(job.model).map_err(ProviderError::Setup)?.for_side_job(job.max_tokens);
        let (prices, messages) = (model.prices, [Message::User(vec![Content::Text(job.prompt.to_owned())])]);
        let provider = self.models.connect_to(model).await?.provider;
        let mut reply =
            provider.stream(Request { system: job.system, tools: &[], messages: &messages }).await?;
        let (mut answer, mut usage) = (String::new(), None);
        while let Some(delta) = reply.try_next().await? {
            match delta {
                Delta::Text(more) => answer.push_str(&more),
                Delta::Part(part) => answer.extend(part.text()),
                Delta::TextWasReasoning => answer.clear(),
                Delta::Usage(counted) => usage = Some(counted),
                Delta::Stop(StopReason::Length) if answer.trim().is_empty() => {
                    let advice =
                        "The model spent its tokens on reasoning. Set fastModel to one that does not reason.";
                    return Err(ProviderError::Setup(advice.to_owned()));
                }
                _ => {}
            }
        }
        usage.into_iter().for_each(|usage| self.ledger.add_aside(usage, prices));
        Ok(answer)
    }
}
