//! A scripted editor with the measured habits of a real one. It handles the server's messages
//! only while a test waits, so a test cannot race them.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Instant;

use serde_json::{Value, json};
use tower_lsp::lsp_types::Url;

use super::{PATIENCE, Project};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Profile {
    Helix,
    Neovim,
    VsCode,
}

impl Profile {
    pub const ALL: [Self; 3] = [Self::Helix, Self::Neovim, Self::VsCode];

    fn hello(self) -> Value {
        let (name, encoding) = match self {
            Self::Helix => ("helix", "utf-8"),
            Self::Neovim => ("Neovim", "utf-8"),
            Self::VsCode => ("Visual Studio Code", "utf-16"),
        };
        let capabilities = json!({
            "general": { "positionEncodings": [encoding] },
            "window": { "workDoneProgress": true, "showMessage": (self != Self::Helix).then(|| json!({})) },
            "workspace": { "workspaceEdit": {
                "normalizesLineEndings": self != Self::Helix,
                "resourceOperations": ["create", "rename", "delete"],
            } },
        });
        json!({ "clientInfo": { "name": name }, "capabilities": capabilities })
    }
}

pub struct Editor {
    pub process: Child,
    /// Every request and notification from the server so far.
    pub received: Vec<Value>,
    /// Requests that the test has yet to answer: dialogs, and the methods in `holds`.
    pub held: Vec<Value>,
    pub holds: Vec<&'static str>,
    /// What became of the editor's own requests, and of its bad frames.
    pub replies: Vec<Value>,
    profile: Profile,
    root: PathBuf,
    pub capabilities: Value,
    encoding: String,
    buffers: HashMap<String, (String, i64)>,
    diagnostics: HashMap<String, Vec<Value>>,
    inbox: Receiver<Value>,
    last_id: u64,
    runs_awaited: usize,
}

pub fn uri_of(path: &Path) -> String {
    Url::from_file_path(path_clean::clean(path)).unwrap().into()
}

fn path_of(uri: &str) -> PathBuf {
    Url::parse(uri).unwrap().to_file_path().unwrap()
}

fn merge(base: &mut Value, extra: Value) {
    match extra {
        Value::Object(fields) => fields.into_iter().for_each(|(name, value)| merge(&mut base[name], value)),
        value => *base = value,
    }
}

