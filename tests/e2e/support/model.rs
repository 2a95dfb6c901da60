//! A scripted model on loopback, which speaks every protocol and checks each request as a real server would.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::LazyLock;
use std::sync::{Arc, Condvar, Mutex};

use regex::Regex;
use serde_json::{Value, json};

use super::PATIENCE;
use super::vendors::{self, Issued, Piece, Turn};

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
    Piece(Piece),
    /// Sent as it is, in any protocol.
    Event(Value),
    Pause(Gate),
}

#[derive(Clone, Default)]
pub struct Reply {
    steps: Vec<Step>,
    /// With none, the stream breaks off.
    finish: Option<&'static str>,
    /// A status, a type and a body, in place of a stream.
    document: Option<(u16, &'static str, Vec<u8>)>,
    headers: String,
}

pub fn say(text: &str) -> Reply {
    Reply::default().finish(Some("stop")).and_say(text)
}

pub fn think(text: &str) -> Reply {
    Reply::default().and(Piece::Thought(text.to_owned()))
}

/// String arguments are sent as they are, valid JSON or not.
pub fn call(tool: &str, arguments: Value) -> Reply {
    let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned);
    Reply::default().finish(Some("tool_calls")).and(Piece::Call { name: tool.to_owned(), arguments })
}

/// Several replies as one.
pub fn calls(replies: impl IntoIterator<Item = Reply>) -> Reply {
    let steps = replies.into_iter().flat_map(|reply| reply.steps).collect();
    Reply { steps, ..Reply::default() }.finish(Some("tool_calls"))
}

impl Reply {
    pub fn json(status: u16, body: Value) -> Self {
        Self::page(status, "application/json", body.to_string().as_bytes())
    }

    pub fn page(status: u16, kind: &'static str, body: &[u8]) -> Self {
        Self { document: Some((status, kind, body.to_owned())), ..Self::default() }
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::json(status, json!({ "error": { "message": message } }))
    }

    pub fn header(self, name: &str, value: &str) -> Self {
        Self { headers: format!("{}{name}: {value}\r\n", self.headers), ..self }
    }

    fn and(mut self, piece: Piece) -> Self {
        self.steps.push(Step::Piece(piece));
        self
    }

    pub fn and_say(self, text: &str) -> Self {
        self.and(Piece::Text(text.to_owned()))
    }

