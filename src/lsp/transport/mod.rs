//! This module drives the tower-lsp service in place of its own `Server`, which reorders changes, stops
//! reading when handlers are busy, exits on a bad frame and outlives its editor.
//!
//! Here each message is handled to the end before the next is read. So a handler must never
//! wait for the editor: that is for the tasks in `view`, and for the engine.

use std::panic::AssertUnwindSafe;
use std::process::ExitCode;

use futures::future::poll_fn;
use futures::{FutureExt, SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncWrite, BufReader};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tower_lsp::jsonrpc::{Error, ErrorCode, Id, Request, Response};
use tower_lsp::{ClientSocket, LanguageServer, LspService};
use tower_service::Service;

use crate::sys::frames::{self, BadFrame};

/// These methods may finish in the background, because they change nothing after their first wait, and may take a
/// while on a worker thread.
const BACKGROUND_METHODS: &[&str] = &[
    "textDocument/codeAction",
    "textDocument/completion",
    "textDocument/inlineCompletion",
    "textDocument/copilotInlineEdit",
    "emend/complete",
    "emend/conversations",
    "emend/models",
];
/// One more is refused, because to wait for room would hold up the changes behind it.
const MAX_IN_BACKGROUND: usize = 256;
const SERVER_CANCELLED: ErrorCode = ErrorCode::ServerError(-32802);
const MAX_UNSENT: usize = 1_024;

/// Serves until `exit` comes or a stream closes. `on_skipped` is called for each message that was too large, with
/// the URI in it.
pub async fn serve<S: LanguageServer>(
    service: LspService<S>,
    socket: ClientSocket,
    input: impl AsyncRead + Unpin,
    mut output: impl AsyncWrite + Unpin,
    on_skipped: impl Fn(&str, Option<&str>),
) -> ExitCode {
    let (mut own_messages, mut answers) = socket.split();
    let (replies, mut unsent) = mpsc::channel::<Value>(MAX_UNSENT);
    let mut dispatcher = Dispatcher { service, replies, background: JoinSet::new(), shut_down: false };

    let reading = async move {
        let mut input = BufReader::new(input);
        while let Ok(frame) = frames::read(&mut input).await {
            match frame {
                Ok(message) if message["method"] == "exit" => {
                    return if dispatcher.shut_down { ExitCode::SUCCESS } else { ExitCode::FAILURE };
                }
                Ok(message) if message.get("method").is_none() && !message["id"].is_null() => {
                    drop(answers.send(answer(message)).await)
                }
                Ok(message) => dispatcher.dispatch(message).await,
                Err(ref fault @ BadFrame::TooLarge(ref uri)) => {
                    on_skipped(&fault.to_string(), uri.as_deref())
                }
                Err(fault) => dispatcher.report(fault).await,
            }
        }
        ExitCode::SUCCESS
    };
    let writing = async {
        loop {
            tokio::select! {
                biased;
                reply = unsent.recv() => match reply {
                    Some(reply) => frames::write(&mut output, &reply).await?,
                    None => return std::io::Result::Ok(()),
                },
                Some(message) = own_messages.next() => frames::write(&mut output, &message).await?,
            }
        }
    };
    tokio::pin!(writing);
    let code = tokio::select! {
        biased;
        code = reading => code,
        _ = &mut writing => return ExitCode::SUCCESS,
    };
    // The answer to `shutdown` may not have left yet, and the editor may no longer be reading.
    let _ = tokio::time::timeout(std::time::Duration::from_millis(500), writing).await;
    code
}

struct Dispatcher<S> {
    service: LspService<S>,
    replies: mpsc::Sender<Value>,
    background: JoinSet<()>,
    shut_down: bool,
}

