//! Everything that exists once the editor has introduced itself.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::{mpsc, watch};
use tower_lsp::lsp_types::InitializeParams;

use super::editor::LspEditor;
use super::features::Features;
use super::peer::Peer;
use super::uris;
use super::view::{self, Chat, ViewFiles, ViewRequest, ViewState};
use crate::agent;
use crate::api::{ApprovalId, Command, Level, Verdict};
use crate::config::{Settings, Sources};
use crate::orchestration::{self, Lifetime};
use crate::store::ConversationStore;
use crate::sys::blocking;
use crate::workspace::{Roots, Workspace};

const MAX_VIEW_REQUESTS: usize = 64;

pub struct Session {
    pub peer: Peer,
    pub features: Features,
    pub workspace: Arc<Workspace>,
    pub store: ConversationStore,
    pub catalog: agent::CommandCatalog,
    pub settings: watch::Receiver<Settings>,
    pub view_state: watch::Sender<ViewState>,
    pub chat: Chat,
    pub files: ViewFiles,
    engine: mpsc::Sender<Command>,
    view_requests: mpsc::Sender<ViewRequest>,
}

impl Session {
    pub async fn start(peer: Peer, params: InitializeParams) -> Arc<Self> {
        let features = Features::of(&params);
        let mut folders: Vec<PathBuf> = params
            .workspace_folders
            .iter()
            .flatten()
            .filter_map(|folder| uris::folder_of(&folder.uri))
            .collect();
        if folders.is_empty() {
            folders.extend(params.root_uri.as_ref().and_then(uris::folder_of));
        }
        let roots = blocking::run(|| {
            Roots::new(folders, std::env::current_dir().unwrap_or_else(|_| std::env::temp_dir()))
        })
        .await;
        let overrides = ("initializationOptions", params.initialization_options.unwrap_or_default());
        let sources = Sources { project: roots.first(), overrides, ..Sources::default() };
        let store = ConversationStore::of(&sources.project);
        let workspace = Workspace::new(roots, Some(Box::new(LspEditor { peer: peer.clone(), features })));

        let agent::Handle { commands, events, settings, catalog, .. } =
            orchestration::start(sources, workspace.clone(), Lifetime::Interactive);
        let (view_requests, view_queue) = mpsc::channel(MAX_VIEW_REQUESTS);
        let (view_state, chat, files) = Default::default();
        let session = Arc::new(Self {
            peer,
            features,
            workspace,
            store,
            catalog,
            settings,
            view_state,
            chat,
            files,
            engine: commands,
            view_requests,
        });
        view::start(&session, events, view_queue);
        session
    }

    /// Never waits. Returns whether the engine took the command.
    pub fn command(&self, command: Command) -> bool {
        let taken = self.engine.try_send(command).is_ok();
        if !taken {
            self.say(Level::Error, "Too many commands at once: the last one was dropped");
        }
        taken
    }

    pub async fn close(&self) {
        agent::close(&self.engine).await;
    }

    /// Returns whether the approval was still pending.
    pub fn answer(&self, id: ApprovalId, verdict: Verdict) -> bool {
        let is_pending = self.view_state.borrow().pending(id).is_some();
        is_pending
            && self.command(Command::Answer(id, verdict))
            && self.view_state.send_if_modified(|view_state| view_state.settle(id))
    }

    /// Never waits.
    pub fn send(&self, request: ViewRequest) {
        if self.view_requests.try_send(request).is_err() {
            tracing::warn!("the editor is not reading its messages, so one was dropped");
        }
    }

    pub fn say(&self, level: Level, text: impl Into<String>) {
        self.send(ViewRequest::Say(level, text.into()));
    }

    /// Records where things are without redrawing: editors move diagnostics along by themselves.
    pub fn track(&self, update: impl FnOnce(&mut ViewState)) {
        self.view_state.send_if_modified(|view_state| {
            update(view_state);
            false
        });
    }
}
