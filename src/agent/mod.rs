//! The engine: it takes commands, emits events, and runs the one loop. It knows no screen.

mod approvals;
mod conversation;
mod engine;
mod gatekeeper;
mod inbox;
mod ledger;
mod models;
mod retry;
mod round_trip;
mod run;
mod scheduler;
mod undo;
mod unsaved;

use std::sync::Arc;

use tokio::sync::{mpsc, watch};

use crate::config::{Settings, Sources};
use crate::permissions::Gate;
use crate::protocol::text::one_line;
use crate::protocol::{Command, Event, Level};
use crate::tools::Toolbox;
use crate::workspace::Workspace;

const QUEUE_LENGTH: usize = 256;

/// A front end's hold on the engine, which stops when `commands` is dropped.
pub struct Handle {
    pub commands: mpsc::Sender<Command>,
    pub events: mpsc::Receiver<Event>,
    /// Read again before each run, so that a corrected file needs no restart.
    pub settings: watch::Receiver<Settings>,
}

pub fn start(sources: Sources, workspace: Arc<Workspace>) -> Handle {
    start_with(sources, workspace, Toolbox::built_in())
}

fn start_with(sources: Sources, workspace: Arc<Workspace>, toolbox: Toolbox) -> Handle {
    let (commands, command_queue) = mpsc::channel(QUEUE_LENGTH);
    let (event_queue, events) = mpsc::channel(QUEUE_LENGTH);
    let (settings_sender, settings) = watch::channel(Settings::default());
    let services = Services {
        gate: Gate::new(workspace.clone()),
        workspace,
        toolbox,
        approvals: approvals::Approvals::default(),
        inbox: inbox::Inbox::default(),
        models: models::Models::default(),
        ledger: ledger::Ledger::default(),
        events: event_queue,
    };
    tokio::spawn(engine::Engine::new(services, sources, settings_sender).serve(command_queue));
    Handle { commands, events, settings }
}

/// What the engine shares with its runs.
struct Services {
    workspace: Arc<Workspace>,
    toolbox: Toolbox,
    gate: Gate,
    approvals: approvals::Approvals,
    inbox: inbox::Inbox,
    models: models::Models,
    ledger: ledger::Ledger,
    events: mpsc::Sender<Event>,
}

impl Services {
    async fn emit(&self, event: Event) {
        // With the front end gone there is nobody to tell, and the engine is about to stop.
        let _ = self.events.send(event).await;
    }

    async fn notify(&self, level: Level, text: &str) {
        self.emit(Event::Notice(level, one_line(text, 400))).await;
    }
}

#[cfg(test)]
mod tests;
