//! A base model's server on loopback. The test answers each request itself, when it chooses.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{Receiver, channel};

use super::model::read_request;
use super::{PATIENCE, Value, json};

pub struct Filler {
    pub origin: String,
    requests: Receiver<Asked>,
}

pub struct Asked {
    pub path: String,
    pub body: Value,
    connection: TcpStream,
}

impl Filler {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let (sender, requests) = channel();
        std::thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let Some((path, _, body)) = read_request(&connection) else { continue };
                let Ok(body) = serde_json::from_slice(&body) else { continue };
                if sender.send(Asked { path, body, connection }).is_err() {
                    return;
                }
            }
        });
        Self { origin, requests }
    }

    /// Settings that make this the model for ghost text, with more keys for its table.
    pub fn config(&self, more: &str) -> String {
        format!("completion.model = 'small'\n[models.small]\nbaseUrl = '{}'\n{more}\n", self.origin)
    }

    #[track_caller]
    pub fn next(&self) -> Asked {
        self.requests.recv_timeout(PATIENCE).expect("the model was not asked")
    }

    /// Passes over the requests that a real editor makes as the user types, up to one for llama.cpp with this line.
    #[track_caller]
    pub fn next_after(&self, line: &str) -> Asked {
        std::iter::repeat_with(|| self.next()).find(|asked| asked.body["prompt"] == line).unwrap()
    }

    pub fn is_idle(&self) -> bool {
        self.requests.try_recv().is_err()
    }
}

impl Asked {
    /// Answers in the form that the path's real server has.
    pub fn answer(self, text: &str) {
        let body = match self.path.as_str() {
            "/infill" => json!({ "content": text }),
            "/api/generate" => json!({ "response": text }),
            "/v1/fim/completions" => json!({ "choices": [{ "message": { "content": text } }] }),
            _ => json!({ "choices": [{ "text": text }] }),
        };
        self.respond(200, &body.to_string());
    }

    pub fn respond(mut self, status: u16, body: &str) {
        // The client may have gone, which is what a test of a late answer is about.
        let _ = write!(self.connection, "HTTP/1.1 {status} \r\nconnection: close\r\n\r\n{body}");
    }

    #[track_caller]
    pub fn see_cancelled(mut self) {
        self.connection.set_read_timeout(Some(PATIENCE)).unwrap();
        assert_eq!(self.connection.read(&mut [0]).ok(), Some(0), "the connection is still open");
    }
}
