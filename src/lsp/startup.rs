//! This module starts the engine and the tasks that serve the editor, once the editor has sent `initialize`.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::{mpsc, watch};
use tower_lsp::lsp_types::InitializeParams;

use super::editor::LspEditor;
use super::features::Features;
use super::peer::Peer;
use super::session::Session;
use super::state::chat::Chat;
use super::state::files::ViewFiles;
use super::state::predictions::Predictions;
use super::state::request::ViewRequest;
use super::{current, predictions, uris, view};
use crate::agent::{Connection, FrontEndKind};
use crate::api::Level;
use crate::config::Sources;
use crate::orchestration;
use crate::predict::Predictor;
use crate::syntax::SyntaxTrees;
use crate::sys::blocking;
use crate::workspace::{Roots, Workspace};

const MAX_VIEW_REQUESTS: usize = 64;
const MAX_QUEUED_COMMANDS: usize = 256;

pub async fn start(peer: Peer, params: InitializeParams) -> Arc<Session> {
    let features = Features::of(&params);
    let mut folders: Vec<PathBuf> =
        params.workspace_folders.iter().flatten().filter_map(|folder| uris::folder_of(&folder.uri)).collect();
    if folders.is_empty() {
        folders.extend(params.root_uri.as_ref().and_then(uris::folder_of));
    }
    let roots = blocking::run(|| {
        Roots::new(folders, std::env::current_dir().unwrap_or_else(|_| std::env::temp_dir()))
    })
    .await;
    let overrides = ("initializationOptions", params.initialization_options.unwrap_or_default());
    let sources = Sources { project: roots.first(), overrides, ..Sources::default() };
    let workspace = Workspace::new(roots, Some(Box::new(LspEditor { peer: peer.clone(), features })));

    let (manager, _) = orchestration::start(sources.clone(), workspace.clone());
    let Connection { manager, conversation, events } =
        manager.attach(FrontEndKind::Editor, workspace.clone()).await;
    let (commands, command_queue) = mpsc::channel(MAX_QUEUED_COMMANDS);
    let (view_requests, view_queue) = mpsc::channel(MAX_VIEW_REQUESTS);
    let warnings = view_requests.clone();
    // If the queue is full, the editor is not reading its messages.
    let warn = Arc::new(move |line| drop(warnings.try_send(ViewRequest::Say(Level::Warning, line))));
    let session = Arc::new(Session {
        predictor: Predictor::new(sources, workspace.clone(), warn),
        predictions: Predictions::default(),
        peer,
        features,
        workspace,
        catalog: manager.catalog.clone(),
        settings: manager.settings.clone(),
        view_state: watch::Sender::default(),
        chat: Chat::default(),
        files: ViewFiles::default(),
        trees: SyntaxTrees::default(),
        commands,
        view_requests: view_requests.clone(),
    });
    view::start(&session, conversation.clone(), events, view_queue);
    predictions::start(&session);
    tokio::spawn(current::forward(manager, conversation, command_queue, view_requests));
    session
}
