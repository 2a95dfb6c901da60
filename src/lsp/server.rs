//! This module implements the LSP methods. None of them waits for the editor or for the engine.

use std::sync::{Arc, OnceLock};

use serde_json::{Value, json};
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::*;
use tower_lsp::{Client, LanguageServer};

use super::peer::Peer;
use super::predictions::{ghost, next_edit};
use super::session::Session;
use super::state::place::Place;
use super::view::progress;
use super::{actions, commands, completion, documents, drafts, lenses, marks, names, places, startup, uris};
use crate::agent::Overview;
use crate::api::Level;
use crate::sys::blocking;
use crate::{api, providers};

pub struct Server {
    peer: Peer,
    session: Arc<OnceLock<Arc<Session>>>,
}

impl Server {
    pub fn new(client: Client, session: Arc<OnceLock<Arc<Session>>>) -> Self {
        Self { peer: Peer::new(client), session }
    }

    fn session(&self) -> &Arc<Session> {
        self.session.get().expect("tower-lsp passes on nothing before `initialize` has succeeded")
    }

    pub async fn cancel_progress(&self, params: WorkDoneProgressCancelParams) {
        let runs = self.session().view_state.borrow().runs.clone();
        if let Some((key, _)) = runs.into_iter().find(|&(_, run)| progress::token(run) == params.token) {
            self.session().command(api::Command::Cancel(Some(key)));
        }
    }

    /// Answers `emend/conversations` with the project's conversations, the latest first.
    pub async fn conversations(&self, _: Value) -> Result<Value> {
        let describe = |Overview { listed, state }| json!({ "age": listed.age(), "id": listed.id, "title": listed.title, "state": state.to_string() });
        Ok(self.session().catalog.conversations().await.into_iter().map(describe).collect())
    }

    /// Answers `emend/places` with the files and lines that a text cites.
    pub async fn places(&self, params: Value) -> Result<Value> {
        Ok(json!(
            places::cited_in(self.session(), params["text"].as_str().unwrap_or_default().to_owned()).await
        ))
    }

    /// Answers `emend/draft`, which stores the text that it is given, and with none returns the stored one.
    pub async fn draft(&self, params: Value) -> Result<Value> {
        let Some(text) = params["text"].as_str() else {
            return Ok(drafts::load(self.session()).await.into());
        };
        drafts::save(self.session(), text).await;
        Ok(Value::Null)
    }

    /// Answers `emend/models` with the names that `emend.model` takes, those that the server lists included.
    pub async fn models(&self, _: Value) -> Result<Value> {
        let catalog = self.session().settings.borrow().models.clone();
        let (names, problem) = providers::offered_models(&catalog).await;
        if let Some(problem) = problem {
            self.session().say(Level::Warning, problem);
        }
        Ok(json!(names))
    }

    /// Answers `emend/complete`, which is for a client with a prompt box of its own.
    pub async fn complete(&self, params: Value) -> Result<Value> {
        Ok(json!(completion::complete(self.session(), params["text"].as_str().unwrap_or_default()).await))
    }

    pub async fn inline_completion(&self, at: TextDocumentPositionParams) -> Result<Value> {
        Ok(ghost::inline(self.session(), at).await)
    }

    pub async fn next_edit(&self, params: next_edit::Params) -> Result<Value> {
        Ok(next_edit::answer(self.session(), params).await)
    }

    /// Answers `emend/preview` with the whole file before and after a pending edit.
    pub async fn preview(&self, params: Value) -> Result<Value> {
        let view_state = self.session().view_state.borrow();
        let pending = params["id"].as_u64().and_then(|id| view_state.pending(id));
        let texts = pending.and_then(|pending| pending.approval.question.texts.as_ref());
        Ok(texts.map(|texts| json!({ "before": texts.before, "after": texts.after })).unwrap_or_default())
    }
}

