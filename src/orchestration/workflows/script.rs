//! A workflow's script runs in a process of its own, because some of the interpreter's loops can only be killed.

use std::io;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use crate::sys::program::Program;
use crate::sys::{environment, process};

/// The hidden command of emend's that is that process.
pub const COMMAND: &str = "interpret-workflow";
pub const MAX_CALLS: usize = 1_000;
/// A script may compute for this long. The time that it waits for agents does not count.
pub const MAX_TIME: Duration = Duration::from_secs(5);

#[derive(Deserialize, Serialize)]
pub struct Start {
    pub source: String,
    /// These are JSON text.
    pub arguments: String,
    pub tokens: Option<f64>,
}

/// A message that the script sends to emend.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Message {
    Call { id: u64, prompt: String, options: Value },
    Phase(String),
    Log(String),
    Done(Value),
    Failed(String),
}

#[derive(Serialize)]
pub struct Reply {
    pub id: u64,
    pub value: Value,
    /// An error that the script's call throws in place of returning the value.
    pub refusal: Option<String>,
    pub spent: u64,
}

/// The channels to a running script. Dropping this ends the script.
pub struct Script {
    pub messages: mpsc::Receiver<Message>,
    /// This channel has room for the reply to every call.
    pub replies: mpsc::Sender<Reply>,
    _program: Program,
    _relays: JoinSet<io::Result<()>>,
}

impl Script {
    pub fn start(source: String, arguments: &Value, tokens: Option<u64>) -> io::Result<Self> {
        let start =
            Start { source, arguments: arguments.to_string(), tokens: tokens.map(|tokens| tokens as f64) };
        let mut command = Command::new(process::own_program()?);
        command.arg(COMMAND);
        let (program, output, mut input) =
            Program::start(command, &environment::hidden_names()).map_err(io::Error::other)?;
        let (outbox, messages) = mpsc::channel(16);
        let (replies, mut inbox) = mpsc::channel::<Reply>(MAX_CALLS);
        let mut relays = JoinSet::new();
        relays.spawn(async move {
            input.write_all(format!("{}\n", json!(start)).as_bytes()).await?;
            while let Some(reply) = inbox.recv().await {
                input.write_all(format!("{}\n", json!(reply)).as_bytes()).await?;
            }
            Ok(())
        });
        relays.spawn(async move {
            let mut lines = BufReader::new(output).lines();
            while let Some(line) = lines.next_line().await?
                && outbox.send(serde_json::from_str(&line)?).await.is_ok()
            {}
            Ok(())
        });
        Ok(Self { messages, replies, _program: program, _relays: relays })
    }
}
