//! This module makes outlines and searches for symbols with no language server.

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::syntax::{Language, Symbol};
use crate::sys::blocking;
use crate::tools::{ToolContext, ToolError};
use crate::workspace::{self, Finding, WalkEntry};

pub const CAVEAT: &str = "[From syntax alone, with no language server: variables are left out.]";
const MAX_GATHERED: usize = 5_000;
/// A file that is larger than this is taken to be generated, and is not searched.
const MAX_SEARCHED_BYTES: usize = 1 << 20;

pub async fn outline(path: &Path, text: Arc<str>, context: &ToolContext) -> Result<Vec<Finding>, ToolError> {
    let language = context.language_of(path).filter(|&language| language != Language::Json);
    let language = language.ok_or_else(|| {
        context.error_in(path, "is in a language that cannot be outlined here. Read or search it")
    })?;
    let symbols = blocking::run(move || language.outline(&text)).await;
    let symbols = symbols.ok_or_else(|| context.error_in(path, "takes too long to parse. Search it"))?;
    Ok(symbols.into_iter().map(|symbol| finding(path, symbol)).collect())
}

/// Returns the definitions whose names contain `name`, in any letter case. Exact matches come first.
pub async fn search(name: String, context: &ToolContext) -> Result<Vec<Finding>, ToolError> {
    let context = context.clone();
    let name = name.to_lowercase();
    blocking::run(move || {
        let walk = context.workspace.walk(None);
        let all = Mutex::new(Vec::new());
        let walked = walk.run(|| {
            |entry: WalkEntry| {
                let found = definitions_in(&entry, &name).unwrap_or_default();
                let mut all = all.lock();
                all.extend(found);
                all.len() < MAX_GATHERED && !context.cancel.is_cancelled()
            }
        });
        walked.map_err(|error| context.error_in(&walk.starts()[0], error))?;
        let mut all = all.into_inner();
        all.sort_by_cached_key(|found: &Finding| {
            (found.text.to_lowercase() != name, found.path.clone(), found.line)
        });
        Ok(all)
    })
    .await
}

fn definitions_in(entry: &WalkEntry, name: &str) -> Option<Vec<Finding>> {
    let language =
        Language::of(&entry.path).filter(|&language| language != Language::Json && !entry.is_symlink)?;
    let text = match &entry.buffer {
        Some(buffer) => buffer.text(),
        None => workspace::read_text(&entry.path).ok()?.text,
    };
    let is_candidate = text.len() <= MAX_SEARCHED_BYTES && text.to_lowercase().contains(name);
    if !is_candidate {
        return None;
    }
    let symbols = language.outline(&text)?;
    let matching = symbols.into_iter().filter(|symbol| symbol.name.to_lowercase().contains(name));
    Some(matching.map(|symbol| finding(&entry.path, symbol)).collect())
}

fn finding(path: &Path, Symbol { kind, name, line, depth }: Symbol) -> Finding {
    Finding { path: path.to_owned(), line, kind: kind.to_owned(), text: name, depth, ..Finding::default() }
}
