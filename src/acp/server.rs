//! The server answers the requests that are about no single session, and routes the others to their sessions.

use std::collections::HashMap;
use std::path::PathBuf;

use agent_client_protocol::Error;
use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::Responder;
use agent_client_protocol::v1::schema::{
    AgentCapabilities, AuthMethod, AuthMethodAgent, AuthMethodTerminal, ClientCapabilities, ClientRequest,
    Implementation, InitializeResponse, ListSessionsResponse, McpCapabilities, McpServer, PromptCapabilities,
    SessionAdditionalDirectoriesCapabilities, SessionCapabilities, SessionCloseCapabilities, SessionId,
    SessionInfo, SessionListCapabilities, SessionResumeCapabilities,
};
use futures::FutureExt;
use futures::future::OptionFuture;
use serde_json::json;
use tokio::sync::mpsc;
use tokio::task::{JoinHandle, JoinSet};

use super::client::{Client, Files};
use super::quirks::Quirks;
use super::session::{Opening, Session, SessionRequest};
use super::{Incoming, content, failure, invalid, needs_model, respond};
use crate::agent::{FrontEndKind, ManagerHandle};
use crate::api::Command;
use crate::config::Sources;
use crate::store::{self, ConversationStore};
use crate::sys::blocking;
use crate::workspace::{RemoteFiles, Roots, Workspace, real_path};
use crate::{orchestration, permissions};

const MAX_SESSIONS: usize = 64;
const MAX_WAITING_REQUESTS: usize = 64;

pub struct Server {
    /// The sources of the settings, with the command line's flags. Each session sets its own project in a copy.
    sources: Sources,
    capabilities: ClientCapabilities,
    quirks: Quirks,
    sessions: HashMap<SessionId, OpenSession>,
    closing: JoinSet<()>,
}

struct OpenSession {
    requests: mpsc::Sender<SessionRequest>,
    task: JoinHandle<()>,
    /// Sessions in the same place share one manager, and so its settings and its MCP servers.
    place: Place,
    manager: ManagerHandle,
}

#[derive(Clone, PartialEq)]
struct Place {
    folder: PathBuf,
    more_folders: Vec<PathBuf>,
    servers: Vec<McpServer>,
}

impl Server {
    pub fn new(sources: Sources) -> Self {
        Self {
            sources,
            capabilities: ClientCapabilities::default(),
            quirks: Quirks::default(),
            sessions: HashMap::new(),
            closing: JoinSet::new(),
        }
    }

