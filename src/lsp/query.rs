//! With `emend/query`, the editor passes a question on to its other language servers.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};
use tower_lsp::lsp_types::request::Request;
use tower_lsp::lsp_types::{Position, Url};

use super::names::DIAGNOSTIC_SOURCE;
use super::peer::Peer;
use super::positions::Encoding;
use super::uris;
use crate::workspace::{Finding, Findings, Lookup, Query, ServerEdit};

enum Ask {}

impl Request for Ask {
    type Params = Value;
    type Result = Value;
    const METHOD: &'static str = "emend/query";
}

#[derive(Deserialize)]
struct Item {
    uri: Option<Url>,
    line: Option<usize>,
    kind: Option<String>,
    text: Option<String>,
    source: Option<String>,
    depth: Option<usize>,
}

/// Sends a query to the editor. `file` is a buffer's key, or the path of a file that is not open.
pub async fn ask(peer: &Peer, encoding: Encoding, query: &Query, file: Option<&Path>) -> Option<Findings> {
    let mut params = match query {
        Query::At { lookup, line, before, .. } => {
            let kind = match lookup {
                Lookup::Definition => "definition",
                Lookup::Implementation => "implementation",
                Lookup::References => "references",
                Lookup::Hover => "hover",
                Lookup::Rename(_) => "rename",
            };
            let column = encoding.position_of(&before.as_str().into(), before.len()).character;
            let mut params = json!({ "kind": kind, "position": Position::new(*line as u32, column) });
            if let Lookup::Rename(name) = lookup {
                params["newName"] = json!(name);
            }
            params
        }
        Query::Actions { lines, title, .. } => {
            let mut params = json!({ "kind": "codeActions", "line": lines.start(), "lastLine": lines.end() });
            if let Some(title) = title {
                params["title"] = json!(title);
            }
            params
        }
        Query::Outline(_) => json!({ "kind": "documentSymbols" }),
        Query::Symbols(name) => json!({ "kind": "workspaceSymbols", "query": name }),
        Query::Diagnostics { wait, .. } => {
            json!({ "kind": "diagnostics", "waitMs": wait.as_millis() as u64 })
        }
    };
    if let Some(file) = file {
        params["uri"] = json!(uris::uri_of_key(file)?);
    }
    let answer =
        peer.request::<Ask>(params).await.inspect_err(|error| tracing::warn!("emend/query failed: {error}"));
    let answer = answer.ok().filter(Value::is_object)?;

    let finding = |item: Item| Finding {
        path: item.uri.as_ref().map_or_else(|| file.map(Path::to_owned).unwrap_or_default(), uris::key_of),
        line: item.line.unwrap_or(0).min(u32::MAX as usize),
        kind: item.kind.unwrap_or_default().to_lowercase(),
        text: item.text.unwrap_or_default(),
        source: item.source.unwrap_or_default(),
        depth: item.depth.unwrap_or(0),
    };
    // Lua may send an empty list as an empty object.
    let items =
        answer["items"].as_array().into_iter().flatten().filter_map(|item| Item::deserialize(item).ok());
    Some(Findings {
        items: items.map(finding).filter(|found| found.source != DIAGNOSTIC_SOURCE).collect(),
        is_current: answer["isCurrent"] == true,
        may_grow: answer["mayGrow"] == true,
        is_busy: false,
        open_files: Vec::new(),
        edit: answer["edit"].is_object().then(|| ServerEdit {
            json: answer["edit"].clone(),
            encoding: answer["encoding"].as_str().unwrap_or(encoding.kind().as_str()).to_owned(),
            has_command: answer["hasCommand"] == true,
        }),
        refusal: answer["refusal"].as_str().map(str::to_owned),
    })
}
