//! This module tells a client which places a text cites, so that each editor opens the same ones.

use serde::Serialize;
use tower_lsp::lsp_types::Url;

use super::session::Session;
use super::uris;
use crate::api::text::one_line;
use crate::context::citations::{self, Citation};
use crate::sys::blocking;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Cited {
    pub uri: Url,
    /// Lines count from 0.
    pub line: usize,
    has_line: bool,
    /// The words that cite it, and the byte of their line at which they start.
    pub cited: String,
    column: usize,
    /// The line of the text in which they stand.
    text: String,
}

pub async fn cited_in(session: &Session, text: String) -> Vec<Cited> {
    let workspace = session.workspace.clone();
    blocking::run(move || {
        let describe = |Citation { range, at, has_line }| {
            let start = text[..range.start].rfind('\n').map_or(0, |at| at + 1);
            let whole = text[start..].lines().next().unwrap_or_default();
            let uri = match workspace.buffers.at(&at.path) {
                Some(buffer) => buffer.uri.parse().ok()?,
                None => uris::uri_of(&workspace.roots.as_given(&at.path))?,
            };
            Some(Cited {
                uri,
                line: at.line,
                has_line,
                column: range.start - start,
                cited: text[range].to_owned(),
                text: one_line(whole, 300),
            })
        };
        citations::find(&text, &workspace).into_iter().filter_map(describe).collect()
    })
    .await
}