    pub async fn take(&mut self, incoming: Incoming, client: Client) {
        let (request, responder) = match incoming {
            Incoming::Request(request, responder) => (*request, responder),
            Incoming::Cancel(cancel) => return self.route(&cancel.session_id, SessionRequest::Cancel),
        };
        match request {
            ClientRequest::InitializeRequest(initialize) => {
                self.capabilities = initialize.client_capabilities;
                self.quirks = Quirks::of(initialize.client_info.as_ref());
                respond(responder, Ok(initialize_response(&self.capabilities)));
            }
            ClientRequest::AuthenticateRequest(_) => {
                let sources = self.sources.clone();
                let model =
                    blocking::run(move || permissions::load_settings(&sources).models.resolve(None)).await;
                respond(responder, model.map(|_| json!({})).map_err(needs_model));
            }
            ClientRequest::NewSessionRequest(new) => {
                let place = Place {
                    folder: new.cwd,
                    more_folders: new.additional_directories,
                    servers: new.mcp_servers,
                };
                self.open(store::new_id().into(), Opening::New, place, client, responder).await
            }
            ClientRequest::LoadSessionRequest(load) => {
                let place = Place {
                    folder: load.cwd,
                    more_folders: load.additional_directories,
                    servers: load.mcp_servers,
                };
                self.open(load.session_id, Opening::Load, place, client, responder).await
            }
            ClientRequest::ResumeSessionRequest(resume) => {
                let place = Place {
                    folder: resume.cwd,
                    more_folders: resume.additional_directories,
                    servers: resume.mcp_servers,
                };
                self.open(resume.session_id, Opening::Resume, place, client, responder).await
            }
            ClientRequest::ListSessionsRequest(list) => {
                respond(responder, list_in(list.cwd.unwrap_or(self.sources.project.clone())).await)
            }
            ClientRequest::CloseSessionRequest(close) => {
                let ended = self.end(&close.session_id);
                while self.closing.try_join_next().is_some() {}
                self.closing.spawn(async {
                    ended.await;
                    respond(responder, Ok(json!({})))
                });
            }
            ClientRequest::PromptRequest(mut prompt) => {
                if self.quirks.resends_cancelled_text {
                    content::drop_resent_text(&mut prompt.prompt);
                }
                match content::prompt(prompt.prompt) {
                    Ok(read) => self.route(&prompt.session_id, SessionRequest::Prompt(read, responder)),
                    Err(problem) => refuse(responder, invalid(problem)),
                }
            }
            ClientRequest::SetSessionModeRequest(set) => match set.mode_id.0.parse() {
                Ok(mode) => {
                    self.route(&set.session_id, SessionRequest::Set(Command::SetMode(Some(mode)), responder))
                }
                Err(problem) => refuse(responder, invalid(problem)),
            },
            ClientRequest::SetSessionConfigOptionRequest(set) => {
                let value = json!(set.value)["value"].as_str().unwrap_or_default().to_owned();
                let command = match &*set.config_id.0 {
                    "mode" => value.parse().map(|mode| Command::SetMode(Some(mode))),
                    "model" => Ok(Command::SetModel(Some(value))),
                    _ => Err("The options are `mode` and `model`".to_owned()),
                };
                match command {
                    Ok(command) => self.route(&set.session_id, SessionRequest::Configure(command, responder)),
                    Err(problem) => refuse(responder, invalid(problem)),
                }
            }
            _ => refuse(responder, Error::method_not_found()),
        }
    }

    fn route(&self, id: &SessionId, request: SessionRequest) {
        let (request, problem) = match self.sessions.get(id).filter(|session| !session.requests.is_closed()) {
            None => (request, invalid("There is no such session. Start or load one first")),
            Some(session) => match session.requests.try_send(request) {
                Ok(()) => return,
                Err(full) => (full.into_inner(), failure("Too many requests at once")),
            },
        };
        if let SessionRequest::Prompt(_, responder)
        | SessionRequest::Set(_, responder)
        | SessionRequest::Configure(_, responder) = request
        {
            refuse(responder, problem);
        }
    }

    async fn open(
        &mut self,
        id: SessionId,
        opening: Opening,
        place: Place,
        client: Client,
        responder: Responder,
    ) {
        let (sources, [project_roots, roots]) = match self.locate(&id, opening, place.clone()).await {
            Ok(found) => found,
            Err(problem) => return refuse(responder, invalid(problem)),
        };
        self.end(&id).await;
        self.sessions.retain(|_, session| !session.requests.is_closed());
        if self.sessions.len() >= MAX_SESSIONS {
            return refuse(responder, failure(format!("{MAX_SESSIONS} sessions are open. Close one first")));
        }
        let capabilities = &self.capabilities;
        let (requests, inbox) = mpsc::channel(MAX_WAITING_REQUESTS);
        let files =
            Files { client: client.clone(), session: id.clone(), can_write: capabilities.fs.write_text_file };
        let has_files = capabilities.fs.read_text_file && !self.quirks.has_unsafe_file_methods;
        let remote = has_files.then(|| Box::new(files) as Box<dyn RemoteFiles>);
        let manager = match self.sessions.values().find(|session| session.place == place) {
            Some(neighbour) => neighbour.manager.clone(),
            None => orchestration::start(sources, Workspace::new(project_roots, None)).0,
        };
        let engine = manager.attach(FrontEndKind::AcpSession, Workspace::with_remote(roots, remote)).await;
        let takes_notices = capabilities.session.as_ref().is_some_and(|session| session.notices.is_some());
        let session = Session::new(id.clone(), client, engine, takes_notices, self.quirks);
        let task = tokio::spawn(session.serve(opening, responder, inbox));
        self.sessions.insert(id, OpenSession { requests, task, place, manager });
    }

