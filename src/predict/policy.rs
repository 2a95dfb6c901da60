//! The settings and the rules for reading files, as predictions need them. The engine reads its own before each run,
//! and a prediction cannot wait for one.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::config::{Model, PredictionSettings, Sources};
use crate::permissions::{self, Gate, Screen};
use crate::sys::blocking;
use crate::workspace::{BufferKind, BufferView, Workspace};

/// A change to the settings that is made outside the editor counts after this long.
const MAX_AGE: Duration = Duration::from_secs(1);

pub struct Policy {
    pub settings: PredictionSettings,
    /// Each is `None` if no model is named, and an error is a line for the user.
    pub completion_model: Option<Result<Model, String>>,
    pub next_edit_model: Option<Result<Model, String>>,
    /// There is none while no model is named.
    screen: Option<Screen>,
}

pub struct Policies {
    sources: Sources,
    workspace: Arc<Workspace>,
    /// The time is that at which reading began.
    latest: tokio::sync::Mutex<Option<(Instant, Arc<Policy>)>>,
    saved_at: Mutex<Instant>,
}

impl Policy {
    /// Whether the buffer's text may go to a model with nobody asked. This function blocks.
    pub fn may_send(&self, buffer: &BufferView) -> bool {
        let is_open = |screen: &Screen| {
            [&buffer.path, &buffer.key].iter().all(|path| screen.is_ordinary(path))
                && screen.may_quote(&buffer.path)
        };
        buffer.kind == BufferKind::Document
            && !self.settings.is_disabled_for(&buffer.language)
            && self.screen.as_ref().is_some_and(is_open)
    }
}

impl Policies {
    pub fn new(sources: Sources, workspace: Arc<Workspace>) -> Self {
        Self { sources, workspace, latest: Default::default(), saved_at: Mutex::new(Instant::now()) }
    }

    pub async fn current(&self) -> Arc<Policy> {
        let mut latest = self.latest.lock().await;
        let now = Instant::now();
        if let Some((read_at, policy)) = &*latest
            && now - *read_at < MAX_AGE
            && *read_at > *self.saved_at.lock()
        {
            return policy.clone();
        }
        let (sources, workspace) = (self.sources.clone(), self.workspace.clone());
        let policy = Arc::new(blocking::run(move || load(&sources, workspace)).await);
        latest.insert((now, policy)).1.clone()
    }

    /// Has them read again at the next need, because a file that was saved may hold settings or rules.
    pub fn expire(&self) {
        *self.saved_at.lock() = Instant::now();
    }
}

fn load(sources: &Sources, workspace: Arc<Workspace>) -> Policy {
    let settings = permissions::load_settings(sources);
    let resolve = |name: &Option<String>| name.as_deref().map(|name| settings.models.resolve_named(name));
    let completion_model = resolve(&settings.prediction.completion_model);
    let next_edit_model = resolve(&settings.prediction.next_edit_model);
    let screen = (completion_model.is_some() || next_edit_model.is_some()).then(|| {
        let gate = Gate::new(workspace);
        gate.configure(settings.mode, settings.permissions.clone());
        gate.screen()
    });
    Policy { settings: settings.prediction, completion_model, next_edit_model, screen }
}
