//! The host is the program on stdin. This module reads its prompts, its requests, and its answers to emend's
//! requests.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::future::OptionFuture;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};

use super::Control;
use super::hosted::{self, Outbox, ServerMessage};
use crate::api::text::one_line;
use crate::api::{Approval, ApprovalId, Command, Content, Event, Image, Prompt, Verdict};
use crate::config::CALL_TIME;
use crate::mcp::Hosted;
use crate::sys::Secrets;
use crate::sys::json;
use crate::sys::stdio::{self, Line};

const PERMISSION_TIME: Duration = Duration::from_secs(60);

/// What the front end is to do.
pub enum HostAction {
    Prompt(Prompt),
    Control(Control),
    Command(Command),
    Write(Value),
    /// Reports a problem with the host's input, such as why a line was skipped.
    Fault(String),
}

pub struct Host {
    /// The lines of stdin, or `None` once it has ended.
    lines: Option<mpsc::Receiver<Line>>,
    server_messages: (Outbox, mpsc::Receiver<ServerMessage>),
    /// The requests that the host has yet to answer, by their numbers, each with its deadline.
    awaited: BTreeMap<u64, (Instant, Awaited)>,
    last_request: u64,
    permission_time: Duration,
    secrets: Secrets,
}

enum Awaited {
    /// This variant holds the call's arguments as the host was shown them, which is with no key in them.
    Permission(ApprovalId, Value),
    Server(ServerMessage),
}

impl Host {
    pub fn new(secrets: Secrets) -> Self {
        let lines = Some(stdio::lines());
        let server_messages = mpsc::channel(1);
        Self {
            lines,
            server_messages,
            awaited: BTreeMap::new(),
            last_request: 0,
            permission_time: PERMISSION_TIME,
            secrets,
        }
    }

    pub fn is_gone(&self) -> bool {
        self.lines.is_none()
    }

    pub fn relay_for(&mut self, server: Hosted) {
        tokio::spawn(hosted::relay(server, self.server_messages.0.clone()));
    }

    /// Waits for a line from the host, a message for one of its servers, or a deadline. The future is cancel-safe,
    /// so it can be dropped at any time.
    pub async fn next(&mut self) -> Vec<HostAction> {
        let deadline = self.awaited.values().map(|(deadline, _)| *deadline).min();
        tokio::select! {
            Some(line) = OptionFuture::from(self.lines.as_mut().map(mpsc::Receiver::recv)) => match line {
                Some(line) => {
                    let actions = line.map_err(str::to_owned).and_then(|line| self.read(&line));
                    actions.unwrap_or_else(|fault| vec![HostAction::Fault(fault)])
                }
                None => {
                    self.lines = None;
                    self.give_up(|_| true)
                }
            },
            Some(outgoing) = self.server_messages.1.recv() => {
                let request = json!({ "subtype": "mcp_message", "server_name": outgoing.server, "message": outgoing.message });
                self.ask(request, CALL_TIME, Awaited::Server(outgoing))
            }
            Some(()) = OptionFuture::from(deadline.map(sleep_until)) => self.give_up(|deadline| deadline <= Instant::now()),
        }
    }

    pub fn follow(&mut self, event: &Event) -> Vec<HostAction> {
        match event {
            Event::ApprovalRequested(Approval { id, question }) => match &question.call {
                Some(call) => {
                    let path = call.action.effect.first_edit().map(|at| at.path.to_string_lossy());
                    let suggestions = [("allow", "Allow"), ("deny", "Reject")].map(|(kind, label)| json!({ "type": kind, "label": label, "description": question.title }));
                    let request = json!({
                        "subtype": "can_use_tool", "tool_name": call.tool, "tool_use_id": call.model_id, "input": call.arguments,
                        "permission_suggestions": suggestions, "blocked_path": path, "title": question.title, "detail": question.details.to_string(),
                    });
                    let mut shown = call.arguments.clone();
                    self.secrets.scrub_json(&mut shown);
                    self.ask(request, self.permission_time, Awaited::Permission(*id, shown))
                }
                // The protocol can ask only whether a call may run.
                None => vec![HostAction::Command(Command::Answer(*id, Verdict::Unattended))],
            },
            Event::ApprovalSettled(settled) => {
                let obsolete = self.awaited.extract_if(
                    ..,
                    |_, (_, awaited)| matches!(awaited, Awaited::Permission(id, _) if id == settled),
                );
                obsolete.map(|(number, _)| withdrawal(number)).collect()
            }
            _ => Vec::new(),
        }
    }

