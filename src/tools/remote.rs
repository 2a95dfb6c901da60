//! This module calls the tools that other programs provide, and has the `read_mcp_resource` tool.

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Invocation, Tool, ToolContext, ToolError, ToolOutput, parse, schema_of};
use crate::api::{Action, Effect, Service, ToolSpec};
use crate::mcp::{Answer, Offer, RemoteTool};

struct Call {
    tool: Arc<RemoteTool>,
    arguments: Value,
}

pub struct ReadResource;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    server_name: String,
    uri: Option<String>,
}

struct Reading {
    offer: Arc<Offer>,
    uri: Option<String>,
}

pub fn invocation(tool: Arc<RemoteTool>, arguments: Value) -> Box<dyn Invocation> {
    Box::new(Call { tool, arguments })
}

#[async_trait]
impl Invocation for Call {
    fn action(&self) -> Action {
        let tool = &self.tool;
        let server = &self.tool.server;
        let service = Service {
            rule_names: tool.rule_names(),
            detail: format!("{:#}", self.arguments),
            asks: !server.is_trusted,
            writes: !tool.claims_read_only,
            ..Service::default()
        };
        let place = if server.is_mcp() { format!(" on {}", server.name) } else { String::new() };
        Action::new(format!("Call {}{place}", tool.own_name), Effect::Service(service))
    }

    async fn execute(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let answer = context
            .cancel
            .run_until_cancelled(self.tool.call(self.arguments, context.questions.as_ref()))
            .await;
        let answer = answer.unwrap_or_else(|| Err("the user cancelled it".to_owned()));
        output_of(
            answer.map_err(|cause| {
                format!("The call failed: {cause}.\nIt may or may not have had its effect.")
            }),
        )
    }
}

#[async_trait]
impl Tool for ReadResource {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "read_mcp_resource",
            description: "Read a resource of an MCP server, or with no uri list its resources.",
            parameters: schema_of::<Arguments>(),
        }
    }

    fn is_read_only(&self) -> bool {
        true
    }

    fn is_deferred(&self) -> bool {
        true
    }

    fn is_available(&self, context: &ToolContext) -> bool {
        context.external.servers().iter().any(|server| server.is_mcp())
    }

    async fn prepare(
        &self,
        arguments: Value,
        context: &ToolContext,
    ) -> Result<Box<dyn Invocation>, ToolError> {
        let Arguments { server_name, uri } = parse(arguments)?;
        let unready = context.hub.settle(|server| server.name == server_name).await.pop();
        let offer = context
            .hub
            .offers()
            .into_iter()
            .find(|offer| offer.server.name == server_name && offer.has_resources);
        let Some(offer) = offer else {
            let problem =
                unready.unwrap_or_else(|| format!("There is no MCP server `{server_name}` with resources"));
            return Err(ToolError(problem + "."));
        };
        Ok(Box::new(Reading { offer, uri: uri.filter(|uri| !uri.is_empty()) }))
    }
}

#[async_trait]
impl Invocation for Reading {
    fn action(&self) -> Action {
        let server = &self.offer.server;
        let service = Service {
            rule_names: crate::mcp::server_rule_names(server),
            subject: Some(server.name.clone()),
            detail: self.uri.clone().unwrap_or_default(),
            asks: !server.is_trusted && self.uri.is_some(),
            ..Service::default()
        };
        let what = self.uri.as_deref().unwrap_or("the list of resources");
        Action::new(format!("Read {what} on {}", server.name), Effect::Service(service))
    }

    async fn execute(self: Box<Self>, _: &ToolContext) -> Result<ToolOutput, ToolError> {
        let answer = match &self.uri {
            Some(uri) => self.offer.read_resource(uri).await,
            None => self.offer.list_resources().await.map(|text| Answer { text, ..Answer::default() }),
        };
        output_of(answer.map_err(|cause| format!("It could not be read: {cause}.")))
    }
}

fn output_of(answer: Result<Answer, String>) -> Result<ToolOutput, ToolError> {
    match answer {
        Ok(Answer { text, images, is_error: false }) => {
            Ok(ToolOutput { text, images, notice: None, final_answer: None })
        }
        Ok(Answer { text, .. }) | Err(text) => Err(ToolError(text)),
    }
}
