//! The tools, prompts and resources that a server offers, and the requests that use them.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::Asker;
use super::content::Answer;
use super::link::Link;
use super::names::{plain, safe_name, server_rule_names, whole_name};
use crate::api::text::one_line;
use crate::config::ToolServer;

pub struct Offer {
    pub server: Arc<ToolServer>,
    pub tools: Vec<Arc<RemoteTool>>,
    pub prompts: Vec<RemotePrompt>,
    pub instructions: Option<String>,
    pub has_resources: bool,
    link: Link,
}

pub struct RemoteTool {
    /// The name by which the model knows the tool.
    pub name: String,
    /// The name by which its server knows the tool.
    pub own_name: String,
    pub description: String,
    pub parameters: Value,
    /// Whether the server says that the tool only reads. This is only a claim, so it never replaces an approval.
    pub claims_read_only: bool,
    pub server: Arc<ToolServer>,
    link: Link,
}

pub struct RemotePrompt {
    pub name: String,
    pub description: String,
    /// Each argument's name, and whether it is required.
    arguments: Vec<(String, bool)>,
}

pub(super) fn items(list: &Value) -> impl Iterator<Item = &Value> + Clone {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

impl Offer {
    /// Builds an offer from lists of tools and prompts that are in MCP's shape.
    pub fn new(server: &Arc<ToolServer>, link: Link, tools: &[Value], prompts: &[Value]) -> Self {
        let tool = |listed: &Value| {
            let own_name =
                listed["name"].as_str().filter(|name| !name.is_empty() && server.offers(name))?.to_owned();
            Some(Arc::new(RemoteTool {
                name: safe_name(&whole_name(server, &own_name)),
                description: text(&listed["description"]),
                parameters: listed["inputSchema"].clone(),
                claims_read_only: listed["annotations"]["readOnlyHint"] == true,
                server: server.clone(),
                link: link.clone(),
                own_name,
            }))
        };
        let prompt = |listed: &Value| RemotePrompt {
            name: text(&listed["name"]),
            description: one_line(&text(&listed["description"]), 100),
            arguments: items(&listed["arguments"])
                .map(|one| (text(&one["name"]), one["required"] == true))
                .collect(),
        };
        let tools = tools.iter().filter_map(tool).collect();
        let prompts = prompts.iter().map(prompt).collect();
        Self { server: server.clone(), tools, prompts, instructions: None, has_resources: false, link }
    }

    /// Returns a line for each resource and each resource template.
    pub async fn list_resources(&self) -> Result<String, String> {
        let resources = self.link.list(&self.server, "resources/list", "resources").await?;
        let templates = self.link.list(&self.server, "resources/templates/list", "resourceTemplates").await;
        let line = |one: &Value| {
            let about = one_line(&text(one.get("description").unwrap_or(&one["name"])), 200);
            format!("{}: {about}\n", text(one.get("uri").unwrap_or(&one["uriTemplate"])))
        };
        Ok(resources.iter().chain(&templates.unwrap_or_default()).map(line).collect())
    }

    pub async fn read_resource(&self, uri: &str) -> Result<Answer, String> {
        let result = self.link.request(&self.server, "resources/read", json!({ "uri": uri }), None).await?;
        Ok(Answer::of(items(&result["contents"])))
    }

    /// Fetches a prompt from the server. `typed` is the text that followed the prompt's name.
    pub async fn get_prompt(&self, prompt: &RemotePrompt, typed: &str) -> Result<Answer, String> {
        let params = json!({ "name": prompt.name, "arguments": prompt.arguments_in(typed)? });
        let result = self.link.request(&self.server, "prompts/get", params, None).await?;
        let mut answer = Answer::of(items(&result["messages"]).map(|message| &message["content"]));
        if prompt.arguments.is_empty() && !typed.is_empty() {
            answer.text += &format!("\n\n{typed}");
        }
        Ok(answer)
    }
}

impl RemoteTool {
    /// Returns the names besides `name` by which a rule can refer to this tool.
    pub fn rule_names(&self) -> Vec<String> {
        let whole = whole_name(&self.server, &self.own_name);
        [server_rule_names(&self.server), vec![plain(&whole), whole]].concat()
    }

    pub async fn call(&self, arguments: Value, asker: Option<&Asker>) -> Result<Answer, String> {
        let params = json!({ "name": self.own_name, "arguments": arguments });
        Ok(Answer::of_call(&self.link.request(&self.server, "tools/call", params, asker).await?))
    }
}

impl RemotePrompt {
    pub fn hint(&self) -> String {
        let word = |(name, is_required): &(String, bool)| {
            if *is_required { name.clone() } else { format!("[{name}]") }
        };
        self.arguments.iter().map(word).collect::<Vec<_>>().join(" ")
    }

    /// Parses the typed arguments. They are given by name, as `--name=value` or `name=value`, or else in
    /// order. The last argument without a name takes all the words that are left.
    fn arguments_in(&self, typed: &str) -> Result<Map<String, Value>, String> {
        let words =
            shlex::split(typed).unwrap_or_else(|| typed.split_whitespace().map(str::to_owned).collect());
        let mut given = Map::new();
        let mut unnamed = Vec::new();
        for word in &words {
            let pair = word.trim_start_matches("--").split_once('=');
            match pair.filter(|(name, _)| self.arguments.iter().any(|known| known.0 == *name)) {
                Some((name, value)) => {
                    given.insert(name.to_owned(), value.into());
                }
                None => unnamed.push(word.as_str()),
            }
        }
        let open: Vec<_> = self.arguments.iter().filter(|known| !given.contains_key(&known.0)).collect();
        for (at, (name, is_required)) in open.iter().enumerate() {
            match unnamed.get(at) {
                Some(_) if at + 1 == open.len() => {
                    given.insert(name.clone(), unnamed[at..].join(" ").into());
                }
                Some(&word) => {
                    given.insert(name.clone(), word.into());
                }
                None if *is_required => return Err(format!("it takes {}", self.hint())),
                None => {}
            }
        }
        Ok(given)
    }
}
