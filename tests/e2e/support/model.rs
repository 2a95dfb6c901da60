//! A scripted model on loopback, which checks each request as a real server would.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex};

use serde_json::{Value, json};

use super::PATIENCE;

/// Holds a reply back until the test opens it.
#[derive(Clone, Default)]
pub struct Gate(Arc<(Mutex<bool>, Condvar)>);

impl Gate {
    pub fn open(&self) {
        *self.0.0.lock().unwrap() = true;
        self.0.1.notify_all();
    }

    fn wait(&self) {
        drop(self.0.1.wait_timeout_while(self.0.0.lock().unwrap(), 4 * PATIENCE, |open| !*open));
    }
}

#[derive(Clone)]
enum Step {
    Delta(Value),
    Pause(Gate),
}

#[derive(Clone)]
pub struct Reply {
    steps: Vec<Step>,
    /// With none, the stream breaks off.
    finish: Option<&'static str>,
    error: Option<(u16, String)>,
}

pub fn say(text: &str) -> Reply {
    Reply { steps: Vec::new(), finish: Some("stop"), error: None }.and_say(text)
}

/// String arguments are sent as they are, valid JSON or not.
pub fn call(tool: &str, arguments: Value) -> Reply {
    let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned);
    let delta = json!({ "tool_calls": [{ "function": { "name": tool, "arguments": arguments } }] });
    Reply { steps: vec![Step::Delta(delta)], finish: Some("tool_calls"), error: None }
}

/// Several replies as one.
pub fn calls(replies: impl IntoIterator<Item = Reply>) -> Reply {
    Reply {
        steps: replies.into_iter().flat_map(|reply| reply.steps).collect(),
        finish: Some("tool_calls"),
        error: None,
    }
}

impl Reply {
    pub fn error(status: u16, body: Value) -> Self {
        Self { steps: Vec::new(), finish: None, error: Some((status, body.to_string())) }
    }

    pub fn and_say(mut self, text: &str) -> Self {
        self.steps.push(Step::Delta(json!({ "content": text })));
        self
    }

    pub fn pause(mut self, gate: &Gate) -> Self {
        self.steps.push(Step::Pause(gate.clone()));
        self
    }

    pub fn finish(self, finish: Option<&'static str>) -> Self {
        Self { finish, ..self }
    }
}

#[derive(Default)]
struct State {
    script: VecDeque<Reply>,
    requests: Vec<Value>,
    headers: String,
    violations: Vec<String>,
}

pub struct Model {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Model {
    /// Once the script is used up, every reply is "Done."
    pub fn new(script: Vec<Reply>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(State { script: script.into(), ..State::default() }));
        let shared = state.clone();
        std::thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let state = shared.clone();
                std::thread::spawn(move || serve(connection, &state));
            }
        });
        Self { url, state }
    }

    pub fn extend(&self, script: impl IntoIterator<Item = Reply>) {
        self.state.lock().unwrap().script.extend(script);
    }

    pub fn requests(&self) -> Vec<Value> {
        self.state.lock().unwrap().requests.clone()
    }

    pub fn request_count(&self) -> usize {
        self.state.lock().unwrap().requests.len()
    }

    /// Those of the latest request, in lower case.
    pub fn headers(&self) -> String {
        self.state.lock().unwrap().headers.clone()
    }

    /// The contents of the latest request's messages in one role.
    pub fn messages(&self, role: &str) -> Vec<String> {
        let request = self.state.lock().unwrap().requests.last().cloned().expect("the model was never asked");
        let in_role =
            request["messages"].as_array().unwrap().iter().filter(|message| message["role"] == role);
        in_role.map(|message| message["content"].as_str().unwrap().to_owned()).collect()
    }

    pub fn results(&self) -> Vec<String> {
        self.messages("tool")
    }

    pub fn last_prompt(&self) -> String {
        self.messages("user").pop().unwrap()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        let violations = std::mem::take(&mut self.state.lock().unwrap().violations);
        assert!(
            violations.is_empty() || std::thread::panicking(),
            "a real server would have refused: {violations:?}"
        );
    }
}

fn serve(mut connection: TcpStream, state: &Mutex<State>) -> Option<()> {
    connection.set_nodelay(true).ok()?;
    let mut reader = BufReader::new(connection.try_clone().ok()?);
    let headers: Vec<String> = reader
        .by_ref()
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .map(|line| line.to_lowercase())
        .collect();
    let mut body =
        vec![0; headers.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok())?];
    reader.read_exact(&mut body).ok()?;
    let request: Value = serde_json::from_slice(&body).unwrap();

    let (reply, turn) = {
        let mut state = state.lock().unwrap();
        state.violations.extend(violation(&request));
        state.requests.push(request);
        state.headers = headers.join("\n");
        (state.script.pop_front().unwrap_or_else(|| say("Done.")), state.requests.len())
    };
    let mut send = |text: String| connection.write_all(text.as_bytes()).ok();
    if let Some((status, body)) = reply.error {
        return send(format!(
            "HTTP/1.1 {status} No\r\ncontent-type: application/json\r\nconnection: close\r\n\r\n{body}"
        ));
    }
    send("HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nconnection: close\r\n\r\n".to_owned())?;
    let event = |delta: Value, finish: Option<&str>| {
        format!("data: {}\n\n", json!({ "choices": [{ "delta": delta, "finish_reason": finish }] }))
    };
    for (index, step) in reply.steps.into_iter().enumerate() {
        match step {
            Step::Pause(gate) => gate.wait(),
            Step::Delta(mut delta) => {
                if let Some(call) = delta.pointer_mut("/tool_calls/0") {
                    (call["index"], call["id"]) = (json!(index), json!(format!("call_{turn}_{index}")));
                }
                send(event(delta, None))?;
            }
        }
    }
    send(event(json!({}), Some(reply.finish?)) + "data: [DONE]\n\n")
}

/// Every call must be followed by exactly one result, before anything else is said.
fn violation(request: &Value) -> Option<String> {
    let mut open = VecDeque::new();
    for message in request["messages"].as_array().unwrap() {
        let expected = open.pop_front();
        if expected != message.get("tool_call_id") {
            return Some(format!("expected the result of {expected:?} and got {message}"));
        }
        for call in message["tool_calls"].as_array().into_iter().flatten() {
            if serde_json::from_str::<Value>(call["function"]["arguments"].as_str().unwrap()).is_err() {
                return Some(format!("arguments are not JSON: {call}"));
            }
            open.push_back(&call["id"]);
        }
    }
    open.front().map(|id| format!("{id} has no result"))
}
