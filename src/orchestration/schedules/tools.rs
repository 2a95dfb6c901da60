//! The tools `cron_create`, `cron_list` and `cron_delete`.

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::job::{Job, now};
use super::{MAX_JOBS, on_disk};
use crate::api::{Action, Effect, Level, Service, ToolSpec};
use crate::orchestration::request::{Request, harmless, tool};
use crate::orchestration::scope::AgentScope;
use crate::sys::blocking;
use crate::tools::{Tool, ToolContext, check_size, schema_of};

const MAX_PROMPT_BYTES: usize = 10_000;

pub fn tools(scope: &AgentScope) -> Vec<Arc<dyn Tool>> {
    vec![tool::<Create>(scope), tool::<List>(scope), tool::<Delete>(scope)]
}

#[derive(Deserialize, JsonSchema)]
struct Create {
    /// Minute, hour, day, month and weekday, in local time.
    cron: String,
    prompt: String,
    /// Default true, for seven days. False fires once.
    recurring: Option<bool>,
    /// Keep it after the editor closes. Default false.
    durable: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
struct List {}

#[derive(Deserialize, JsonSchema)]
struct Delete {
    id: String,
}

#[async_trait]
impl Request for Create {
    fn spec() -> ToolSpec {
        ToolSpec {
            name: "cron_create",
            description: "Schedule a prompt for yourself: a reminder, or something to do again and again.",
            parameters: schema_of::<Create>(),
        }
    }

    fn describe(&self, _: &AgentScope) -> Result<Action, String> {
        check_size("prompt", &self.prompt, MAX_PROMPT_BYTES)?;
        Job::check_expression(&self.cron)?;
        let is_durable = self.durable == Some(true);
        let service = Service { detail: self.prompt.clone(), asks: true, writes: true, ..Service::default() };
        let title = format!("Schedule a {}prompt at {}", if is_durable { "lasting " } else { "" }, self.cron);
        Ok(Action::new(title, Effect::Service(service)))
    }

    async fn carry_out(self, scope: &AgentScope, context: &ToolContext) -> Result<String, String> {
        let conversation = scope.conversation();
        let schedules = &scope.orchestration.schedules;
        let is_durable = self.durable == Some(true);
        if schedules.lines(conversation).await?.len() >= MAX_JOBS {
            return Err(format!("There are {MAX_JOBS} schedules already. Delete one first"));
        }
        let prompt = context.secrets.scrub(&self.prompt);
        let made = blocking::run(move || {
            Job::new(&self.cron, prompt, self.recurring != Some(false), now()).map(|job| (job.summary(), job))
        });
        let (summary, job) = made.await?;
        let id = job.id.clone();
        let line = format!("Scheduled {} {summary}", job.id);
        if is_durable {
            let copy = job.clone();
            on_disk(conversation, |stored| stored.update(|jobs| jobs.push(copy))).await?;
        }
        let is_headless = scope.conversation().is_headless();
        if !(is_durable && is_headless) {
            let home = if is_durable { None } else { Some((conversation.key, conversation.tasks.clone())) };
            schedules.set(job, home, conversation);
        }
        conversation.notify(Level::Info, &format!("{line} (emend.stop {id} ends it)")).await;
        let caveat = match (is_headless, is_durable) {
            (true, false) => {
                "\nThis process ends with its work, and the schedule with it. Only a durable one lasts."
            }
            (true, true) => "\nIt fires while emend is in use in an editor.",
            (false, _) => "",
        };
        Ok(line + caveat)
    }
}

#[async_trait]
impl Request for List {
    const IS_READ_ONLY: bool = true;

    fn spec() -> ToolSpec {
        ToolSpec {
            name: "cron_list",
            description: "List the scheduled prompts.",
            parameters: schema_of::<List>(),
        }
    }

    fn describe(&self, _: &AgentScope) -> Result<Action, String> {
        harmless("List the schedules")
    }

    async fn carry_out(self, scope: &AgentScope, _: &ToolContext) -> Result<String, String> {
        let lines = scope.orchestration.schedules.lines(scope.conversation()).await?;
        Ok(if lines.is_empty() { "Nothing is scheduled.".to_owned() } else { lines.join("\n") })
    }
}

#[async_trait]
impl Request for Delete {
    fn spec() -> ToolSpec {
        ToolSpec {
            name: "cron_delete",
            description: "Delete a scheduled prompt.",
            parameters: schema_of::<Delete>(),
        }
    }

    fn describe(&self, scope: &AgentScope) -> Result<Action, String> {
        // A schedule that is not this conversation's own is stored, and the user may have asked for it long ago.
        let is_own = scope.orchestration.schedules.belongs_to(&self.id, scope.conversation().key);
        let service = Service { writes: true, asks: !is_own, ..Service::default() };
        Ok(Action::new(format!("Delete the schedule {}", self.id), Effect::Service(service)))
    }

    async fn carry_out(self, scope: &AgentScope, _: &ToolContext) -> Result<String, String> {
        if scope.orchestration.schedules.delete(&self.id, scope.conversation()).await? {
            Ok(format!("Deleted {}.", self.id))
        } else {
            Err(format!("There is no schedule `{}`. cron_list shows them", self.id))
        }
    }
}
