//! This module passes MCP messages between the engine and a server that lives in the host.

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::sync::{mpsc, oneshot};

use crate::mcp::Hosted;

const INTERNAL_ERROR: i32 = -32603;

pub type Outbox = mpsc::Sender<ServerMessage>;

/// A message for a server.
pub struct ServerMessage {
    pub server: String,
    pub message: Value,
    answer: oneshot::Sender<Value>,
}

impl ServerMessage {
    /// Passes on the answer to a request. The host acknowledges a notification too, which the engine must not hear.
    pub fn answer(self, answer: Result<&Value, &str>) {
        if let Some(id) = self.message.get("id") {
            let failure = |problem| json!({ "jsonrpc": "2.0", "id": id, "error": { "code": INTERNAL_ERROR, "message": problem } });
            let _ = self.answer.send(answer.map_or_else(failure, Value::clone));
        }
    }
}

/// Passes messages both ways until either side has ended.
pub async fn relay((server, pipe): Hosted, outbox: Outbox) -> Option<()> {
    let (reader, mut writer) = tokio::io::split(pipe);
    let mut lines = BufReader::new(reader).lines();
    let mut answers = FuturesUnordered::new();
    loop {
        tokio::select! {
            line = lines.next_line() => {
                let message = serde_json::from_str(&line.ok()??).ok()?;
                let (answer, answered) = oneshot::channel();
                outbox.send(ServerMessage { server: server.clone(), message, answer }).await.ok()?;
                answers.push(answered);
            }
            Some(answer) = answers.next() => {
                if let Ok(answer) = answer {
                    writer.write_all(format!("{answer}\n").as_bytes()).await.ok()?;
                }
            }
        }
    }
}
