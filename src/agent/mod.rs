//! The engine: it takes commands, emits events, and runs the one loop. It knows no screen.

mod advisers;
mod approvals;
mod caller;
mod catalogue;
mod compression;
mod conversation;
mod engine;
mod gatekeeper;
mod guard;
mod hooking;
mod inbox;
mod ledger;
mod models;
mod overlaid;
mod questions;
mod recap;
mod retry;
mod round_trip;
mod run;
mod scheduler;
mod services;
mod setup;
mod status;
mod storing;
mod subagent;
mod todos;
mod undo;
mod unsaved;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, watch};

pub use self::caller::{Caller, Errand, Orchestrator};
pub use self::catalogue::Catalogue;
pub use self::inbox::Appointment;
pub use self::scheduler::Answered;
pub use self::services::{Services, Shared};
pub use self::subagent::{Role, Subagent};
use crate::config::{Settings, Sources};
use crate::protocol::{Command, Report};
use crate::tools::Toolbox;
use crate::workspace::Workspace;

const QUEUE_LENGTH: usize = 256;
pub const CLOSING_TIME: Duration = Duration::from_secs(3);

/// A front end's hold on the engine, which closes `commands` as it stops.
pub struct Handle {
    pub commands: mpsc::Sender<Command>,
    pub events: mpsc::Receiver<Report>,
    /// Read again before each run, so that a corrected file needs no restart.
    pub settings: watch::Receiver<Settings>,
    pub catalogue: Catalogue,
}

pub fn start(sources: Sources, workspace: Arc<Workspace>, orchestrator: Box<dyn Orchestrator>) -> Handle {
    let toolbox = Toolbox::built_in().with(orchestrator.tools());
    let (commands, command_queue) = mpsc::channel(QUEUE_LENGTH);
    let (event_queue, events) = mpsc::channel(QUEUE_LENGTH);
    let (settings_sender, settings) = watch::channel(Settings::default());
    let shared = Shared::new(setup::Setup::new(sources, settings_sender), workspace, toolbox, event_queue);
    let catalogue = Catalogue(Arc::downgrade(&shared));
    tokio::spawn(engine::Engine::new(shared, orchestrator).serve(command_queue));
    Handle { commands, events, settings, catalogue }
}

/// Lets the engine run its last hooks, but does not wait long for it.
pub async fn close(commands: &mpsc::Sender<Command>) {
    // If it cannot be told, it has closed already or is too busy to.
    let _ = commands.try_send(Command::Close);
    let _ = tokio::time::timeout(CLOSING_TIME, commands.closed()).await;
}

#[cfg(test)]
mod tests;
