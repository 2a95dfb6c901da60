//! Tools, resources and prompts from other programs: MCP servers, and a discovery command.
//! Each server starts in the background, and its failure only causes a message to the user.

mod connection;
mod content;
mod discovery;
mod elicitation;
mod handler;
mod lines;
mod link;
pub mod login;
mod names;
mod offer;
mod server;

use std::path::PathBuf;
use std::sync::Arc;

use futures::future::join_all;
use parking_lot::Mutex;
use tokio::io::DuplexStream;
use tokio::sync::{Notify, mpsc};

pub use self::content::Answer;
pub use self::elicitation::{Asker, UserAnswer};
pub use self::names::{may_provide, safe_name, server_rule_names};
pub use self::offer::{Offer, RemoteTool};
use self::server::{Server, State};
use crate::api::ServerState;
use crate::config::ToolServer;
use crate::sys::Shared;
use crate::sys::{Secret, Secrets};

const MAX_NEWS: usize = 64;

/// A server's name, and the pipe on which the front end relays that server's messages, one on each line.
pub type Hosted = (String, DuplexStream);

pub struct Hub {
    servers: Shared<Mutex<Vec<Arc<Server>>>>,
    news: Arc<News>,
}

/// Lines about the servers that wait to be shown to the user.
struct News {
    lines: Mutex<Vec<String>>,
    arrived: Arc<Notify>,
}

/// The environment that a server is started in.
#[derive(Clone)]
pub struct ServerEnvironment {
    pub project: PathBuf,
    /// The workspace's folders, which a server can ask for.
    pub roots: Vec<PathBuf>,
    pub proxy: Option<Secret>,
    pub secret_variables: Vec<String>,
    pub secrets: Secrets,
    pub more_variables: Vec<(String, Secret)>,
    pub host: mpsc::Sender<Hosted>,
}

impl News {
    fn add(&self, line: String) {
        let mut lines = self.lines.lock();
        if lines.len() < MAX_NEWS {
            lines.push(line);
        }
        self.arrived.notify_one();
    }
}

impl Hub {
    pub fn new(has_news: Arc<Notify>) -> Self {
        Self {
            servers: Shared::default(),
            news: Arc::new(News { lines: Mutex::default(), arrived: has_news }),
        }
    }

    /// Starts the servers that are new, changed or failed, and ends those that are no longer wanted. It never waits.
    pub fn configure(&self, wanted: Vec<ToolServer>, server_environment: &ServerEnvironment) {
        let mut servers = self.servers.lock();
        let keep_or_start = |settings: ToolServer| {
            let known = servers.iter().find(|server| *server.settings == settings);
            match known.map(|server| (server, server.state())) {
                Some((server, State::Starting | State::Ready(_))) => server.clone(),
                Some((_, State::Failed(cause))) => {
                    Server::start(settings, server_environment, &self.news, Some(cause))
                }
                None => Server::start(settings, server_environment, &self.news, None),
            }
        };
        *servers = wanted.into_iter().map(keep_or_start).collect();
    }

    pub fn take_news(&self) -> Vec<String> {
        std::mem::take(&mut self.news.lines.lock())
    }

    /// Returns the offers of the servers that are ready now.
    pub fn offers(&self) -> Vec<Arc<Offer>> {
        self.servers.lock().iter().filter_map(|server| server.offer()).collect()
    }

    /// Waits for the servers that `matters` picks, but not past their first seconds. Returns a line for
    /// each of them that is not ready.
    pub async fn settle(&self, matters: impl Fn(&ToolServer) -> bool) -> Vec<String> {
        let servers: Vec<_> =
            self.servers.lock().iter().filter(|server| matters(&server.settings)).cloned().collect();
        join_all(servers.iter().map(|server| server.settle())).await;
        servers.iter().filter(|server| server.offer().is_none()).map(|server| server.describe()).collect()
    }

    pub fn find_tool(&self, name: &str) -> Option<Arc<RemoteTool>> {
        self.offers().iter().flat_map(|offer| &offer.tools).find(|tool| tool.name == name).cloned()
    }

    pub fn states(&self, servers: &[ToolServer]) -> Vec<(String, ServerState)> {
        let started = self.servers.lock();
        let state = |name: &str| {
            let server = started.iter().find(|server| server.settings.name == name);
            match server.map(|server| server.state()) {
                None | Some(State::Starting) => ServerState::Pending,
                Some(State::Ready(_)) => ServerState::Connected,
                Some(State::Failed(_)) => ServerState::Failed,
            }
        };
        servers
            .iter()
            .filter(|server| server.is_mcp())
            .map(|server| (server.name.clone(), state(&server.name)))
            .collect()
    }

    /// Returns a line about the state of each server.
    pub fn status(&self) -> Vec<String> {
        self.servers.lock().iter().map(|server| server.describe()).collect()
    }
}
