//! This module asks the client to show updates, and to read and write the files that it may have open.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    ReadTextFileRequest, RequestPermissionOutcome, RequestPermissionRequest, SessionId, SessionNotification,
    SessionUpdate, WriteTextFileRequest,
};
use agent_client_protocol::{Error, ErrorCode, JsonRpcRequest};
use async_trait::async_trait;
use tokio::sync::Semaphore;

use crate::api::text::one_line;
use crate::workspace::{RemoteError, RemoteFiles};

const FILE_TIME: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub struct Client {
    connection: ConnectionTo<agent_client_protocol::Client>,
    permits: Arc<Semaphore>,
}

pub enum Answer {
    /// The id of an option, which need not be one that was offered.
    Chosen(Arc<str>),
    /// The user has cancelled the prompt.
    Cancelled,
    /// The client answered with an error, or in a way that is not known.
    Failed,
}

pub struct Files {
    pub client: Client,
    pub session: SessionId,
    pub can_write: bool,
}

impl Client {
    pub fn new(connection: ConnectionTo<agent_client_protocol::Client>, permits: Arc<Semaphore>) -> Self {
        Self { connection, permits }
    }

    /// Sends an update. It waits while the client has too many updates left to read.
    pub async fn update(&self, session: &SessionId, update: SessionUpdate) {
        if let Ok(permit) = self.permits.acquire().await {
            permit.forget();
            let _ = self.connection.send_notification(SessionNotification::new(session.clone(), update));
        }
    }

    /// Asks for permission. Dropping the future withdraws the request.
    pub async fn ask(&self, request: RequestPermissionRequest) -> Answer {
        match self.connection.send_request(request).block_task().await.map(|response| response.outcome) {
            Ok(RequestPermissionOutcome::Selected(chosen)) => Answer::Chosen(chosen.option_id.0),
            Ok(RequestPermissionOutcome::Cancelled) => Answer::Cancelled,
            _ => Answer::Failed,
        }
    }
}

impl Files {
    async fn request<R: JsonRpcRequest>(
        &self,
        request: R,
    ) -> Result<Result<R::Response, Error>, RemoteError> {
        let answer = self.client.connection.send_request(request).block_task();
        tokio::time::timeout(FILE_TIME, answer).await.map_err(|_| RemoteError::Silent)
    }
}

fn refusal(error: Error) -> RemoteError {
    RemoteError::Refused(one_line(&error.message, 200))
}

#[async_trait]
impl RemoteFiles for Files {
    async fn read(&self, path: &Path) -> Result<Option<String>, RemoteError> {
        match self.request(ReadTextFileRequest::new(self.session.clone(), path)).await? {
            Err(error) if error.code == ErrorCode::RESOURCE_NOT_FOUND => Ok(None),
            file => file.map(|file| Some(file.content)).map_err(refusal),
        }
    }

    fn can_write(&self) -> bool {
        self.can_write
    }

    async fn write(&self, path: &Path, text: String) -> Result<(), RemoteError> {
        self.request(WriteTextFileRequest::new(self.session.clone(), path, text))
            .await?
            .map(drop)
            .map_err(refusal)
    }
}