    /// Returns the same roots twice: for the project's workspace, and for the session's.
    async fn locate(
        &self,
        id: &SessionId,
        opening: Opening,
        place: Place,
    ) -> Result<(Sources, [Roots; 2]), String> {
        let mut sources = self.sources.clone();
        let id = id.0.clone();
        sources.overrides.1["mcpServers"] = content::servers(place.servers)?.into();
        blocking::run(move || {
            let folders = [vec![place.folder.clone()], place.more_folders].concat();
            if let Some(folder) = folders.iter().find(|folder| !folder.is_absolute() || !folder.is_dir()) {
                return Err(format!("{} is not the absolute path of a folder", folder.display()));
            }
            let project_roots = Roots::new(folders.clone(), place.folder.clone());
            let session_roots = Roots::new(folders, place.folder);
            sources.project = project_roots.first();
            if opening != Opening::New && !ConversationStore::of(&sources.project).has(&id) {
                return Err("This project has no such conversation".to_owned());
            }
            Ok((sources, [project_roots, session_roots]))
        })
        .await
    }

    fn end(&mut self, id: &SessionId) -> impl Future<Output = ()> + use<> {
        OptionFuture::from(self.sessions.remove(id).map(|session| session.task)).map(drop)
    }

    pub async fn close(self) {
        let sessions: Vec<_> = self.sessions.into_values().map(|session| session.task).collect();
        futures::future::join_all(sessions).await;
        self.closing.join_all().await;
    }
}

fn refuse(responder: Responder, error: Error) {
    respond(responder, Err::<(), _>(error));
}

fn auth_methods(client: &ClientCapabilities) -> Vec<AuthMethod> {
    let in_terminal =
        AuthMethodTerminal::new("setup", "Set up a model").args(vec!["--set-up-model".to_owned()]);
    let from_settings = AuthMethodAgent::new("settings", "Use the model in emend's settings");
    let in_terminal = client.auth.terminal.then_some(AuthMethod::Terminal(in_terminal));
    in_terminal.into_iter().chain([AuthMethod::Agent(from_settings)]).collect()
}

fn initialize_response(client: &ClientCapabilities) -> InitializeResponse {
    let sessions = SessionCapabilities::new()
        .list(SessionListCapabilities::new())
        .resume(SessionResumeCapabilities::new())
        .close(SessionCloseCapabilities::new())
        .additional_directories(SessionAdditionalDirectoriesCapabilities::new());
    let capabilities = AgentCapabilities::new()
        .load_session(true)
        .prompt_capabilities(PromptCapabilities::new().image(true).embedded_context(true))
        .mcp_capabilities(McpCapabilities::new().http(true))
        .session_capabilities(sessions);
    InitializeResponse::new(ProtocolVersion::V1)
        .agent_capabilities(capabilities)
        .auth_methods(auth_methods(client))
        .agent_info(Implementation::new("emend", env!("CARGO_PKG_VERSION")))
}

async fn list_in(folder: PathBuf) -> Result<ListSessionsResponse, Error> {
    blocking::run(move || {
        let store = ConversationStore::of(&real_path(&folder).map_err(|error| invalid(error.to_string()))?);
        let describe = |listed: store::Listed| {
            let time = humantime::format_rfc3339_seconds(listed.changed).to_string();
            SessionInfo::new(listed.id, folder.clone()).title(listed.title).updated_at(time)
        };
        Ok(ListSessionsResponse::new(store.list().into_iter().map(describe).collect()))
    })
    .await
}
