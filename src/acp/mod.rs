//! `emend acp` turns Agent Client Protocol messages into engine commands, and engine events back into messages.
//! No other module knows an ACP type.

mod client;
mod content;
mod questions;
mod quirks;
mod server;
mod session;
mod updates;

use std::io;
use std::process::ExitCode;
use std::sync::Arc;

use agent_client_protocol::v1::Responder;
use agent_client_protocol::v1::schema::{CancelNotification, ClientRequest};
use agent_client_protocol::{Agent, Error, ErrorCode, Lines};
use tokio::sync::{Semaphore, mpsc};

use self::client::Client;
use self::server::Server;
use crate::config::Sources;
use crate::sys::platform::{self, Signals};
use crate::sys::{json, stdio};

/// At most this many updates wait for the client to read them. The library's own queue has no bound.
const MAX_UNWRITTEN: usize = 256;

enum Incoming {
    Request(Box<ClientRequest>, Responder),
    Cancel(CancelNotification),
}

/// Serves one client on stdio, until it goes away.
pub async fn serve(sources: Sources) -> io::Result<ExitCode> {
    let mut signals = Signals::new()?;
    let permits = Arc::new(Semaphore::new(MAX_UNWRITTEN));
    let (requests, mut inbox) = mpsc::channel(16);
    let cancels = requests.clone();
    let mut server = Server::new(sources);
    let agent = Agent
        .v1()
        .name("emend")
        .on_receive_request(
            async move |request: ClientRequest, responder: Responder, _| {
                requests
                    .send(Incoming::Request(Box::new(request), responder))
                    .await
                    .map_err(|_| Error::internal_error())
            },
            agent_client_protocol::on_receive_request!(),
        )
        .on_receive_notification(
            async move |cancel: CancelNotification, _| {
                cancels.send(Incoming::Cancel(cancel)).await.map_err(|_| Error::internal_error())
            },
            agent_client_protocol::on_receive_notification!(),
        );
    let served = agent.connect_with(transport(permits.clone()), async |connection| {
        loop {
            tokio::select! {
                biased;
                Some(incoming) = inbox.recv() => {
                    server.take(incoming, Client::new(connection.clone(), permits.clone())).await
                }
                () = connection.incoming_closed() => return Ok(()),
            }
        }
    });
    let code = tokio::select! {
        served = served => served.map(|()| 0).map_err(|error| io::Error::other(format!("the connection failed: {}", error.message))),
        code = signals.next() => Ok(code),
        () = platform::output_closed() => Ok(0),
    };
    permits.close();
    server.close().await;
    code.map(ExitCode::from)
}

fn transport(
    permits: Arc<Semaphore>,
) -> Lines<impl futures::Sink<String, Error = io::Error>, impl futures::Stream<Item = io::Result<String>>> {
    let output = futures::sink::unfold(permits, async |permits, line: String| {
        stdio::print(&(line + "\n")).await?;
        if permits.available_permits() < MAX_UNWRITTEN {
            permits.add_permits(1);
        }
        Ok(permits)
    });
    // A line that cannot be read is replaced by text that is not JSON, so the client gets a parse error.
    let input = futures::stream::unfold(stdio::lines(), async |mut lines| {
        let line = lines.recv().await?.unwrap_or_else(str::to_owned);
        let line = json::check_size(line.as_bytes()).map_or_else(|error| error.to_string(), |()| line);
        Some((Ok(line), lines))
    });
    Lines::new(output, input)
}

fn invalid(problem: impl Into<String>) -> Error {
    Error::new(ErrorCode::INVALID_PARAMS, problem)
}

fn needs_model(problem: impl Into<String>) -> Error {
    Error::new(ErrorCode::AUTH_REQUIRED, problem)
}

fn failure(problem: impl Into<String>) -> Error {
    Error::new(ErrorCode::INTERNAL_ERROR, problem)
}

/// Sends a response. A failure is ignored, because it means that the client is gone and there is nobody to tell.
fn respond(responder: Responder, result: Result<impl serde::Serialize, Error>) {
    let _ = responder.respond_with_result(result.map(|response| serde_json::json!(response)));
}
