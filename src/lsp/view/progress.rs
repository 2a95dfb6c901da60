//! This module sends `$/progress`: one begin and one end for each run or background agent, and a report for each
//! step.

use std::time::Duration;

use tower_lsp::lsp_types::notification::Progress as ProgressNotification;
use tower_lsp::lsp_types::request::WorkDoneProgressCreate;
use tower_lsp::lsp_types::{
    ProgressParams, ProgressParamsValue, ProgressToken, WorkDoneProgress, WorkDoneProgressBegin,
    WorkDoneProgressCreateParams, WorkDoneProgressEnd, WorkDoneProgressReport,
};

use crate::lsp::peer::Peer;

/// The wait for the editor to accept a token ends after this long. An editor that is slower still gets its messages
/// in order.
const CREATE_TIME: Duration = Duration::from_millis(500);

pub struct Progress {
    peer: Peer,
    token: ProgressToken,
}

pub fn token(run: u64) -> ProgressToken {
    ProgressToken::String(format!("emend-run-{run}"))
}

impl Progress {
    /// Begins a progress item, or returns `None` if the editor refuses it.
    pub async fn begin(peer: Peer, run: u64, title: &str) -> Option<Self> {
        let create =
            peer.request::<WorkDoneProgressCreate>(WorkDoneProgressCreateParams { token: token(run) });
        if let Ok(Err(error)) = tokio::time::timeout(CREATE_TIME, create).await
            && error.code != tower_lsp::jsonrpc::ErrorCode::ParseError
        {
            return None;
        }
        let progress = Self { peer, token: token(run) };
        progress
            .send(WorkDoneProgress::Begin(WorkDoneProgressBegin {
                title: title.to_owned(),
                cancellable: Some(true),
                ..Default::default()
            }))
            .await;
        Some(progress)
    }

    pub async fn report(&self, step: &str) {
        self.send(WorkDoneProgress::Report(WorkDoneProgressReport {
            message: Some(step.to_owned()),
            cancellable: Some(true),
            percentage: None,
        }))
        .await;
    }

    pub async fn end(self, message: String) {
        self.send(WorkDoneProgress::End(WorkDoneProgressEnd { message: Some(message) })).await;
    }

    async fn send(&self, value: WorkDoneProgress) {
        self.peer
            .notify::<ProgressNotification>(ProgressParams {
                token: self.token.clone(),
                value: ProgressParamsValue::WorkDone(value),
            })
            .await;
    }
}
