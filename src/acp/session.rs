//! A session turns its requests into commands for its conversation, and answers them.

use std::collections::HashMap;

use agent_client_protocol::v1::Responder;
use agent_client_protocol::v1::schema::{
    AvailableCommand, AvailableCommandInput, AvailableCommandsUpdate, PromptResponse, SessionId,
    SessionUpdate, StopReason, UnstructuredCommandInput,
};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::task::{AbortHandle, JoinSet};

use super::client::{Answer, Client};
use super::quirks::Quirks;
use super::updates::{self, Updates};
use super::{failure, invalid, needs_model, questions, respond};
use crate::agent::{self, Connection, FrontEndKind};
use crate::api::{
    Approval, ApprovalId, Command, CommandError, Event, Outcome, Prompt, RequestId, Response, Verdict,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Opening {
    New,
    Load,
    /// This opens a stored conversation as `Load` does, but does not show its messages again.
    Resume,
}

pub enum SessionRequest {
    Prompt(Prompt, Responder),
    Set(Command, Responder),
    /// This changes a setting as `Set` does, but the answer lists the options.
    Configure(Command, Responder),
    Cancel,
}

/// What a response of the engine's is the answer to.
enum Purpose {
    Open(Opening),
    Prompt,
    Set,
    Configure,
}

/// What came of asking the client.
enum Reply {
    Verdict(Verdict),
    Cancelled,
    TimedOut,
}

pub struct Session {
    id: SessionId,
    client: Client,
    quirks: Quirks,
    engine: Connection,
    updates: Updates,
    requests: agent::Requests<(Purpose, Responder)>,
    /// The prompts that the engine has taken. Each is answered when its work concludes.
    prompts: Vec<Responder>,
    is_cancelled: bool,
    /// Whether an approval's answer has cancelled the run. A `session/cancel` that follows must not stop more.
    has_cancelled_by_answer: bool,
    is_cut_off: bool,
    has_model: bool,
    questions: JoinSet<(ApprovalId, Reply)>,
    asking: HashMap<ApprovalId, AbortHandle>,
}

impl Session {
    pub fn new(
        id: SessionId,
        client: Client,
        engine: Connection,
        takes_notices: bool,
        quirks: Quirks,
    ) -> Self {
        Self {
            id,
            client,
            quirks,
            engine,
            updates: Updates::new(takes_notices),
            requests: agent::Requests::default(),
            prompts: Vec::new(),
            is_cancelled: false,
            has_cancelled_by_answer: false,
            is_cut_off: false,
            has_model: true,
            questions: JoinSet::new(),
            asking: HashMap::new(),
        }
    }

    pub async fn serve(
        mut self,
        opening: Opening,
        responder: Responder,
        mut requests: mpsc::Receiver<SessionRequest>,
    ) {
        self.request(Command::Enter(self.id.to_string()), Purpose::Open(opening), responder).await;
        loop {
            // Until the session is open, a request would be addressed to the wrong conversation.
            let is_open =
                !self.requests.open.values().any(|(purpose, _)| matches!(purpose, Purpose::Open(_)));
            tokio::select! {
                request = requests.recv(), if is_open => match request {
                    Some(request) => self.handle(request).await,
                    None => break,
                },
                Some(Ok((id, reply))) = self.questions.join_next() => self.take_reply(id, reply).await,
                event = self.engine.next_event() => match event {
                    Ok(event) => {
                        if self.present(event).await.is_none() {
                            break;
                        }
                    }
                    Err(error) => {
                        self.conclude(&Outcome::Failed(error.to_string()));
                        break;
                    }
                },
            }
        }
        self.conclude(&Outcome::Cancelled);
        for (_, responder) in self.requests.open.into_values() {
            respond(responder, Err::<(), _>(failure("The session was closed")));
        }
        self.engine.close().await;
    }

    async fn send(&mut self, command: Command) {
        // An engine that has stopped sends no response, and the request fails as the session ends.
        let _ = self.engine.send(command).await;
    }

    async fn request(&mut self, command: Command, purpose: Purpose, responder: Responder) {
        if self.requests.is_full(self.prompts.len()) {
            return respond(responder, Err::<(), _>(failure(agent::TOO_MANY_REQUESTS)));
        }
        let id = self.requests.add((purpose, responder));
        // As in `send`, a failure ends the session, and that fails the request.
        let _ = self.engine.request(id, command).await;
    }

    async fn handle(&mut self, request: SessionRequest) {
        match request {
            SessionRequest::Prompt(prompt, responder) => {
                (self.is_cancelled, self.has_cancelled_by_answer) = (false, false);
                self.request(Command::Prompt(prompt), Purpose::Prompt, responder).await
            }
            SessionRequest::Set(command, responder) => self.request(command, Purpose::Set, responder).await,
            SessionRequest::Configure(command, responder) => {
                self.request(command, Purpose::Configure, responder).await
            }
            SessionRequest::Cancel if self.has_cancelled_by_answer => self.has_cancelled_by_answer = false,
            SessionRequest::Cancel => self.cancel().await,
        }
    }

    async fn cancel(&mut self) {
        self.is_cancelled = true;
        // The client will answer these with `cancelled`, which must not cancel again.
        self.asking.drain().for_each(|(_, asking)| asking.abort());
        self.send(Command::Cancel(None)).await
    }

    /// Handles one event of the engine's. Returns `None` if the session could not be opened.
    async fn present(&mut self, event: Event) -> Option<()> {
        let is_shown =
            |(purpose, _): &(Purpose, _)| !matches!(purpose, Purpose::Open(Opening::New | Opening::Resume));
        let is_opening = self.requests.open.values().any(|(purpose, _)| matches!(purpose, Purpose::Open(_)));
        // After `/rewind` the client has the earlier messages already, and has no way to take any back.
        if matches!(event, Event::Entered { .. }) && !is_opening {
            return Some(());
        }
        let updates = self.updates.translate(&event);
        // A client knows nothing of a new session until it has the response.
        if self.requests.open.values().all(is_shown) {
            self.show(updates).await;
        } else {
            self.updates.hold_back(&event, updates);
        }
        match event {
            Event::ApprovalRequested(approval) => {
                if self.quirks.hides_request_text {
                    self.show(updates::request_text(&approval.question)).await;
                }
                self.ask(approval);
            }
            Event::ApprovalSettled(id) => {
                if let Some(asking) = self.asking.remove(&id) {
                    asking.abort();
                }
            }
            Event::RunStarted => self.has_cancelled_by_answer = false,
            Event::TurnStarted => self.is_cut_off = false,
            Event::AnswerCutOff => self.is_cut_off = true,
            Event::Status(status) => self.has_model = status.model.is_some(),
            Event::Concluded(conclusion) => self.conclude(&conclusion.outcome),
            Event::Response(id, result) => return self.answer(id, result).await,
            _ => {}
        }
        Some(())
    }

    async fn show(&mut self, updates: Vec<SessionUpdate>) {
        for update in updates {
            self.client.update(&self.id, update).await;
        }
    }

    async fn answer(&mut self, id: RequestId, result: Result<Response, CommandError>) -> Option<()> {
        match (self.requests.open.remove(&id)?, result) {
            ((purpose, responder), Err(problem)) => {
                respond(responder, Err::<(), _>(invalid(problem.to_string())));
                if matches!(purpose, Purpose::Open(_)) {
                    return None;
                }
            }
            // The prompt was a built-in command, which has started no run.
            ((Purpose::Prompt, responder), Ok(Response::Done(text))) => {
                self.show(updates::message(&text)).await;
                respond(responder, Ok(PromptResponse::new(StopReason::EndTurn)));
            }
            ((Purpose::Prompt, responder), _) => self.prompts.push(responder),
            ((Purpose::Set, responder), _) => respond(responder, Ok(json!({}))),
            ((Purpose::Configure, responder), _) => {
                respond(responder, Ok(json!({ "configOptions": self.updates.options() })))
            }
            ((Purpose::Open(opening), responder), _) => {
                let mut response: Value =
                    json!({ "modes": self.updates.modes(), "configOptions": self.updates.options() });
                if opening == Opening::New {
                    response["sessionId"] = json!(self.id);
                }
                respond(responder, Ok(response));
                let mut updates = self.updates.take_held();
                updates.push(self.commands().await);
                self.show(updates).await;
            }
        }
        Some(())
    }

    async fn commands(&mut self) -> SessionUpdate {
        let commands =
            self.engine.manager.catalog.commands(FrontEndKind::AcpSession).await.into_iter().map(|command| {
                let input = (!command.hint.is_empty()).then(|| {
                    AvailableCommandInput::Unstructured(UnstructuredCommandInput::new(command.hint))
                });
                AvailableCommand::new(command.name, command.description).input(input)
            });
        SessionUpdate::AvailableCommandsUpdate(AvailableCommandsUpdate::new(commands.collect()))
    }

    fn ask(&mut self, approval: Approval) {
        let request = self.updates.permission_request(&self.id, &approval, self.quirks);
        let answer = questions::ask(&self.client, request, self.quirks.has_one_key_per_kind);
        let Approval { id, question } = approval;
        let time =
            self.engine.manager.catalog.setting(|settings| settings.acp_answer_time).unwrap_or_default();
        let asking = self.questions.spawn(async move {
            let chosen = match tokio::time::timeout(time, answer).await {
                Ok(Answer::Chosen(option)) => Some(option),
                Ok(Answer::Failed) => None,
                Ok(Answer::Cancelled) => return (id, Reply::Cancelled),
                Err(_) => return (id, Reply::TimedOut),
            };
            let choice = question
                .choices
                .into_iter()
                .find(|choice| chosen.as_deref() == Some(&updates::option_id(&choice.verdict)));
            (id, Reply::Verdict(choice.map_or(Verdict::Reject { reason: None }, |choice| choice.verdict)))
        });
        self.asking.insert(id, asking);
    }

    async fn take_reply(&mut self, id: ApprovalId, reply: Reply) {
        if self.asking.remove(&id).is_none() {
            return;
        }
        match reply {
            Reply::Verdict(verdict) => self.send(Command::Answer(id, verdict)).await,
            Reply::Cancelled => {
                self.has_cancelled_by_answer = true;
                self.cancel().await;
            }
            // After a rejection the model would go on, and ask again of a client that is not there.
            Reply::TimedOut => {
                let why = "The run is cancelled, as an approval had no answer within `approvals.acpTimeoutSeconds`.";
                self.show(updates::message(why)).await;
                self.cancel().await;
            }
        }
    }

    fn conclude(&mut self, outcome: &Outcome) {
        let reason = match outcome {
            // After a cancel, the protocol wants this stop reason even if the run had just ended by itself.
            _ if self.is_cancelled => Ok(StopReason::Cancelled),
            Outcome::Answered(_) if self.is_cut_off => Ok(StopReason::MaxTokens),
            Outcome::Declined(_) => Ok(StopReason::Refusal),
            Outcome::Answered(_) | Outcome::Done(_) => Ok(StopReason::EndTurn),
            Outcome::Cancelled => Ok(StopReason::Cancelled),
            Outcome::TurnLimit(_) | Outcome::OverBudget(_) => Ok(StopReason::MaxTurnRequests),
            // With this code, a client offers the ways to sign in.
            Outcome::Failed(problem) if !self.has_model => Err(needs_model(problem)),
            Outcome::Failed(problem) => Err(failure(problem)),
        };
        for responder in self.prompts.drain(..) {
            respond(responder, reason.clone().map(PromptResponse::new));
        }
    }
}
