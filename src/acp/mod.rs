//! `emend acp`: the Agent Client Protocol in, engine commands out, and engine events back.
//! No other module knows an ACP type.

mod client;
mod content;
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
use crate::sys::stdio;

/// Updates that the client has yet to read. The library's own queue has no bound.
const MAX_UNWRITTEN: usize = 256;

enum Incoming {
    Request(Box<ClientRequest>, Responder),
    Cancel(CancelNotification),
}

/// Serves one client on stdio, until it goes away.
pub async fn serve(sources: Sources) -> io::Result<ExitCode> {
    let mut signals = Signals::new()?;
    let room = Arc::new(Semaphore::new(MAX_UNWRITTEN));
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
    let served = agent.connect_with(transport(room.clone()), async |connection| {
        loop {
            tokio::select! {
                biased;
                Some(incoming) = inbox.recv() => server.take(incoming, Client::new(connection.clone(), room.clone())).await,
                () = connection.incoming_closed() => return Ok(()),
            }
        }
    });
    let code = tokio::select! {
        served = served => served.map(|()| 0).map_err(|error| io::Error::other(format!("the connection failed: {}", error.message))),
        code = signals.next() => Ok(code),
        () = platform::output_closed() => Ok(0),
    };
    room.close();
    server.close().await;
    code.map(ExitCode::from)
}

fn transport(
    room: Arc<Semaphore>,
) -> Lines<impl futures::Sink<String, Error = io::Error>, impl futures::Stream<Item = io::Result<String>>> {
    let output = futures::sink::unfold(room, async |room, line: String| {
        stdio::print(&(line + "\n")).await?;
        room.add_permits(usize::from(room.available_permits() < MAX_UNWRITTEN));
        Ok(room)
    });
    // In place of a line that cannot be read go words that are no JSON, so the client gets a parse error.
    let input = futures::stream::unfold(stdio::lines(), async |mut lines| {
        Some((Ok(lines.recv().await?.unwrap_or_else(str::to_owned)), lines))
    });
    Lines::new(output, input)
}

fn invalid(problem: impl Into<String>) -> Error {
    Error::new(ErrorCode::INVALID_PARAMS, problem)
}

fn failure(problem: impl Into<String>) -> Error {
    Error::new(ErrorCode::INTERNAL_ERROR, problem)
}

/// With the client gone, there is nobody to tell.
fn respond(responder: Responder, result: Result<impl serde::Serialize, Error>) {
    let _ = responder.respond_with_result(result.map(|response| serde_json::json!(response)));
}
