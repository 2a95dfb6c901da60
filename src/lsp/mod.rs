//! The language server turns LSP messages into engine commands, and engine events back into LSP messages.
//! No other module knows an LSP type.

mod actions;
mod commands;
mod completion;
mod current;
mod documents;
mod drafts;
mod editor;
mod failures;
mod features;
mod lenses;
mod marks;
mod names;
mod peer;
mod places;
mod positions;
mod predictions;
mod query;
mod server;
mod session;
mod startup;
mod state;
mod transport;
mod uris;
mod view;

use std::process::ExitCode;
use std::sync::{Arc, OnceLock};

use tower_lsp::LspService;

use self::server::Server;
use crate::sys::platform::Signals;

/// Serves one editor on stdio, until it says `exit`, sends a signal or goes away.
pub async fn serve() -> std::io::Result<ExitCode> {
    let mut signals = Signals::new()?;
    let session = Arc::new(OnceLock::new());
    let (service, socket) = LspService::build(|client| Server::new(client, Arc::clone(&session)))
        .custom_method("window/workDoneProgress/cancel", Server::cancel_progress)
        .custom_method("emend/preview", Server::preview)
        .custom_method("emend/conversations", Server::conversations)
        .custom_method("emend/models", Server::models)
        .custom_method("emend/places", Server::places)
        .custom_method("emend/draft", Server::draft)
        .custom_method("emend/complete", Server::complete)
        .custom_method("textDocument/inlineCompletion", Server::inline_completion)
        .custom_method("textDocument/copilotInlineEdit", Server::next_edit)
        .finish();
    let on_skipped = |cause: &str, uri: Option<&str>| {
        if let Some(session) = session.get() {
            documents::note_skipped(session, cause, uri);
        }
    };
    let code = tokio::select! {
        code = transport::serve(service, socket, tokio::io::stdin(), tokio::io::stdout(), on_skipped) => code,
        code = signals.next() => code.into(),
    };
    if let Some(session) = session.get() {
        session.close().await;
    }
    Ok(code)
}