impl<S: LanguageServer> Dispatcher<S> {
    async fn dispatch(&mut self, mut message: Value) {
        // tower-lsp refuses `params: null` for a method that takes none.
        if let Some(fields) = message.as_object_mut() {
            fields.retain(|name, value| name != "params" || !value.is_null());
        }
        let id = id_of(&message);
        let Ok(request) = serde_json::from_value::<Request>(message) else {
            return reply(&self.replies, Response::from_error(id, Error::invalid_request())).await;
        };
        if poll_fn(|context| self.service.poll_ready(context)).await.is_err() {
            return;
        }
        self.shut_down |= request.method() == "shutdown";
        let in_background = BACKGROUND_METHODS.contains(&request.method());
        let is_initialize = request.method() == "initialize";
        if in_background && !self.has_room().await {
            let error = Error { message: "Too many requests at once".into(), ..Error::new(SERVER_CANCELLED) };
            return reply(&self.replies, Response::from_error(id, error)).await;
        }

        let call = AssertUnwindSafe(self.service.call(request)).catch_unwind();
        let replies = self.replies.clone();
        let mut handling = Box::pin(async move {
            let response = match call.await {
                Ok(handled) => handled.ok().flatten(),
                // The handler panicked. A notification has no id, and gets no response.
                Err(_) if id == Id::Null => None,
                Err(_) => Some(Response::from_error(id, Error::internal_error())),
            };
            if let Some(response) = response {
                let mut response = json!(response);
                // tower-lsp's types are older than this capability.
                if let Some(capabilities) =
                    response.pointer_mut("/result/capabilities").filter(|_| is_initialize)
                {
                    capabilities["inlineCompletionProvider"] = json!(true);
                }
                reply(&replies, response).await;
            }
        });
        if !in_background {
            handling.await;
        } else if futures::poll!(&mut handling).is_pending() {
            self.background.spawn(handling);
        }
    }

    async fn has_room(&mut self) -> bool {
        if self.background.len() >= MAX_IN_BACKGROUND {
            // Requests that have been superseded end as soon as they get a turn.
            tokio::task::yield_now().await;
        }
        while self.background.try_join_next().is_some() {}
        self.background.len() < MAX_IN_BACKGROUND
    }

    async fn report(&self, fault: BadFrame) {
        tracing::warn!("{fault}");
        reply(
            &self.replies,
            Response::from_error(
                Id::Null,
                Error { message: fault.to_string().into(), ..Error::parse_error() },
            ),
        )
        .await;
    }
}

async fn reply(replies: &mpsc::Sender<Value>, message: impl serde::Serialize) {
    // Sending fails only once the output is closed, and then the server is about to exit.
    let _ = replies.send(json!(message)).await;
}

fn id_of(message: &Value) -> Id {
    serde_json::from_value(message["id"].clone()).unwrap_or(Id::Null)
}

/// Turns a message of any shape into a response, so that the task that waits for it always gets one.
fn answer(mut message: Value) -> Response {
    let outcome = match message["error"].take() {
        Value::Null => Ok(message["result"].take()),
        error => Err(serde_json::from_value(error).unwrap_or_else(|_| Error::parse_error())),
    };
    Response::from_parts(id_of(&message), outcome)
}

#[cfg(test)]
mod tests {
    use tower_lsp::lsp_types::{InitializeParams, InitializeResult};

    use super::*;

    struct Buggy;

    #[tower_lsp::async_trait]
    impl LanguageServer for Buggy {
        async fn initialize(&self, _: InitializeParams) -> Result<InitializeResult, Error> {
            Ok(InitializeResult::default())
        }

        async fn shutdown(&self) -> Result<(), Error> {
            Ok(())
        }
    }

    impl Buggy {
        async fn panic(&self) -> Result<(), Error> {
            panic!("a handler with a bug")
        }
    }

    #[tokio::test]
    async fn a_panic_in_a_handler_fails_that_request_alone() {
        let mut input = Vec::new();
        let mut output = Vec::new();
        for (id, method, params) in [
            (1, "initialize", json!({ "capabilities": {} })),
            (2, "panic", Value::Null),
            (3, "shutdown", Value::Null),
        ] {
            frames::write(
                &mut input,
                &json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }),
            )
            .await
            .unwrap();
        }
        let (service, socket) = LspService::build(|_| Buggy).custom_method("panic", Buggy::panic).finish();
        serve(service, socket, &input[..], &mut output, |_, _| {}).await;

        let mut output = &output[..];
        for (id, code) in [(1, Value::Null), (2, json!(-32603)), (3, Value::Null)] {
            let reply = frames::read(&mut output).await.unwrap().unwrap();
            assert_eq!((&reply["id"], &reply["error"]["code"]), (&json!(id), &code));
        }
    }
}
