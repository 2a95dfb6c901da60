//! This module turns a host's control requests into engine commands, and builds the replies to them.

use serde_json::{Map, Value, json};

use super::Transcript;
use super::transcript::usage;
use crate::agent::{CommandCatalog, FrontEndKind};
use crate::api::text::one_line;
use crate::api::{Command, CommandError, Response};

pub struct Control {
    pub id: Value,
    pub request: Value,
}

impl Control {
    pub fn subtype(&self) -> &str {
        self.request["subtype"].as_str().unwrap_or_default()
    }

    /// Returns the command for this request. Even a question goes through the engine, so that its answer follows
    /// from all that came before it.
    pub fn command(&self) -> Result<Command, String> {
        let request = &self.request;
        let subtype = self.subtype();
        let text = |key: &str| {
            request[key]
                .as_str()
                .filter(|text| !text.trim().is_empty())
                .ok_or(format!("{subtype} takes `{key}`"))
        };
        Ok(match subtype {
            "initialize" => Command::Configure(self.settings()?),
            "interrupt" => Command::Cancel(None),
            "continue_last_turn" => Command::Continue,
            "set_model" => Command::SetModel(Some(text("model")?.to_owned())),
            "set_permission_mode" => Command::SetMode(Some(text("mode")?.parse()?)),
            "set_effort" => {
                Command::Configure(Map::from_iter([("effort".to_owned(), text("effort")?.into())]))
            }
            "supported_commands"
            | "mcp_server_status"
            | "get_context_usage"
            | "get_usage_info"
            | "get_available_models" => Command::ReportStatus,
            other => return Err(format!("There is no control request `{}`", one_line(other, 60))),
        })
    }

    fn settings(&self) -> Result<Map<String, Value>, String> {
        let request = &self.request;
        // To go on without the host's hooks could let through what they are there to stop.
        if ![Value::Null, json!([]), json!({})].contains(&request["hooks"]) {
            return Err(
                "Hooks that call the host back are not supported. Put them in the settings".to_owned()
            );
        }
        let table = |key: &str| request[key].as_object().cloned().unwrap_or_default();
        let hosted = table("sdkMcpServers").into_iter().map(|(name, _)| (name, json!({ "type": "sdk" })));
        let servers: Value = table("mcpServers").into_iter().chain(hosted).collect();
        let keys = [
            ("mcpServers", &servers),
            ("agents.defined", &request["agents"]),
            ("effort", &request["effort"]),
        ];
        Ok(keys.into_iter().map(|(key, value)| (key.to_owned(), value.clone())).collect())
    }

    pub async fn reply(
        self,
        result: Result<Response, CommandError>,
        transcript: &Transcript,
        catalog: &CommandCatalog,
    ) -> Value {
        let spending = &transcript.spending;
        let status = transcript.status.as_ref();
        let mut body = match (self.subtype(), result.map_err(|error| error.to_string())) {
            ("continue_last_turn", result) => json!({ "accepted": result.is_ok(), "reason": result.err() }),
            (_, Err(problem)) => return self.refusal(&problem),
            ("initialize", _) => json!({
                "session_id": transcript.session,
                "effort_status": self.request["effort"].is_string().then(|| json!({ "applied": true })),
                "capabilities": {
                    "can_handle_can_use_tool": true, "can_handle_hook_callback": false, "can_handle_mcp_message": true,
                    "can_set_permission_mode": true, "can_set_model": true, "can_set_effort": true,
                },
            }),
            ("set_model", _) => json!({ "model": transcript.model() }),
            ("set_permission_mode", _) => {
                json!({ "status": "updated", "mode": status.map(|status| status.mode.to_string()) })
            }
            ("set_effort", _) => json!({ "effort": self.request["effort"], "applied": true }),
            ("supported_commands", _) => {
                let commands = catalog.commands(FrontEndKind::Headless { has_person: false }).await;
                let names: Vec<_> = commands.into_iter().map(|command| command.name).collect();
                json!({ "commands": names })
            }
            ("mcp_server_status", _) => {
                let states: Value =
                    catalog.servers().into_iter().map(|(name, state)| (name, json!(state))).collect();
                json!({ "status": states })
            }
            ("get_context_usage", _) => {
                json!({
                    "modelName": transcript.model(),
                    "totalTokens": spending.in_window,
                    "contextWindowSize": spending.window,
                })
            }
            ("get_usage_info", _) => json!({ "usage": usage(spending.usage), "cost": spending.cost }),
            ("get_available_models", _) => {
                let names = status.iter().flat_map(|status| &status.models);
                json!({ "models": names.map(|name| json!({ "id": name, "label": name })).collect::<Vec<_>>() })
            }
            _ => json!({}),
        };
        body["subtype"] = self.subtype().into();
        json!({ "type": "control_response", "response": { "subtype": "success", "request_id": self.id, "response": body } })
    }

    pub fn refusal(&self, problem: &str) -> Value {
        json!({ "type": "control_response", "response": { "subtype": "error", "request_id": self.id, "error": problem } })
    }
}