impl Editor {
    /// `extra` is merged into the parameters of `initialize`.
    pub fn start(project: &Project, profile: Profile, extra: Value) -> Self {
        let mut process = project
            .emend()
            .args(["lsp", "--stdio"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut output = BufReader::new(process.stdout.take().unwrap());
        let (sender, inbox) = channel();
        std::thread::spawn(move || -> Option<()> {
            loop {
                let header = output.by_ref().lines().next()?.ok()?;
                let mut body = vec![
                    0;
                    header
                        .strip_prefix("Content-Length: ")
                        .expect("only frames on stdout")
                        .parse::<usize>()
                        .unwrap()
                        + 2
                ];
                output.read_exact(&mut body).ok()?;
                sender.send(serde_json::from_slice(&body).unwrap()).ok()?;
            }
        });
        let (received, held, holds, replies, encoding, buffers, diagnostics) = Default::default();
        let mut editor = Self {
            process,
            received,
            held,
            holds,
            replies,
            profile,
            root: project.root.clone(),
            capabilities: Value::Null,
            encoding,
            buffers,
            diagnostics,
            inbox,
            last_id: 0,
            runs_awaited: 0,
        };
        let mut hello = profile.hello();
        hello["workspaceFolders"] = json!([{ "name": "project", "uri": uri_of(&project.root) }]);
        merge(&mut hello, extra);
        editor.capabilities = editor.request("initialize", hello)["capabilities"].take();
        editor.encoding = editor.capabilities["positionEncoding"].as_str().unwrap().to_owned();
        editor.notify("initialized", json!({}));
        editor
    }

    // The wire

    pub fn send_raw(&mut self, bytes: &[u8]) {
        self.process.stdin.as_mut().unwrap().write_all(bytes).unwrap();
    }

    pub fn send_body(&mut self, body: &str) {
        self.send_raw(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes());
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send_body(&json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string());
    }

    pub fn respond(&mut self, request: &Value, result: Value) {
        self.send_body(&json!({ "jsonrpc": "2.0", "id": request["id"], "result": result }).to_string());
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin_request(method, params);
        self.result_of(id)
    }

    /// Sends a request, and returns its id at once.
    pub fn begin_request(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.send_body(
            &json!({ "jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params }).to_string(),
        );
        self.last_id
    }

    #[track_caller]
    pub fn result_of(&mut self, id: u64) -> Value {
        let reply =
            self.wait("reply", |editor| editor.replies.iter().rfind(|reply| reply["id"] == id).cloned());
        assert!(reply.get("error").is_none(), "{reply}");
        reply["result"].clone()
    }

    #[track_caller]
    pub fn wait<T>(&mut self, what: &str, mut found: impl FnMut(&mut Self) -> Option<T>) -> T {
        let deadline = Instant::now() + PATIENCE;
        loop {
            if let Some(value) = found(self) {
                return value;
            }
            match self.inbox.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(message) => self.handle(message),
                Err(error) => {
                    panic!("no {what}: {error}\nmessages: {:?}\nbuffers: {:?}", self.messages(), self.buffers)
                }
            }
        }
    }

    #[track_caller]
    pub fn until(&mut self, what: &str, done: impl Fn(&Self) -> bool) {
        self.wait(what, |editor| done(editor).then_some(()));
    }

    /// Answers the server while it waits for something that sends no message.
    pub fn serve_until(&mut self, done: impl Fn() -> bool) {
        super::poll(
            || "a file".to_owned(),
            || {
                while let Ok(message) = self.inbox.try_recv() {
                    self.handle(message);
                }
                done() || {
                    assert!(self.progress("end").is_empty(), "the run has ended: {:?}", self.messages());
                    false
                }
            },
        );
    }

    /// Between runs, so that many of them do not slow the test down.
    pub fn forget(&mut self) {
        (self.received, self.replies, self.runs_awaited) = Default::default();
    }

    /// The parameters of every message with this method.
    pub fn sent(&self, method: &str) -> Vec<&Value> {
        self.received
            .iter()
            .filter(|message| message["method"] == method)
            .map(|message| &message["params"])
            .collect()
    }

    // What a user does

    pub fn uri(&self, name: &str) -> String {
        if name.contains(':') { name.to_owned() } else { uri_of(&self.root.join(name)) }
    }

    pub fn open(&mut self, name: &str) {
        let text = std::fs::read_to_string(path_of(&self.uri(name))).unwrap_or_default();
        self.open_with(name, text.trim_start_matches('\u{feff}'));
    }

    pub fn open_with(&mut self, name: &str, text: &str) {
        let uri = self.uri(name);
        self.buffers.insert(uri.clone(), (text.to_owned(), 0));
        self.notify(
            "textDocument/didOpen",
            json!({ "textDocument": { "uri": uri, "languageId": "text", "version": 0, "text": text } }),
        );
    }

    pub fn close(&mut self, name: &str) {
        self.buffers.remove(&self.uri(name));
        self.notify("textDocument/didClose", json!({ "textDocument": { "uri": self.uri(name) } }));
    }

    pub fn save(&mut self, name: &str) {
        std::fs::write(path_of(&self.uri(name)), self.text(name)).unwrap();
        self.notify("textDocument/didSave", json!({ "textDocument": { "uri": self.uri(name) } }));
    }

    pub fn text(&self, name: &str) -> &str {
        &self.buffers[&self.uri(name)].0
    }

    /// Replaces the first `old`. An empty `old` inserts at the top.
    pub fn type_over(&mut self, name: &str, old: &str, new: &str) {
        let start = self.text(name).find(old).unwrap();
        self.type_at(name, start..start + old.len(), new);
    }

    pub fn append(&mut self, name: &str, text: &str) {
        let end = self.text(name).len();
        self.type_at(name, end..end, text);
    }

    pub fn type_at(&mut self, name: &str, bytes: std::ops::Range<usize>, new: &str) {
        let text = self.text(name);
        let range =
            json!({ "start": self.position(text, bytes.start), "end": self.position(text, bytes.end) });
        self.change(&self.uri(name), &[json!({ "range": range, "newText": new })]);
    }

    pub fn command(&mut self, name: &str, arguments: Value) {
        self.request("workspace/executeCommand", json!({ "command": name, "arguments": arguments }));
    }

    pub fn prompt(&mut self, text: &str) {
        self.command("emend.prompt", json!([text]));
    }

    /// Prompts, and waits for the run to end.
    #[track_caller]
    pub fn ask(&mut self, text: &str) {
        self.prompt(text);
        self.finish();
    }

    pub fn actions_in(
        &mut self,
        name: &str,
        [line, column, end_line, end_column]: [u32; 4],
        diagnostics: Value,
    ) -> Vec<Value> {
        let range = json!({ "start": { "line": line, "character": column }, "end": { "line": end_line, "character": end_column } });
        let params = json!({ "textDocument": { "uri": self.uri(name) }, "range": range, "context": { "diagnostics": diagnostics } });
        self.request("textDocument/codeAction", params).as_array().unwrap().clone()
    }

    pub fn actions(&mut self, name: &str, line: u32) -> Vec<Value> {
        self.actions_in(name, [line, 0, line, 0], json!([]))
    }

    /// Runs the first of `actions` whose title starts with `title`.
    #[track_caller]
    pub fn pick(&mut self, actions: &[Value], title: &str) {
        let action = actions.iter().find(|action| action["title"].as_str().unwrap().starts_with(title));
        let command = &action.unwrap_or_else(|| panic!("no {title:?} in {actions:#?}"))["command"];
        self.command(command["command"].as_str().unwrap(), command["arguments"].clone());
    }

    #[track_caller]
    pub fn choose(&mut self, name: &str, title: &str) {
        let actions = self.actions(name, 0);
        self.pick(&actions, title);
    }

    pub fn hover(&mut self, name: &str, line: u32) -> Option<String> {
        let at = json!({ "textDocument": { "uri": self.uri(name) }, "position": { "line": line, "character": 0 } });
        self.request("textDocument/hover", at)["contents"]["value"].as_str().map(str::to_owned)
    }

    /// Gives a command that starts no run, waits until it is done, and returns the messages that came meanwhile.
    #[track_caller]
    pub fn perform(&mut self, name: &str, arguments: Value) -> String {
        let seen = self.messages().len();
        self.command(name, arguments);
        self.command("emend.status", json!([]));
        self.until(name, |editor| {
            editor.messages()[seen..].iter().any(|message| message.contains(", mode "))
        });
        let said: Vec<&str> =
            self.messages()[seen..].iter().copied().filter(|message| !message.contains(", mode ")).collect();
        said.join("\n")
    }

    #[track_caller]
    pub fn undo(&mut self) -> String {
        self.perform("emend.undo", json!([]))
    }

    #[track_caller]
    pub fn redo(&mut self) -> String {
        self.perform("emend.redo", json!([]))
    }

    /// Shows the file's text on disk, as an editor does that reloads it.
    pub fn reload(&mut self, name: &str) {
        let text = std::fs::read_to_string(path_of(&self.uri(name))).unwrap();
        self.type_at(name, 0..self.text(name).len(), &text);
    }

    pub fn is_open(&self, name: &str) -> bool {
        self.buffers.contains_key(&self.uri(name))
    }

    /// Undoes a run that emend asks about for the given reason, and waits until that has been reported.
    #[track_caller]
    pub fn undo_despite(&mut self, reason: &str, answer: &str) {
        self.undo();
        self.approval(reason);
        let seen = self.messages().len();
        self.choose(super::FILE, answer);
        self.until("the undo", |editor| {
            editor.messages()[seen..].iter().any(|message| message.contains("Undid"))
        });
    }

    // What a user sees

    pub fn messages(&self) -> Vec<&str> {
        self.sent("window/showMessage").iter().map(|params| params["message"].as_str().unwrap()).collect()
    }

    #[track_caller]
    pub fn message(&mut self, part: &str) -> String {
        self.wait(part, |editor| {
            editor.messages().into_iter().find(|message| message.contains(part)).map(str::to_owned)
        })
    }

    pub fn diagnostics(&self, name: &str, code: &str) -> Vec<&Value> {
        self.diagnostics
            .get(&self.uri(name))
            .into_iter()
            .flatten()
            .filter(|found| found["code"] == code && found["source"] == "emend")
            .collect()
    }

    /// Returns the line at which each marked change starts.
    pub fn marks(&self, name: &str) -> Vec<u64> {
        self.diagnostics(name, "change")
            .iter()
            .map(|mark| mark["range"]["start"]["line"].as_u64().unwrap())
            .collect()
    }

    #[track_caller]
    pub fn see_marks(&mut self, name: &str, lines: &[u64]) {
        self.until(&format!("marks at {lines:?} of {name}"), |editor| editor.marks(name) == lines);
    }

    pub fn approvals(&self) -> Vec<&str> {
        self.diagnostics
            .values()
            .flatten()
            .filter(|found| found["code"] == "approval")
            .map(|found| found["message"].as_str().unwrap())
            .collect()
    }

    /// Waits for an approval that holds `part`.
    #[track_caller]
    pub fn approval(&mut self, part: &str) -> String {
        self.wait(part, |editor| {
            editor.approvals().into_iter().find(|message| message.contains(part)).map(str::to_owned)
        })
    }

    #[track_caller]
    pub fn take_held(&mut self, method: &str) -> Value {
        self.wait(method, |editor| {
            editor
                .held
                .iter()
                .position(|request| request["method"] == method)
                .map(|at| editor.held.remove(at))
        })
    }

    #[track_caller]
    pub fn dialog(&mut self) -> Value {
        self.take_held("window/showMessageRequest")
    }

    pub fn progress(&self, kind: &str) -> Vec<&Value> {
        self.sent("$/progress").into_iter().filter(|params| params["value"]["kind"] == kind).collect()
    }

    /// Waits for one more run to end.
    #[track_caller]
    pub fn finish(&mut self) {
        self.runs_awaited += 1;
        self.until("end of the run", |editor| editor.progress("end").len() >= editor.runs_awaited);
    }

    // The editor's side of the protocol

    fn handle(&mut self, message: Value) {
        let Some(method) = message["method"].as_str() else { return self.replies.push(message) };
        self.received.push(message.clone());
        let params = &message["params"];
        match method {
            _ if self.holds.contains(&method) => self.held.push(message),
            "window/showMessageRequest" => self.held.push(message),
            "textDocument/publishDiagnostics" => drop(self.diagnostics.insert(
                params["uri"].as_str().unwrap().to_owned(),
                params["diagnostics"].as_array().unwrap().clone(),
            )),
            "workspace/applyEdit" => self.apply(&message),
            "window/showDocument" => {
                let uri = params["uri"].as_str().unwrap();
                if !self.buffers.contains_key(uri) {
                    self.open(uri);
                }
                self.respond(&message, json!({ "success": true }));
            }
            "emend/save" => {
                for uri in params["uris"].as_array().unwrap() {
                    self.save(uri.as_str().unwrap());
                }
                self.respond(&message, Value::Null);
            }
            _ if message.get("id").is_some() => self.respond(&message, Value::Null),
            _ => {}
        }
    }

    pub fn apply(&mut self, request: &Value) {
        let [change] = &request["params"]["edit"]["documentChanges"].as_array().unwrap()[..] else {
            panic!("one file a request")
        };
        if change.get("kind").is_some() {
            self.operate_on_file(change);
            return self.respond(request, json!({ "applied": true }));
        }
        let uri = change["textDocument"]["uri"].as_str().unwrap();
        let version = change["textDocument"].get("version").expect("a version key").as_i64();
        // No server is attached to a file with no language.
        if !self.buffers.contains_key(uri) && uri.ends_with(".nolang") {
            return self.respond(request, json!({ "applied": true }));
        }
        if !self.buffers.contains_key(uri) {
            self.open(uri);
        }
        let is_checked = self.profile != Profile::Neovim || version != Some(0);
        let is_stale = is_checked && version.is_some_and(|version| version != self.buffers[uri].1);
        if !is_stale {
            self.change(uri, change["edits"].as_array().unwrap());
        }
        self.respond(request, json!({ "applied": !is_stale || self.profile == Profile::Neovim }));
    }

    fn operate_on_file(&mut self, operation: &Value) {
        let uri = |name: &str| operation[name].as_str().unwrap();
        match uri("kind") {
            "rename" => {
                std::fs::rename(path_of(uri("oldUri")), path_of(uri("newUri"))).unwrap();
                let text = self.text(uri("oldUri")).to_owned();
                self.close(uri("oldUri"));
                self.open_with(uri("newUri"), &text);
            }
            "delete" => {
                std::fs::remove_file(path_of(uri("uri"))).unwrap();
                if self.profile != Profile::Helix {
                    self.close(uri("uri"));
                }
            }
            kind => panic!("`{kind}` can truncate a file"),
        }
    }

    fn change(&mut self, uri: &str, edits: &[Value]) {
        let (mut text, version) = self.buffers[uri].clone();
        let spans: Vec<_> = edits
            .iter()
            .map(|edit| {
                self.offset(&text, &edit["range"]["start"])..self.offset(&text, &edit["range"]["end"])
            })
            .collect();
        assert!(spans.windows(2).all(|pair| pair[0].end <= pair[1].start), "overlapping edits crash Helix");
        for (span, edit) in spans.into_iter().zip(edits).rev() {
            text.replace_range(span, edit["newText"].as_str().unwrap());
        }
        self.buffers.insert(uri.to_owned(), (text, version + 1));
        let changes: Vec<Value> = edits
            .iter()
            .rev()
            .map(|edit| json!({ "range": edit["range"], "text": edit["newText"] }))
            .collect();
        self.notify(
            "textDocument/didChange",
            json!({ "textDocument": { "uri": uri, "version": version + 1 }, "contentChanges": changes }),
        );
    }

    fn width(&self, text: &str) -> usize {
        match self.encoding.as_str() {
            "utf-8" => text.len(),
            "utf-16" => text.encode_utf16().count(),
            _ => text.chars().count(),
        }
    }

    fn position(&self, text: &str, offset: usize) -> Value {
        json!({ "line": text[..offset].matches('\n').count(), "character": self.width(text[..offset].rsplit('\n').next().unwrap()) })
    }

    /// Strict: a position that is not exactly in the text is a bug.
    fn offset(&self, text: &str, position: &Value) -> usize {
        let number = |name: &str| position[name].as_u64().unwrap() as usize;
        let start: usize = text.split('\n').take(number("line")).map(|line| line.len() + 1).sum();
        let line = text[start..].split('\n').next().unwrap();
        let column = (0..=line.len())
            .find(|&end| line.get(..end).is_some_and(|before| self.width(before) == number("character")));
        start + column.unwrap_or_else(|| panic!("{position} is not in {line:?}"))
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
