//! The engine: it takes commands, emits events, and runs the one loop. It knows no screen.

mod advisers;
mod approvals;
mod conversation;
mod engine;
mod gatekeeper;
mod hooking;
mod inbox;
mod ledger;
mod models;
mod overlaid;
mod retry;
mod round_trip;
mod run;
mod scheduler;
mod setup;
mod status;
mod todos;
mod undo;
mod unsaved;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};

use crate::config::{Settings, Sources};
use crate::hooks::Hooks;
use crate::permissions::{Classifier, Gate};
use crate::protocol::text::one_line;
use crate::protocol::{Command, Event, Level, Todo};
use crate::tools::Toolbox;
use crate::workspace::Workspace;

const QUEUE_LENGTH: usize = 256;
const CLOSING_TIME: Duration = Duration::from_secs(3);

/// A front end's hold on the engine, which closes `commands` as it stops.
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
    let services =
        Services::new(setup::Setup::new(sources, settings_sender), workspace, toolbox, event_queue);
    tokio::spawn(engine::Engine::new(services).serve(command_queue));
    Handle { commands, events, settings }
}

/// Lets the engine run its last hooks, but does not wait long for it.
pub async fn close(commands: &mpsc::Sender<Command>) {
    // If it cannot be told, it has closed already or is too busy to.
    let _ = commands.try_send(Command::Close);
    let _ = tokio::time::timeout(CLOSING_TIME, commands.closed()).await;
}

/// What the engine shares with its runs.
struct Services {
    setup: setup::Setup,
    workspace: Arc<Workspace>,
    toolbox: Toolbox,
    gate: Arc<Gate>,
    classifier: Classifier,
    hooks: Hooks,
    /// Why a hook wants the run to end.
    halt: Mutex<Option<String>>,
    approvals: approvals::Approvals,
    inbox: inbox::Inbox,
    models: Arc<models::Models>,
    ledger: Arc<ledger::Ledger>,
    advisers: Arc<advisers::Advisers>,
    last_call: AtomicU64,
    todos: Mutex<Vec<Todo>>,
    reported: Mutex<status::Reported>,
    events: mpsc::Sender<Event>,
}

impl Services {
    fn new(
        setup: setup::Setup,
        workspace: Arc<Workspace>,
        toolbox: Toolbox,
        events: mpsc::Sender<Event>,
    ) -> Self {
        let (models, ledger) = (Arc::<models::Models>::default(), Arc::<ledger::Ledger>::default());
        Self {
            gate: Arc::new(Gate::new(workspace.clone())),
            classifier: Classifier::default(),
            hooks: Hooks::default(),
            halt: Mutex::default(),
            approvals: approvals::Approvals::default(),
            inbox: inbox::Inbox::default(),
            advisers: Arc::new(advisers::Advisers { models: models.clone(), ledger: ledger.clone() }),
            last_call: AtomicU64::default(),
            todos: Mutex::default(),
            reported: Mutex::default(),
            setup,
            workspace,
            toolbox,
            models,
            ledger,
            events,
        }
    }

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