#[tower_lsp::async_trait]
impl LanguageServer for Server {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        self.session
            .set(startup::start(self.peer.clone(), params).await)
            .map_err(|_| Error::invalid_request())?;
        let sync = TextDocumentSyncOptions {
            open_close: Some(true),
            change: Some(TextDocumentSyncKind::INCREMENTAL),
            save: Some(true.into()),
            ..Default::default()
        };
        let folders = WorkspaceFoldersServerCapabilities {
            supported: Some(true),
            change_notifications: Some(OneOf::Left(true)),
        };
        let capabilities = ServerCapabilities {
            position_encoding: Some(self.session().features.encoding.kind()),
            text_document_sync: Some(sync.into()),
            code_action_provider: Some(true.into()),
            // There are no trigger characters, because they would set off other servers' completion in every file.
            completion_provider: (!self.session().features.has_own_ui).then(CompletionOptions::default),
            hover_provider: Some(true.into()),
            code_lens_provider: self
                .session()
                .features
                .lenses
                .then_some(CodeLensOptions { resolve_provider: None }),
            execute_command_provider: Some(ExecuteCommandOptions {
                commands: names::all_commands(),
                ..Default::default()
            }),
            experimental: Some(
                json!({ "emend": ["save", "query", "events", "ui", "preview", "conversations", "complete", "compare", "places", "draft", "predictions"] }),
            ),
            workspace: Some(WorkspaceServerCapabilities {
                workspace_folders: Some(folders),
                file_operations: None,
            }),
            ..Default::default()
        };
        let server_info = Some(ServerInfo {
            name: "emend".to_owned(),
            version: Some(env!("CARGO_PKG_VERSION").to_owned()),
        });
        Ok(InitializeResult { capabilities, server_info })
    }

    async fn shutdown(&self) -> Result<()> {
        drafts::save_from_chat(self.session()).await;
        self.session().command(api::Command::Close);
        Ok(())
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        documents::open(self.session(), params.text_document).await;
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        documents::change(self.session(), params);
    }

    async fn did_save(&self, params: DidSaveTextDocumentParams) {
        documents::save(self.session(), &params.text_document.uri);
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        if self
            .session()
            .chat
            .buffer(&self.session().workspace)
            .is_some_and(|chat| chat.key == uris::key_of(&params.text_document.uri))
        {
            drafts::save_from_chat(self.session()).await;
        }
        documents::close(self.session(), &params.text_document.uri);
    }

    // Editors send this unasked, and tower-lsp's default logs a warning.
    async fn did_change_configuration(&self, _: DidChangeConfigurationParams) {}

    async fn did_change_workspace_folders(&self, params: DidChangeWorkspaceFoldersParams) {
        let paths = |folders: &[WorkspaceFolder]| {
            folders.iter().filter_map(|folder| uris::folder_of(&folder.uri)).collect::<Vec<_>>()
        };
        let workspace = self.session().workspace.clone();
        let added = paths(&params.event.added);
        let removed = paths(&params.event.removed);
        blocking::run(move || workspace.roots.change(added, &removed)).await;
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        Ok(Some(actions::list(self.session(), params).await))
    }

    async fn completion(&self, params: CompletionParams) -> Result<Option<CompletionResponse>> {
        let at = params.text_document_position;
        if let Some(list) = ghost::in_menu(self.session(), &at).await {
            return Ok(Some(list.into()));
        }
        Ok(completion::in_chat(self.session(), at).await.map(Into::into))
    }

    async fn code_lens(&self, params: CodeLensParams) -> Result<Option<Vec<CodeLens>>> {
        Ok(Some(lenses::list(self.session(), &uris::key_of(&params.text_document.uri))))
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        let at = params.text_document_position_params;
        let place = Place { key: uris::key_of(&at.text_document.uri), line: at.position.line as usize };
        let markdown = self.session().view_state.borrow().markdown_at(&place);
        let markdown = markdown.into_iter().chain(marks::markdown_at(self.session(), &place));
        let markdown = markdown.reduce(|all, next| format!("{all}\n\n{next}"));
        Ok(markdown.map(|value| Hover {
            contents: HoverContents::Markup(MarkupContent { kind: MarkupKind::Markdown, value }),
            range: None,
        }))
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<Value>> {
        commands::execute(self.session(), &params.command, params.arguments).await;
        Ok(None)
    }
}
