//! The `tool_search` tool finds the tools that are not declared. The model calls them through `tool_call`.

use std::cmp::Reverse;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Invocation, Tool, ToolContext, ToolError, ToolOutput, parse, schema_of};
use crate::api::keywords::keywords;
use crate::api::text::{one_line, shorten};
use crate::api::tool_names::{self, TOOL_CALL, TOOL_SEARCH};
use crate::api::{Action, Effect, ToolSpec};
use crate::mcp;

const USUAL_RESULTS: usize = 5;
const MAX_RESULTS: usize = 20;
const MAX_DESCRIPTION_CHARS: usize = 2_000;

pub struct ToolSearch;

#[derive(Deserialize, JsonSchema)]
struct Search {
    /// Names or keywords.
    query: String,
    #[schemars(extend("hidden" = true))]
    max_results: Option<usize>,
}

struct Candidate<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a Value,
}

pub fn call_spec() -> ToolSpec {
    ToolSpec {
        name: TOOL_CALL,
        description: "Call a tool that tool_search has shown.",
        parameters: json!({
            "type": "object",
            "properties": { "name": { "type": "string" }, "arguments": { "type": "object" } },
            "required": ["name", "arguments"],
        }),
    }
}

#[async_trait]
impl Tool for ToolSearch {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: TOOL_SEARCH,
            description: "Get the parameters of more tools. Environment says which there are.",
            parameters: schema_of::<Search>(),
        }
    }

    fn is_read_only(&self) -> bool {
        true
    }

    async fn prepare(&self, arguments: Value, _: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        Ok(Box::new(parse::<Search>(arguments)?))
    }
}

#[async_trait]
impl Invocation for Search {
    fn action(&self) -> Action {
        Action::new(
            format!("Look for tools: {}", one_line(&self.query, 60)),
            Effect::Read { paths: Vec::new() },
        )
    }

    async fn execute(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let declared = context.toolbox.declared(context);
        let mut own = context.toolbox.deferred(context);
        let names: Vec<&str> = self
            .query
            .trim_start_matches("select:")
            .split([',', ' '])
            .filter(|name| !name.is_empty())
            .map(tool_names::meant_by)
            .collect();
        // A model may look for a tool that it has already, and must not be told that there is none.
        own.extend(declared.iter().filter(|spec| names.contains(&spec.name)));
        let is_own = !names.is_empty() && names.iter().all(|name| own.iter().any(|spec| spec.name == *name));
        let unready = if is_own { Vec::new() } else { context.hub.settle(|_| true).await };

        let offers = context.hub.offers();
        let remote = offers.iter().flat_map(|offer| &offer.tools).filter(|tool| {
            !context.toolbox.has(&tool.name) && context.gate.offers(&tool.name, &tool.rule_names())
        });
        let all: Vec<Candidate<'_>> = (own.iter())
            .map(|spec| Candidate {
                name: spec.name,
                description: spec.description,
                parameters: &spec.parameters,
            })
            .chain(remote.map(|tool| Candidate {
                name: &tool.name,
                description: &tool.description,
                parameters: &tool.parameters,
            }))
            .collect();
        let named: Vec<_> = all
            .iter()
            .filter(|tool| names.iter().any(|name| *name == tool.name || mcp::safe_name(name) == tool.name))
            .collect();
        let (ranked, most) =
            if named.is_empty() { (rank(&all, &self.query), USUAL_RESULTS) } else { (named, MAX_RESULTS) };
        let (shown, rest) =
            ranked.split_at(self.max_results.unwrap_or(most).clamp(1, MAX_RESULTS).min(ranked.len()));

        let mut lines: Vec<String> = shown.iter().map(|tool| tool.describe()).collect();
        let (opening, others) = if shown.is_empty() {
            ("Nothing matches. There are", all.iter().collect())
        } else {
            ("Also matching", rest.to_vec())
        };
        let others: Vec<&str> = others.iter().map(|tool| tool.name).collect();
        if !others.is_empty() {
            lines.push(format!("{opening}: {}", shorten(&others.join(", "), 4_000)));
        }
        for offer in &offers {
            let is_shown = offer.tools.iter().any(|tool| shown.iter().any(|one| one.name == tool.name));
            if is_shown && let Some(instructions) = &offer.instructions {
                let text = shorten(instructions, MAX_DESCRIPTION_CHARS);
                lines.push(format!("The server {} says of itself: {text}", offer.server.name));
            }
        }
        Ok([lines, unready].concat().join("\n").into())
    }
}

impl Candidate<'_> {
    fn describe(&self) -> String {
        let description = shorten(self.description, MAX_DESCRIPTION_CHARS);
        json!({ "name": self.name, "description": description, "parameters": self.parameters }).to_string()
    }
}

/// Returns the tools that share a word with the query, best first. A word in the name counts most.
fn rank<'a>(tools: &'a [Candidate<'a>], query: &str) -> Vec<&'a Candidate<'a>> {
    let wanted = keywords(query);
    let shared = |text: &str| keywords(text).intersection(&wanted).count();
    let scored = tools.iter().map(|tool| (3 * shared(tool.name) + shared(tool.description), tool));
    let mut scored: Vec<_> = scored.filter(|&(score, _)| score > 0).collect();
    scored.sort_by_key(|&(score, tool)| (Reverse(score), tool.name.len()));
    scored.into_iter().map(|(_, tool)| tool).collect()
}
