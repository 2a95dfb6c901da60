//! This module sends requests and notifications to the editor.

use tower_lsp::lsp_types::notification::Notification;
use tower_lsp::lsp_types::request::Request;
use tower_lsp::{Client, jsonrpc};

/// tower-lsp's client, in a form that is safe to stop waiting on.
#[derive(Clone)]
pub struct Peer(Client);

impl Peer {
    pub fn new(client: Client) -> Self {
        Self(client)
    }

    /// Sends a request. tower-lsp panics on an answer that nobody waits for, so a separate task always waits for
    /// it.
    pub async fn request<R: Request<Params: Send, Result: Send> + 'static>(
        &self,
        params: R::Params,
    ) -> jsonrpc::Result<R::Result> {
        let client = self.0.clone();
        tokio::spawn(async move { client.send_request::<R>(params).await })
            .await
            .unwrap_or_else(|_| Err(jsonrpc::Error::internal_error()))
    }

    pub async fn notify<N: Notification>(&self, params: N::Params) {
        self.0.send_notification::<N>(params).await;
    }
}
