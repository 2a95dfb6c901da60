//! One session: its requests as commands of its engine, and the answers to them.

use std::collections::HashMap;

use agent_client_protocol::v1::Responder;
use agent_client_protocol::v1::schema::{
    AvailableCommand, AvailableCommandInput, AvailableCommandsUpdate, PromptResponse, SessionId,
    SessionUpdate, StopReason, UnstructuredCommandInput,
};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::task::{AbortHandle, JoinSet};

use super::client::Client;
use super::updates::{self, Updates};
use super::{failure, invalid, respond};
use crate::agent;
use crate::api::{Approval, ApprovalId, Command, Event, Outcome, Prompt, RequestId, Verdict};

#[derive(Clone, Copy, PartialEq)]
pub enum Opening {
    New,
    Load,
    /// Like `Load`, with nothing shown again.
    Resume,
}

pub enum SessionRequest {
    Prompt(Prompt, Responder),
    Set(Command, Responder),
    /// Like `Set`, but the answer lists the options.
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

pub struct Session {
    id: SessionId,
    client: Client,
    engine: agent::Handle,
    updates: Updates,
    requests: agent::Requests<(Purpose, Responder)>,
    /// The prompts that the engine has taken, until their conclusion.
    prompts: Vec<Responder>,
    is_cancelled: bool,
    questions: JoinSet<Command>,
    asking: HashMap<ApprovalId, AbortHandle>,
}

impl Session {
    pub fn new(id: SessionId, client: Client, engine: agent::Handle, takes_notices: bool) -> Self {
        let (requests, prompts, is_cancelled, questions, asking) = Default::default();
        Self {
            id,
            client,
            engine,
            updates: Updates::new(takes_notices),
            requests,
            prompts,
            is_cancelled,
            questions,
            asking,
        }
    }

    pub async fn serve(
        mut self,
        opening: Opening,
        responder: Responder,
        mut requests: mpsc::Receiver<SessionRequest>,
    ) {
        self.engine.hosted.close();
        self.request(Command::Enter(self.id.to_string()), Purpose::Open(opening), responder).await;
        loop {
            tokio::select! {
                request = requests.recv() => match request {
                    Some(request) => self.handle(request).await,
                    None => break,
                },
                Some(Ok(answer)) = self.questions.join_next() => self.send(answer).await,
                Some(report) = self.engine.events.recv() => {
                    if self.present(report.event).await.is_none() {
                        break;
                    }
                }
            }
        }
        self.conclude(&Outcome::Cancelled);
        self.requests
            .open
            .into_values()
            .for_each(|(_, responder)| respond(responder, Err::<(), _>(failure("The session was closed"))));
        self.engine.close().await;
    }

    async fn send(&mut self, command: Command) {
        // An engine that has stopped sends no response, and the request fails as the session ends.
        let _ = self.engine.commands.send(command).await;
    }

    async fn request(&mut self, command: Command, purpose: Purpose, responder: Responder) {
        if self.requests.is_full(self.prompts.len()) {
            return respond(responder, Err::<(), _>(failure(agent::TOO_MANY_REQUESTS)));
        }
        let request = self.requests.add(command, (purpose, responder));
        self.send(request).await;
    }

    async fn handle(&mut self, request: SessionRequest) {
        match request {
            SessionRequest::Prompt(prompt, responder) => {
                self.is_cancelled = false;
                self.request(Command::Prompt(prompt), Purpose::Prompt, responder).await
            }
            SessionRequest::Set(command, responder) => self.request(command, Purpose::Set, responder).await,
            SessionRequest::Configure(command, responder) => {
                self.request(command, Purpose::Configure, responder).await
            }
            SessionRequest::Cancel => {
                self.is_cancelled = true;
                self.send(Command::Cancel(None)).await
            }
        }
    }

    /// `None` if the session could not be opened.
    async fn present(&mut self, event: Event) -> Option<()> {
        let is_shown =
            |(purpose, _): &(Purpose, _)| !matches!(purpose, Purpose::Open(Opening::New | Opening::Resume));
        let updates = self.updates.translate(&event);
        // A client knows nothing of a new session until it has the response.
        if self.requests.open.values().all(is_shown) {
            self.show(updates).await;
        } else {
            self.updates.hold_back(&event, updates);
        }
        match event {
            Event::ApprovalRequested(approval) => self.ask(approval),
            Event::ApprovalSettled(id) => self.asking.remove(&id).iter().for_each(AbortHandle::abort),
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

    async fn answer(&mut self, id: RequestId, result: Result<String, String>) -> Option<()> {
        match (self.requests.open.remove(&id)?, result) {
            ((purpose, responder), Err(problem)) => {
                respond(responder, Err::<(), _>(invalid(problem)));
                return (!matches!(purpose, Purpose::Open(_))).then_some(());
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
        let commands = self.engine.catalog.commands().await.into_iter().map(|command| {
            let input = (!command.hint.is_empty())
                .then(|| AvailableCommandInput::Unstructured(UnstructuredCommandInput::new(command.hint)));
            AvailableCommand::new(command.name, command.description).input(input)
        });
        SessionUpdate::AvailableCommandsUpdate(AvailableCommandsUpdate::new(commands.collect()))
    }

    fn ask(&mut self, approval: Approval) {
        let chosen = self.client.ask(self.updates.permission_request(&self.id, &approval));
        let Approval { id, question } = approval;
        let asking = self.questions.spawn(async move {
            let chosen = chosen.await;
            let choice = question
                .choices
                .into_iter()
                .find(|choice| chosen.as_deref() == Some(&updates::option_id(&choice.verdict)));
            Command::Answer(id, choice.map_or(Verdict::Reject { reason: None }, |choice| choice.verdict))
        });
        self.asking.insert(id, asking);
    }

    fn conclude(&mut self, outcome: &Outcome) {
        let reason = match outcome {
            // The protocol wants this even if the run had just ended by itself.
            _ if self.is_cancelled => Ok(StopReason::Cancelled),
            Outcome::Answered(_) | Outcome::Done(_) => Ok(StopReason::EndTurn),
            Outcome::Cancelled => Ok(StopReason::Cancelled),
            Outcome::TurnLimit(_) | Outcome::OverBudget(_) => Ok(StopReason::MaxTurnRequests),
            Outcome::Failed(problem) => Err(failure(problem)),
        };
        self.prompts
            .drain(..)
            .for_each(|responder| respond(responder, reason.clone().map(PromptResponse::new)));
    }
}
