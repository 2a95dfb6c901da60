//! The transcript is what goes to stdout: the answer alone, or a message for each reply and result.

use std::collections::HashMap;
use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use uuid::Uuid;

use super::partial::Partial;
use crate::api::text::printable;
use crate::api::{
    Call, CallId, Capabilities, Conclusion, Content, Event, ExecutionMode, Level, Outcome, Part, PartKind,
    Spending, Status, ToolResult, Usage,
};
use crate::sys::{Secrets, stdio};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// The answer
    Text,
    /// All messages, as one array at the end
    Json,
    /// Each message on a line, as it comes
    StreamJson,
}

pub struct Transcript {
    format: Format,
    secrets: Secrets,
    project: PathBuf,
    pub session: String,
    pub status: Option<Status>,
    pub spending: Spending,
    partial: Option<Partial>,
    /// The messages that `Format::Json` prints as one array at the end.
    held: Vec<Value>,
    /// The calls that were asked for and have not ended yet.
    calls: HashMap<CallId, Arc<Call>>,
    exchange: Option<Exchange>,
}

/// What has been recorded since the prompt, for its result message.
struct Exchange {
    started: Instant,
    is_announced: bool,
    is_cut_off: bool,
    asked_at: Option<Instant>,
    model_time: Duration,
    denials: Vec<Value>,
}

impl Transcript {
    pub fn new(format: Format, has_partial_messages: bool, project: PathBuf, secrets: Secrets) -> Self {
        let partial =
            (has_partial_messages && format == Format::StreamJson).then(|| Partial::new(secrets.clone()));
        Self {
            format,
            secrets,
            project,
            session: String::new(),
            status: None,
            spending: Spending::default(),
            partial,
            held: Vec::new(),
            calls: HashMap::new(),
            exchange: None,
        }
    }

    pub async fn write(&mut self, mut message: Value) -> io::Result<()> {
        self.secrets.scrub_json(&mut message);
        match self.format {
            Format::Text => {}
            Format::Json => self.held.push(message),
            Format::StreamJson => stdio::print(&format!("{message}\n")).await?,
        }
        Ok(())
    }

    pub async fn finish(&mut self) -> io::Result<()> {
        if self.format == Format::Json {
            stdio::print(&format!("{}\n", json!(self.held))).await
        } else {
            Ok(())
        }
    }

    /// Reports a problem with input that has no request to answer.
    pub async fn complain(&mut self, problem: &str) -> io::Result<()> {
        stdio::log(&format!("emend: {problem}\n")).await;
        self.emit("system", json!({ "subtype": "error", "data": { "message": problem } })).await
    }

    pub async fn record(&mut self, event: &Event) -> io::Result<()> {
        if self.format == Format::Text {
            return Ok(());
        }
        let (parent, event, is_own) = match event {
            Event::Inside { origin, event, .. } => {
                (origin.as_ref().map(|call| &*call.model_id), &**event, false)
            }
            event => (None, event, true),
        };
        if is_own {
            self.record_timing(event);
            let model = self.model().to_owned();
            let partial_events = match &mut self.partial {
                Some(partial) => partial.translate(event, &model),
                None => Vec::new(),
            };
            for event in partial_events {
                self.emit("stream_event", json!({ "parent_tool_use_id": null, "event": event })).await?;
            }
        }
        match self.translate(event) {
            Some((kind, mut message)) => {
                message["parent_tool_use_id"] = json!(parent);
                self.emit(kind, message).await
            }
            None => Ok(()),
        }
    }

    fn record_timing(&mut self, event: &Event) {
        match (event, &mut self.exchange) {
            (Event::RunStarted, None) => self.exchange = Some(Exchange::new()),
            (Event::AnswerCutOff, Some(exchange)) => exchange.is_cut_off = true,
            (Event::TurnStarted, Some(exchange)) => {
                exchange.is_cut_off = false;
                exchange.asked_at = exchange.asked_at.or(Some(Instant::now()))
            }
            (Event::Replied(..) | Event::RunEnded(_), Some(exchange)) => {
                exchange.model_time +=
                    exchange.asked_at.take().map(|asked| asked.elapsed()).unwrap_or_default()
            }
            _ => {}
        }
    }

    fn translate(&mut self, event: &Event) -> Option<(&'static str, Value)> {
        match event {
            Event::Entered { id, .. } => self.session.clone_from(id),
            Event::Status(status) => self.status = Some(status.clone()),
            Event::Spent(spending) => self.spending = spending.clone(),
            Event::Capabilities(capabilities) => {
                let exchange = self.exchange.as_mut()?;
                if !exchange.is_announced {
                    exchange.is_announced = true;
                    return Some(("system", self.init(capabilities)));
                }
            }
            Event::Replied(parts, used) => return Some(("assistant", self.reply(parts, *used))),
            Event::Resulted(result) => {
                return Some((
                    "user",
                    json!({ "message": { "role": "user", "content": [result_block(result)] } }),
                ));
            }
            Event::CallAsked(call) => {
                self.calls.insert(call.id, call.clone());
            }
            Event::CallStarted { id, execution_mode: Some(mode), .. } => {
                return Some(("system", task_started(self.calls.get(id)?, *mode)));
            }
            Event::CallEnded { id, result, .. } => {
                let call = self.calls.remove(id)?;
                if !result.is_denied {
                    return None;
                }
                let denial = json!({ "tool_name": call.tool, "tool_use_id": call.model_id, "tool_input": call.arguments });
                self.exchange.as_mut()?.denials.push(denial);
            }
            // No warning is sent before `init`, because hosts take the first message to be that.
            Event::Notice(Level::Warning, text) if self.exchange.as_ref()?.is_announced => {
                return Some(("system", json!({ "subtype": "warning", "data": { "message": text } })));
            }
            _ => {}
        }
        None
    }