    fn ask(&mut self, request: Value, time: Duration, awaited: Awaited) -> Vec<HostAction> {
        if self.is_gone() {
            let problem = "stdin has ended, so the host cannot be asked. Keep it open until the last result";
            let mut actions = vec![HostAction::Fault(problem.to_owned())];
            actions.extend(awaited.settle(None));
            return actions;
        }
        self.last_request += 1;
        self.awaited.insert(self.last_request, (Instant::now() + time, awaited));
        vec![HostAction::Write(
            json!({ "type": "control_request", "request_id": self.last_request.to_string(), "request": request }),
        )]
    }

    fn give_up(&mut self, is_over: impl Fn(Instant) -> bool) -> Vec<HostAction> {
        let over = self.awaited.extract_if(.., |_, (deadline, _)| is_over(*deadline));
        let mut actions = Vec::new();
        for (number, (_, awaited)) in over {
            actions.push(withdrawal(number));
            actions.extend(awaited.settle(None));
        }
        actions
    }

    fn read(&mut self, line: &str) -> Result<Vec<HostAction>, String> {
        let mut message: Value = json::parse(line).map_err(|error| format!("A line is not JSON: {error}"))?;
        match message["type"].as_str() {
            Some("user") => Ok(vec![HostAction::Prompt(prompt_of(&message["message"]["content"])?)]),
            Some("control_request") => {
                let control =
                    Control { id: message["request_id"].take(), request: message["request"].take() };
                if let Some(time) =
                    control.request["timeout"]["canUseTool"].as_f64().filter(|&time| time > 0.0)
                {
                    self.permission_time = Duration::from_millis(time.min(86_400_000.0) as u64);
                }
                Ok(vec![HostAction::Control(control)])
            }
            // A response that comes late changes nothing.
            Some("control_response") => {
                let response = &message["response"];
                let awaited = response["request_id"]
                    .as_str()
                    .and_then(|number| self.awaited.remove(&number.parse().ok()?));
                Ok(awaited.map(|(_, awaited)| awaited.settle(Some(response))).unwrap_or_default())
            }
            // There is nothing to cancel, because each request is answered at once.
            Some("control_cancel_request") => Ok(Vec::new()),
            _ => Err(format!("A line has the unknown type {}", one_line(&message["type"].to_string(), 60))),
        }
    }
}

impl Awaited {
    /// Passes on the host's response. `None` means that the host has not answered.
    fn settle(self, response: Option<&Value>) -> Vec<HostAction> {
        let body = response
            .filter(|response| response["subtype"] == "success")
            .map_or(&Value::Null, |response| &response["response"]);
        match self {
            Self::Server(outgoing) => {
                let problem = response
                    .and_then(|response| response["error"].as_str())
                    .unwrap_or("the host did not answer");
                let answer = &body["mcp_response"];
                outgoing.answer(if answer.is_object() { Ok(answer) } else { Err(problem) });
                Vec::new()
            }
            Self::Permission(id, shown) => {
                let verdict = match (body["behavior"].as_str(), &body["updatedInput"]) {
                    (Some("allow"), input) if input.is_null() || *input == shown => Verdict::Allow,
                    (Some("allow"), input @ Value::Object(_)) => Verdict::Amend(input.clone()),
                    (Some("deny"), _) => Verdict::Reject {
                        reason: body["message"].as_str().map(|reason| one_line(reason, 2_000)),
                    },
                    _ => Verdict::Unattended,
                };
                let mut actions = vec![HostAction::Command(Command::Answer(id, verdict))];
                if body["interrupt"] == true {
                    actions.push(HostAction::Command(Command::Cancel(None)));
                }
                actions
            }
        }
    }
}

fn withdrawal(number: u64) -> HostAction {
    HostAction::Write(json!({ "type": "control_cancel_request", "request_id": number.to_string() }))
}

fn prompt_of(content: &Value) -> Result<Prompt, String> {
    let mut prompt = Prompt::default();
    let whole = content.as_str().map(|text| vec![json!({ "type": "text", "text": text })]);
    let blocks = whole.as_ref().or(content.as_array()).ok_or("A user message has no `message.content`")?;
    for block in blocks {
        let image = block["source"]["media_type"].as_str().zip(block["source"]["data"].as_str());
        match (block["text"].as_str(), image) {
            (Some(text), _) => {
                if !prompt.text.is_empty() {
                    prompt.text.push('\n');
                }
                prompt.text.push_str(text);
            }
            (_, Some((kind, data))) if block["type"] == "image" => prompt
                .attachments
                .push(Content::Image(Image { media_type: kind.to_owned(), base64: data.into() })),
            _ => return Err("A user message takes only text and Base64 pictures".to_owned()),
        }
    }
    Ok(prompt)
}
