//! Each server runs in a task of its own, and is starting, ready or failed.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout, timeout_at};

use super::connection::Connection;
use super::offer::Offer;
use super::{News, ServerEnvironment, discovery};
use crate::api::text::counted;
use crate::config::{ToolServer, Transport};

/// A server gets this long to start, because a first `npx` or `uvx` has to download it.
const START_TIME: Duration = Duration::from_secs(120);
/// A run waits for a server only until this long after the server's start.
const MAX_WAIT: Duration = Duration::from_secs(15);

pub struct Server {
    pub settings: Arc<ToolServer>,
    state: watch::Receiver<State>,
    started: Instant,
    /// Dropping this task ends the server.
    _task: JoinSet<()>,
}

#[derive(Clone)]
pub enum State {
    Starting,
    Ready(Arc<Offer>),
    /// The server failed, and the string is a phrase that is meant to follow its name.
    Failed(String),
}

impl Server {
    /// Starts the server in the background. A failure is reported to the user, unless the server never became
    /// ready and the cause is `last_failure` again.
    pub fn start(
        settings: ToolServer,
        server_environment: &ServerEnvironment,
        news: &Arc<News>,
        last_failure: Option<String>,
    ) -> Arc<Self> {
        let settings = Arc::new(settings);
        let (sender, state) = watch::channel(State::Starting);
        let mut task = JoinSet::new();
        let own = settings.clone();
        let server_environment = server_environment.clone();
        let news = news.clone();
        task.spawn(async move {
            let Err(cause) = serve(&own, &server_environment, &sender, &news).await else { return };
            let cause = server_environment.secrets.scrub_line(&cause);
            let was_ready = matches!(sender.send_replace(State::Failed(cause.clone())), State::Ready(_));
            if was_ready || last_failure.as_ref() != Some(&cause) {
                news.add(format!("{} {cause}. The next prompt tries it again.", subject(&own)));
            }
        });
        Arc::new(Self { settings, state, started: Instant::now(), _task: task })
    }

    pub fn state(&self) -> State {
        self.state.borrow().clone()
    }

    pub fn offer(&self) -> Option<Arc<Offer>> {
        if let State::Ready(offer) = self.state() { Some(offer) } else { None }
    }

    pub async fn settle(&self) {
        let mut state = self.state.clone();
        let _ =
            timeout_at(self.started + MAX_WAIT, state.wait_for(|state| !matches!(state, State::Starting)))
                .await;
    }

    pub fn describe(&self) -> String {
        let state = match self.state() {
            State::Starting => "is still starting".to_owned(),
            State::Ready(offer) => {
                format!(
                    "has {} and {}",
                    counted(offer.tools.len(), "tool"),
                    counted(offer.prompts.len(), "prompt")
                )
            }
            State::Failed(cause) => cause,
        };
        format!("{} {state}", subject(&self.settings))
    }
}

fn subject(settings: &ToolServer) -> String {
    format!("{}{}", if settings.is_mcp() { "The MCP server " } else { "" }, settings.name)
}

async fn serve(
    settings: &Arc<ToolServer>,
    server_environment: &ServerEnvironment,
    state: &watch::Sender<State>,
    news: &News,
) -> Result<(), String> {
    let time = START_TIME.min(settings.timeout);
    let late = |_| format!("did not answer within {} s", time.as_secs_f64());
    if let Transport::Commands { discover, .. } = &settings.transport {
        let (offer, refused) = timeout(time, discovery::discover(discover, settings, server_environment))
            .await
            .map_err(late)??;
        if !refused.is_empty() {
            news.add(format!(
                "These discovered tools are left out, as rules would take them for built-in ones: {}",
                refused.join(", ")
            ));
        }
        state.send_replace(State::Ready(Arc::new(offer)));
        return Ok(());
    }
    let mut connection =
        timeout(time, Connection::open(settings, server_environment)).await.map_err(late)??;
    loop {
        let offer = timeout(time, connection.list(settings)).await.map_err(late)??;
        state.send_replace(State::Ready(Arc::new(offer)));
        connection.changed().await?;
    }
}