    pub async fn conclude(
        &mut self,
        Conclusion { outcome, turns, usage: used }: Conclusion,
    ) -> io::Result<()> {
        if let (Format::Text, Outcome::Answered(answer)) = (self.format, &outcome) {
            let answer = if io::stdout().is_terminal() { printable(answer) } else { answer.clone() };
            return stdio::print(&format!("{}\n", self.secrets.scrub(answer.trim_end()))).await;
        }
        let exchange = self.exchange.take().unwrap_or_else(Exchange::new);
        let stop_reason = match outcome {
            Outcome::Declined(_) => Some("refusal"),
            Outcome::Answered(_) if exchange.is_cut_off => Some("max_tokens"),
            Outcome::Answered(_) => Some("end_turn"),
            _ => None,
        };
        let (subtype, kind, text) = match outcome {
            Outcome::Declined(line) => ("error_during_execution", Some("refusal"), line),
            Outcome::Answered(text) | Outcome::Done(text) => ("success", None, text),
            Outcome::TurnLimit(line) => ("error_max_turns", Some("turn_limit"), line),
            Outcome::OverBudget(line) => ("error_during_execution", Some("budget"), line),
            Outcome::Failed(line) => ("error_during_execution", Some("failure"), line),
            Outcome::Cancelled => ("error_during_execution", Some("cancelled"), "Cancelled.".to_owned()),
        };
        let mut result = json!({
            "subtype": subtype, "is_error": kind.is_some(), "num_turns": turns, "usage": usage(used),
            "duration_ms": exchange.started.elapsed().as_millis() as u64, "duration_api_ms": exchange.model_time.as_millis() as u64,
            "permission_denials": exchange.denials, "stop_reason": stop_reason,
        });
        match kind {
            Some(kind) => result["error"] = json!({ "type": kind, "message": text }),
            None => result["result"] = text.into(),
        }
        self.emit("result", result).await
    }

    pub fn model(&self) -> &str {
        self.status.as_ref().and_then(|status| status.model.as_deref()).unwrap_or_default()
    }

    fn init(&self, Capabilities { tools, servers, commands, agents }: &Capabilities) -> Value {
        let servers: Vec<Value> =
            servers.iter().map(|(name, status)| json!({ "name": name, "status": status })).collect();
        json!({
            "subtype": "init", "cwd": self.project.to_string_lossy(), "tools": tools, "mcp_servers": servers, "model": self.model(),
            "permission_mode": self.status.as_ref().map(|status| status.mode.to_string()), "slash_commands": commands,
            "agents": agents, "qwen_code_version": concat!("emend-", env!("CARGO_PKG_VERSION")),
        })
    }

    fn reply(&self, parts: &[Part], used: Usage) -> Value {
        let stop_reason = parts.iter().any(|part| part.call().is_some()).then_some("tool_use");
        json!({ "message": {
            "id": Uuid::new_v4().to_string(), "type": "message", "role": "assistant", "model": self.model(),
            "content": parts.iter().filter_map(block).collect::<Vec<_>>(), "stop_reason": stop_reason, "usage": usage(used),
        } })
    }

    async fn emit(&mut self, kind: &str, fields: Value) -> io::Result<()> {
        let mut message =
            json!({ "type": kind, "uuid": Uuid::new_v4().to_string(), "session_id": self.session });
        if let (Some(all), Value::Object(fields)) = (message.as_object_mut(), fields) {
            all.extend(fields);
        }
        self.write(message).await
    }
}

impl Exchange {
    fn new() -> Self {
        Self {
            started: Instant::now(),
            is_announced: false,
            is_cut_off: false,
            asked_at: None,
            model_time: Duration::ZERO,
            denials: Vec::new(),
        }
    }
}

pub fn usage(used: Usage) -> Value {
    json!({
        "input_tokens": used.input_tokens, "output_tokens": used.output_tokens, "cache_read_input_tokens": used.cache_read_tokens,
        "cache_creation_input_tokens": used.cache_write_tokens, "total_tokens": used.input_tokens.saturating_add(used.output_tokens),
    })
}

/// Returns a part as a content block, or `None` for a part that holds only a signature.
fn block(part: &Part) -> Option<Value> {
    match &part.kind {
        PartKind::Text(text) => (!text.is_empty()).then(|| json!({ "type": "text", "text": text })),
        PartKind::Reasoning(text) => {
            (!text.is_empty()).then(|| json!({ "type": "thinking", "thinking": text }))
        }
        PartKind::Call(call) => {
            let input = serde_json::from_str::<Value>(&call.arguments)
                .ok()
                .filter(Value::is_object)
                .unwrap_or(json!({}));
            Some(json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": input }))
        }
    }
}

fn result_block(result: &ToolResult) -> Value {
    let text: String = result.content.iter().filter_map(Content::text).collect();
    json!({ "type": "tool_result", "tool_use_id": result.call_id, "is_error": result.is_error, "content": text })
}

fn task_started(call: &Call, mode: ExecutionMode) -> Value {
    json!({ "subtype": "task_started", "data": { "tool_use_id": call.model_id, "description": call.action.title, "executionMode": mode } })
}
