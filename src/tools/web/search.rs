//! The `web_search` tool searches through the service that the settings name.

use async_trait::async_trait;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{failure, in_time, text_of};
use crate::api::text::one_line;
use crate::api::{Action, Effect, Service, ToolSpec};
use crate::config::SearchService;
use crate::sys::blocking;
use crate::sys::http::{client_for, proxy_for};
use crate::sys::json;
use crate::tools::{Invocation, Tool, ToolContext, ToolError, ToolOutput, parse, schema_of};

const MAX_RESULTS: usize = 10;
/// The usual services put their list of results at one of these JSON pointers.
const LISTS: [&str; 4] = ["/results", "/web/results", "/items", "/organic"];

pub struct WebSearch;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    query: String,
}

struct Search {
    query: String,
    service: SearchService,
}

#[async_trait]
impl Tool for WebSearch {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "web_search",
            description: "Search the web. Returns titles, URLs and excerpts.",
            parameters: schema_of::<Arguments>(),
        }
    }

    fn is_deferred(&self) -> bool {
        true
    }

    fn is_available(&self, context: &ToolContext) -> bool {
        context.external.search.is_some()
    }

    async fn prepare(
        &self,
        arguments: Value,
        context: &ToolContext,
    ) -> Result<Box<dyn Invocation>, ToolError> {
        let Arguments { query } = parse(arguments)?;
        let unset = || {
            ToolError(
                "No search service is set up. The user can name one in the setting `webSearch`.".to_owned(),
            )
        };
        Ok(Box::new(Search { query, service: context.external.search.clone().ok_or_else(unset)? }))
    }
}

#[async_trait]
impl Invocation for Search {
    fn action(&self) -> Action {
        let service = Service { detail: self.query.clone(), asks: true, ..Service::default() };
        Action::new(format!("Search the web for {}", self.query), Effect::Service(service))
    }

    async fn execute(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let SearchService { mut url, headers, is_post } = self.service;
        let query = self.query;
        let address = url.clone();
        let proxy = proxy_for(&url, context.proxy.as_ref());
        let client = blocking::run(move || client_for(&address, proxy.as_ref()))
            .await
            .map_err(|error| ToolError(error.to_string()))?;
        let mut request = if is_post {
            client
                .post(url)
                .header(CONTENT_TYPE, "application/json")
                .body(json!({ "query": query }).to_string())
        } else {
            url.query_pairs_mut().append_pair("q", &query);
            client.get(url)
        };
        for (name, value) in &headers {
            request = request.header(name, value.expose());
        }
        let (status, body) = in_time(async {
            let response = request.header(ACCEPT, "application/json").send().await.map_err(failure)?;
            Ok((response.status(), text_of(response).await?))
        })
        .await?;
        let answer: Value = json::parse(&body).unwrap_or_default();
        let list =
            LISTS.iter().find_map(|place| answer.pointer(place)?.as_array()).filter(|_| status.is_success());
        let list = list.ok_or_else(|| {
            let body = context.secrets.scrub_line(&body);
            ToolError(format!(
                "The search service answered {status} with no list of results. Check `webSearch`.\n{body}"
            ))
        })?;
        let results: Vec<String> = list.iter().take(MAX_RESULTS).map(describe).collect();
        Ok(if results.is_empty() { "No results.".to_owned() } else { results.join("\n\n") }.into())
    }
}

fn describe(result: &Value) -> String {
    let field = |names: &[&str]| {
        one_line(names.iter().find_map(|&name| result[name].as_str()).unwrap_or_default(), 600)
    };
    format!(
        "{}\n{}\n{}",
        field(&["title"]),
        field(&["url", "link"]),
        field(&["content", "description", "snippet"])
    )
}
