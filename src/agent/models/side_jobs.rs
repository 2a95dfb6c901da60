//! Short questions to the fast model, outside the conversation.

use std::sync::Arc;

use async_trait::async_trait;
use futures::TryStreamExt;

use super::Models;
use super::usage::UsageMeter;
use crate::api::{Content, Message, StopReason};
use crate::config::Model;
use crate::providers::{Delta, ProviderError, Request, SideJob, SideJobRunner};

pub struct SideJobs {
    pub models: Arc<Models>,
    pub meter: Arc<UsageMeter>,
}

pub struct SideReply {
    pub text: String,
    pub stop: StopReason,
}

#[async_trait]
impl SideJobRunner for SideJobs {
    async fn run_side_job(&self, job: SideJob<'_>) -> Result<String, String> {
        let late = |_| format!("no answer within {} s", job.time.as_secs());
        let asked = self.ask(self.models.for_side_job(job.model)?, &job);
        let reply = tokio::time::timeout(job.time, asked).await.map_err(late)?;
        reply.map(|reply| reply.text).map_err(|error| error.to_string())
    }
}

impl SideJobs {
    /// Sends the job to `model`. It ignores the job's time limit, so only the model's own applies.
    pub async fn ask(&self, model: Model, job: &SideJob<'_>) -> Result<SideReply, ProviderError> {
        let model = Model { window: self.models.usable_window(&model), ..model }.for_side_job(job.max_tokens);
        let messages = [Message::User(vec![Content::Text(job.prompt.to_owned())])];
        let connection = self.models.connect_to(model).await?;
        let mut reply = connection
            .provider
            .stream(Request { system: job.system, tools: &[], messages: &messages })
            .await?;
        let mut answer = String::new();
        let mut request_usage = self.meter.track(&connection, UsageMeter::add_side_job);
        let mut stop = None;
        while let Some(delta) = reply.try_next().await? {
            match delta {
                Delta::Text(more) => answer.push_str(&more),
                Delta::Part(part) => answer.push_str(part.text().unwrap_or_default()),
                Delta::TextWasReasoning => answer.clear(),
                Delta::Usage(counted) => request_usage.usage = Some(counted),
                Delta::Cost(cost) => request_usage.reported_cost = Some(cost),
                Delta::Stop(StopReason::Length) if answer.trim().is_empty() => {
                    let advice =
                        "The model spent its tokens on reasoning. Set fastModel to one that does not reason.";
                    return Err(ProviderError::Setup(advice.to_owned()));
                }
                Delta::Stop(reason) => stop = Some(reason),
                _ => {}
            }
        }

        Ok(SideReply {
            text: answer,
            stop: stop.ok_or_else(|| ProviderError::BrokenOff("it ended early".to_owned()))?,
        })
    }
}
