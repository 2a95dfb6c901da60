//! The engine: it takes commands, emits events, and runs the one loop. It knows no screen.

mod caller;
mod calls;
mod catalog;
mod compression;
mod conversation;
mod loop_guard;
mod manager;
mod models;
mod requests;
mod run;
mod scheduled_prompts;
mod subagent;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, watch};

pub use self::caller::{Caller, InternalCall, Orchestrator};
pub use self::calls::scheduler::Answered;
pub use self::catalog::CommandCatalog;
pub use self::conversation::{Conversation, Runtime};
pub use self::requests::{Requests, TOO_MANY_REQUESTS};
pub use self::scheduled_prompts::ScheduledPrompt;
pub use self::subagent::{Role, Subagent};
use crate::api::{Command, Event, Report};
use crate::config::{Settings, Sources};
use crate::mcp::Hosted;
use crate::workspace::Workspace;

const QUEUE_LENGTH: usize = 256;
const CLOSING_TIME: Duration = Duration::from_secs(3);

/// A front end's hold on the engine, which closes `commands` as it stops.
pub struct Handle {
    pub commands: mpsc::Sender<Command>,
    pub events: mpsc::Receiver<Report>,
    /// Read again before each run, so that a corrected file needs no restart.
    pub settings: watch::Receiver<Settings>,
    pub catalog: CommandCatalog,
    /// A front end that hosts no server drops this.
    pub hosted: mpsc::Receiver<Hosted>,
}

pub fn start(sources: Sources, workspace: Arc<Workspace>, orchestrator: Box<dyn Orchestrator>) -> Handle {
    let (commands, command_queue) = mpsc::channel(QUEUE_LENGTH);
    let (event_queue, events) = mpsc::channel(QUEUE_LENGTH);
    let (settings_sender, settings) = watch::channel(Settings::default());
    let (host, hosted) = mpsc::channel(1);
    let setup = conversation::settings::Setup::new(sources, settings_sender, host);
    let shared = Runtime::new(setup, workspace, orchestrator, event_queue);
    let catalog = CommandCatalog(Arc::downgrade(&shared));
    tokio::spawn(manager::Engine::new(shared).serve(command_queue));
    Handle { commands, events, settings, catalog, hosted }
}

/// Lets the engine run its last hooks, but does not wait long for it.
pub async fn close(commands: &mpsc::Sender<Command>) {
    // If it cannot be told, it has closed already or is too busy to.
    let _ = commands.try_send(Command::Close);
    let _ = tokio::time::timeout(CLOSING_TIME, commands.closed()).await;
}

impl Handle {
    /// Like `close`. Its last notices go to stderr, as they may say where it has left an agent's work.
    pub async fn close(mut self) {
        let mut closed = std::pin::pin!(close(&self.commands));
        loop {
            let report = tokio::select! {
                biased;
                report = self.events.recv() => report,
                () = &mut closed => None,
            };
            match report.map(|report| report.event) {
                Some(Event::Notice(_, text)) => crate::sys::stdio::log(&format!("emend: {text}\n")).await,
                Some(_) => {}
                None => return,
            }
        }
    }
}

#[cfg(test)]
mod tests;
