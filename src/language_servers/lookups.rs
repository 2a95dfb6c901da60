//! This module puts every query but that for diagnostics to a server, and reads the answer.

use std::ops::RangeInclusive;
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::timeout;
use tower_lsp::lsp_types::{Position, Range, SymbolKind};

use super::connection::RequestError;
use super::documents::identify;
use super::json::{line_of, one_or_many, path_of};
use super::refactoring;
use super::server::Ready;
use crate::workspace::{Finding, Findings, Lookup, Query, ServerEdit};

const METHOD_NOT_FOUND: i64 = -32601;
/// A quick fix needs its diagnostic, which a server gets this long to find.
const DIAGNOSTICS_TIME: Duration = Duration::from_secs(3);
/// To answer, a server may first have to analyse the project and all its libraries.
const ANSWER_TIME: Duration = Duration::from_secs(90);

enum Failure {
    /// The server has its reasons, such as a name that cannot be renamed.
    Refused(String),
    /// The text follows the server's name.
    Fault(String),
}

impl Ready<'_> {
    /// An error is a phrase to put after the server's name.
    pub async fn look_up(&mut self, query: &Query) -> Result<Findings, String> {
        self.synchronize(&Vec::from_iter(query.path().map(Path::to_owned))).await;
        // A server that is still loading would leave places out, and not say so.
        if !self.server.has_loaded().await {
            return Err("is still loading the project. Try again later".to_owned());
        }
        let mut answer = self.ask(query).await;
        // An edit is right only for the text that the server had, and of a closed file that may be an old one.
        let edit = answer.as_ref().ok().and_then(|findings| findings.edit.as_ref());
        let touched = edit.map(|edit| refactoring::edited_files(&edit.json)).unwrap_or_default();
        if touched.iter().any(|path| self.serves(path) && !self.documents.open.contains_key(path)) {
            self.synchronize(&[touched, Vec::from_iter(query.path().map(Path::to_owned))].concat()).await;
            answer = self.ask(query).await;
        }
        match answer {
            Ok(findings) => Ok(findings),
            Err(Failure::Refused(words)) => Ok(Findings { refusal: Some(words), ..Findings::default() }),
            Err(Failure::Fault(cause)) => Err(cause),
        }
    }

    async fn request(&self, method: &str, params: Value) -> Result<Value, Failure> {
        match timeout(ANSWER_TIME, self.server.request(method, params)).await {
            Ok(Ok(result)) => Ok(result),
            Ok(Err(RequestError::Refused(METHOD_NOT_FOUND, _))) => {
                Err(Failure::Fault("cannot do that".to_owned()))
            }
            Ok(Err(RequestError::Refused(_, words))) => Err(Failure::Refused(words)),
            Ok(Err(RequestError::Ended(cause))) => Err(Failure::Fault(cause)),
            Err(_) => Err(Failure::Fault(self.server.note_slowness("gave no answer in time"))),
        }
    }

    async fn ask(&mut self, query: &Query) -> Result<Findings, Failure> {
        let mut findings = Findings::default();
        match query {
            Query::At { lookup, path, line, before } => {
                let column = self.encoding.position_of(&before.as_str().into(), before.len()).character;
                let params = json!({ "textDocument": identify(path), "position": Position::new(*line as u32, column) });
                return self.ask_at(lookup, path, params).await;
            }
            Query::Actions { path, lines, title } => {
                return self.actions(path, lines, title.as_deref()).await;
            }
            Query::Outline(path) => {
                let symbols = self
                    .request("textDocument/documentSymbol", json!({ "textDocument": identify(path) }))
                    .await?;
                add_symbols(&symbols, path, 0, &mut findings.items);
            }
            Query::Symbols(name) => {
                let symbols = self.request("workspace/symbol", json!({ "query": name })).await?;
                add_symbols(&symbols, &self.server.root, 0, &mut findings.items);
            }
            Query::Diagnostics { .. } => {}
        }
        Ok(findings)
    }

    async fn ask_at(&self, lookup: &Lookup, path: &Path, mut params: Value) -> Result<Findings, Failure> {
        let method = match lookup {
            Lookup::Definition => "textDocument/definition",
            Lookup::Implementation => "textDocument/implementation",
            Lookup::Hover => "textDocument/hover",
            Lookup::References => {
                params["context"] = json!({ "includeDeclaration": true });
                "textDocument/references"
            }
            Lookup::Rename(name) => {
                params["newName"] = json!(name);
                let edit = self.request("textDocument/rename", params).await?;
                return Ok(Findings { edit: self.server_edit(edit, false), ..Findings::default() });
            }
        };
        let result = self.request(method, params).await?;
        let mut items = Vec::new();
        for found in one_or_many(&result) {
            if *lookup == Lookup::Hover {
                let parts = one_or_many(&found["contents"])
                    .iter()
                    .filter_map(|part| part.as_str().or(part["value"].as_str()));
                items.push(Finding {
                    path: path.to_owned(),
                    text: parts.collect::<Vec<_>>().join("\n"),
                    ..Finding::default()
                });
            } else if let Some(path) = path_of(found.get("targetUri").unwrap_or(&found["uri"])) {
                let line = line_of(found.get("targetSelectionRange").unwrap_or(&found["range"]));
                items.push(Finding { path, line, ..Finding::default() });
            }
        }
        Ok(Findings { items, ..Findings::default() })
    }

    async fn actions(
        &mut self,
        path: &Path,
        lines: &RangeInclusive<usize>,
        title: Option<&str>,
    ) -> Result<Findings, Failure> {
        self.diagnostics(Some(path), DIAGNOSTICS_TIME).await;
        let text = self.documents.open.get(path).map(|document| document.text.clone()).unwrap_or_default();
        let rope = ropey::Rope::from_str(&text);
        let first = text.lines().nth(*lines.start()).unwrap_or_default();
        let start = Position::new(
            *lines.start() as u32,
            (first.len() - first.trim_start_matches([' ', '\t']).len()) as u32,
        );
        let range = Range::new(start, self.encoding.whole_line(&rope, *lines.end()).end.max(start));
        let diagnostics: Vec<Value> = {
            let state = self.server.connection.state();
            self.diagnostics_of(&state, path)
                .filter(|found| lines.contains(&line_of(&found["range"])))
                .cloned()
                .collect()
        };
        let mut params = json!({ "textDocument": identify(path), "range": range, "context": { "diagnostics": diagnostics } });
        let mut actions =
            one_or_many(&self.request("textDocument/codeAction", params.clone()).await?).to_vec();
        // Some servers list what concerns the whole file, such as sorting its imports, only when asked for that.
        params["context"]["only"] = json!(["source"]);
        actions.extend_from_slice(one_or_many(
            &self.request("textDocument/codeAction", params).await.unwrap_or_default(),
        ));
        actions.retain(|action| action["disabled"].is_null());

        let Some(title) = title else {
            let listed = |action: &Value| Finding {
                path: path.to_owned(),
                kind: action["kind"].as_str().unwrap_or_default().to_owned(),
                text: action["title"].as_str().unwrap_or_default().to_owned(),
                ..Finding::default()
            };
            return Ok(Findings { items: actions.iter().map(listed).collect(), ..Findings::default() });
        };
        let mut action = actions.into_iter().find(|action| action["title"] == title).unwrap_or_default();
        let can_resolve = self.capabilities["codeActionProvider"]["resolveProvider"] == true;
        if can_resolve && action["edit"].is_null() && action.is_object() && !action["command"].is_string() {
            action = self.request("codeAction/resolve", action).await?;
        }
        Ok(Findings {
            edit: self.server_edit(action["edit"].clone(), !action["command"].is_null()),
            ..Findings::default()
        })
    }

    fn server_edit(&self, json: Value, has_command: bool) -> Option<ServerEdit> {
        json.is_object().then(|| ServerEdit {
            json,
            encoding: self.encoding.kind().as_str().to_owned(),
            has_command,
        })
    }
}

fn add_symbols(symbols: &Value, file: &Path, depth: usize, items: &mut Vec<Finding>) {
    for symbol in one_or_many(symbols) {
        let kind = serde_json::from_value::<SymbolKind>(symbol["kind"].clone());
        items.push(Finding {
            path: path_of(&symbol["location"]["uri"]).unwrap_or_else(|| file.to_owned()),
            line: line_of(symbol.get("selectionRange").unwrap_or(&symbol["location"]["range"])),
            kind: kind.map(|kind| format!("{kind:?}").to_lowercase()).unwrap_or_default(),
            text: symbol["name"].as_str().unwrap_or_default().to_owned(),
            depth,
            ..Finding::default()
        });
        add_symbols(&symbol["children"], file, depth + 1, items);
    }
}
