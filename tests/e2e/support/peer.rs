//! A program that speaks in lines of JSON: emend itself, or a client from `tests/peers` that drives it.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};

use serde_json::{Value, json};

use super::{PATIENCE, Project, poll};

pub const PEERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/peers");

/// The script of the reference MCP server.
pub fn everything() -> String {
    let script = format!("{PEERS}/node_modules/@modelcontextprotocol/server-everything/dist/index.js");
    assert!(
        std::path::Path::new(&script).exists(),
        "the reference server is missing; scripts/test installs it"
    );
    script
}

pub struct Peer {
    pub process: Child,
    /// All that it has said, up to the last message that was waited for.
    pub heard: Vec<Value>,
    inbox: Receiver<String>,
}

impl Peer {
    pub fn start(command: &mut Command) -> Self {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(process.stdout.take().unwrap());
        let (sender, inbox) = mpsc::channel();
        std::thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { process, heard: Vec::new(), inbox }
    }

    pub fn node(project: &Project, script: &str, argument: Value) -> Self {
        Self::start(project.command("node").arg(format!("{PEERS}/{script}")).arg(argument.to_string()))
    }

    /// ACP's client, with a session in the project.
    pub fn acp(project: &Project, buffers: Value, servers: Value) -> (Self, Value) {
        let mut client = Self::node(project, "acp_client.mjs", buffers);
        let session = client.call("session/new", json!({ "cwd": project.root, "mcpServers": servers }));
        (client, session["sessionId"].clone())
    }

    pub fn send_raw(&mut self, bytes: &[u8]) {
        self.process.stdin.as_mut().unwrap().write_all(&[bytes, b"\n"].concat()).unwrap();
    }

    pub fn send(&mut self, message: Value) {
        self.send_raw(message.to_string().as_bytes());
    }

    #[track_caller]
    pub fn next(&mut self) -> Value {
        let line = self.inbox.recv_timeout(PATIENCE);
        let line = line.unwrap_or_else(|error| panic!("{error}, after {:#}", json!(self.heard)));
        self.heard.push(serde_json::from_str(&line).expect(&line));
        self.heard.last().unwrap().clone()
    }

    /// Its next message of that `type`.
    #[track_caller]
    pub fn wait(&mut self, kind: &str) -> Value {
        loop {
            match self.next() {
                message if message["type"] == kind => return message,
                _ => {}
            }
        }
    }

    pub fn all(&self, kind: &str) -> Vec<&Value> {
        self.heard.iter().filter(|message| message["type"] == kind).collect()
    }

    /// Has ACP's client send a request, and waits for the answer.
    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({ "method": method, "params": params }));
        self.wait(method)
    }

    pub fn prompt(&mut self, session: &Value, text: &str) {
        let params = json!({ "sessionId": session, "prompt": [{ "type": "text", "text": text }] });
        self.send(json!({ "method": "session/prompt", "params": params }));
    }

    /// Answers the next question of ACP's client, and returns it.
    #[track_caller]
    pub fn choose(&mut self, option: &str) -> Value {
        let question = self.wait("asked");
        self.send(json!({ "outcome": { "outcome": "selected", "optionId": option } }));
        question
    }

    /// Closes its stdin, and returns its exit code.
    #[track_caller]
    pub fn end(&mut self) -> Option<i32> {
        drop(self.process.stdin.take());
        exit_code(&mut self.process)
    }
}

#[track_caller]
pub fn exit_code(process: &mut Child) -> Option<i32> {
    poll(|| "the process to end".to_owned(), || process.try_wait().unwrap().is_some());
    process.wait().unwrap().code()
}

impl Drop for Peer {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