    pub fn and_event(mut self, event: Value) -> Self {
        self.steps.push(Step::Event(event));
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

type Responder = Box<dyn Fn(&Value) -> Option<Reply> + Send>;

#[derive(Default)]
struct State {
    responder: Option<Responder>,
    script: VecDeque<Reply>,
    /// Subagents' scripts, each by a word of its prompt or by its model.
    parts: Vec<(String, VecDeque<Reply>)>,
    /// Replies for paths that are no model's, each used once, and the bodies that were sent there.
    routes: Vec<(String, Reply)>,
    forms: Vec<String>,
    visits: Vec<String>,
    requests: Vec<Value>,
    headers: String,
    issued: Issued,
    violations: Vec<String>,
    may_leave_replies: bool,
}

pub struct Model {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Model {
    /// Once the script is used up, every reply is "Done." A test that does not use it up fails.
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

    /// For a test whose point is that the run ends before the script does.
    pub fn allow_unplayed_replies(&self) {
        self.state.lock().unwrap().may_leave_replies = true;
    }

    /// From now on the server does not miss a signature that it has issued.
    pub fn void_signatures(&self) {
        self.state.lock().unwrap().issued.are_void = true;
    }

    pub fn extend(&self, script: impl IntoIterator<Item = Reply>) {
        self.state.lock().unwrap().script.extend(script);
    }

    /// For the subagent whose prompt holds `cue`, or whose model that is.
    pub fn cast(&self, cue: &str, script: impl IntoIterator<Item = Reply>) {
        self.state.lock().unwrap().parts.push((cue.to_owned(), script.into_iter().collect()));
    }

    pub fn requests_of(&self, cue: &str) -> Vec<Value> {
        self.requests().into_iter().filter(|request| has_cue(request, cue)).collect()
    }

    /// The tool results in that subagent's latest request.
    pub fn results_of(&self, cue: &str) -> Vec<String> {
        in_role(self.requests_of(cue).last().expect("it was never asked"), "tool")
    }

    /// The latest request that is no subagent's.
    pub fn leaders_request(&self) -> Value {
        let state = self.state.lock().unwrap();
        let is_leaders = |request: &&Value| !state.parts.iter().any(|(cue, _)| has_cue(request, cue));
        state.requests.iter().rfind(is_leaders).cloned().unwrap_or(json!({ "messages": [] }))
    }

    /// Asked about each request before the script is.
    pub fn answer_with(&self, responder: impl Fn(&Value) -> Option<Reply> + Send + 'static) {
        self.state.lock().unwrap().responder = Some(Box::new(responder));
    }

    pub fn origin(&self) -> &str {
        self.url.trim_end_matches("/v1")
    }

    pub fn route(&self, path: &str, reply: Reply) {
        self.state.lock().unwrap().routes.push((path.to_owned(), reply));
    }

    pub fn forms(&self) -> Vec<String> {
        self.state.lock().unwrap().forms.clone()
    }

    /// The head of each request to such a path, in lower case.
    pub fn visits(&self) -> Vec<String> {
        self.state.lock().unwrap().visits.clone()
    }

    pub fn last_request(&self) -> String {
        self.state.lock().unwrap().requests.last().expect("the model was never asked").to_string()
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
        in_role(&self.leaders_request(), role)
    }

    pub fn results(&self) -> Vec<String> {
        self.messages("tool")
    }

    pub fn last_prompt(&self) -> String {
        self.messages("user").pop().unwrap()
    }
}

fn in_role(request: &Value, role: &str) -> Vec<String> {
    let in_role = request["messages"].as_array().unwrap().iter().filter(|message| message["role"] == role);
    in_role.map(|message| without_surroundings(message["content"].as_str().unwrap())).collect()
}

/// The date and the listing are in every conversation. Tests of those look at the request itself.
pub fn without_surroundings(text: &str) -> String {
    static NOTES: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\n\n\[(Today is|The project's top folder holds) .*\.\]").unwrap());
    NOTES.replace_all(text, "").into_owned()
}

fn has_cue(request: &Value, cue: &str) -> bool {
    let mut prompts =
        request["messages"].as_array().into_iter().flatten().filter(|message| message["role"] == "user");
    request["model"] == cue || prompts.any(|prompt| prompt["content"].to_string().contains(cue))
}

impl Drop for Model {
    fn drop(&mut self) {
        if std::thread::panicking() {
            return;
        }
        // The server's threads may still use the state, so no assertion fails while it is locked.
        let (violations, unplayed) = {
            let state = self.state.lock().unwrap();
            let unplayed =
                state.script.len() + state.parts.iter().map(|(_, script)| script.len()).sum::<usize>();
            (state.violations.clone(), if state.may_leave_replies { 0 } else { unplayed })
        };
        assert!(violations.is_empty(), "a real server would have refused: {violations:?}");
        assert_eq!(
            unplayed, 0,
            "replies were never asked for, so a check may have passed because nothing ran"
        );
    }
}

/// Returns the request's path, its head in lower case, and its body.
pub fn read_request(connection: &TcpStream) -> Option<(String, String, Vec<u8>)> {
    let mut reader = BufReader::new(connection);
    let head: Vec<String> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let path = head.first()?.split(' ').nth(1)?.to_owned();
    let headers = head.join("\n").to_lowercase();
    let length = headers.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    Some((path, headers, body))
}

fn serve(mut connection: TcpStream, shared: &Mutex<State>) -> Option<()> {
    connection.set_nodelay(true).ok()?;
    let port = connection.local_addr().ok()?.port();
    let (path, headers, body) = read_request(&connection)?;

    let vendor = vendors::at(&path);
    let (reply, name) = {
        let mut state = shared.lock().unwrap();
        let reply = match vendor {
            Some(vendor) => state.take_request(vendor, &body, headers),
            None => state.take_other(&path, body, headers),
        };
        (reply, format!("{port}t{}", state.requests.len()))
    };
    let mut send = |text: String| connection.write_all(text.as_bytes()).ok();
    let head = |status, kind| {
        format!("HTTP/1.1 {status} \r\ncontent-type: {kind}\r\nconnection: close\r\n{}\r\n", reply.headers)
    };
    if let Some((status, kind, body)) = &reply.document {
        return connection.write_all(&[head(*status, *kind).as_bytes(), body].concat()).ok();
    }
    send(head(200, "text/event-stream"))?;
    let mut pending = None;
    for (index, step) in reply.steps.into_iter().enumerate() {
        match step {
            Step::Pause(gate) => gate.wait(),
            Step::Event(event) => send(framed(vec![event]))?,
            Step::Piece(piece) => {
                let issued = &mut shared.lock().unwrap().issued;
                let events = vendor?
                    .piece(&piece, &mut Turn { name: name.clone(), index, issued, pending: &mut pending });
                send(framed(events))?;
            }
        }
    }
    send(framed(vendor?.end(reply.finish?)))
}

impl State {
    fn take_request(&mut self, vendor: &dyn vendors::Vendor, body: &[u8], headers: String) -> Reply {
        let request: Value = serde_json::from_slice(body).unwrap();
        let verdicts = [vendor.check(&request, &headers), vendors::check_signatures(&request, &self.issued)];
        self.violations.extend(verdicts.into_iter().filter_map(Result::err));
        let reply = self.responder.as_ref().and_then(|responder| responder(&request));
        let part = self.parts.iter_mut().rfind(|(cue, _)| has_cue(&request, cue));
        let script = part.map_or(&mut self.script, |(_, script)| script);
        let reply = reply.or_else(|| script.pop_front()).unwrap_or_else(|| say("Done."));
        self.requests.push(request);
        self.headers = headers;
        reply
    }

    fn take_other(&mut self, path: &str, body: Vec<u8>, headers: String) -> Reply {
        let route = self.routes.iter().position(|(known, _)| known == path);
        // Every run asks the model's server about itself, which few tests care for.
        if route.is_some() || !["/api/ps", "/props", "/models"].iter().any(|page| path.ends_with(page)) {
            self.visits.push(headers);
            self.forms.push(String::from_utf8(body).unwrap());
        }
        route.map_or_else(|| Reply::error(404, "no such path"), |at| self.routes.remove(at).1)
    }
}

fn framed(events: Vec<Value>) -> String {
    let frame = |event: &Value| {
        let name = event["type"].as_str().map(|name| format!("event: {name}\n")).unwrap_or_default();
        format!("{name}data: {}\n\n", event.as_str().map_or_else(|| event.to_string(), str::to_owned))
    };
    events.iter().map(frame).collect()
}
