//! This module formats findings as text for the model. Language servers know nothing of the permission rules,
//! so the files that they name are screened here.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::PathBuf;

use ropey::Rope;

use crate::api::text::{one_line, shorten};
use crate::context::describe_diagnostic;
use crate::language_servers::Unanswered;
use crate::sys::blocking;
use crate::tools::{ToolContext, ToolError, fit_lines};
use crate::workspace::{Finding, Lookup, Query};

const MAX_DEPTH: usize = 12;

pub async fn of(mut items: Vec<Finding>, query: &Query, page: Range<usize>, context: &ToolContext) -> String {
    let is_quotable = screen(&items, query, context).await;
    let is_location = matches!(query, Query::At { lookup, .. } if *lookup != Lookup::Hover);
    let mut seen = HashSet::new();
    items.retain(|item| {
        let is_shown = is_quotable.get(&item.path).is_some_and(|&quotable| quotable || is_location);
        // Two servers often give the same answer.
        is_shown && seen.insert((item.path.clone(), item.line, item.text.clone()))
    });

    let mut lines = Vec::new();
    let mut texts = HashMap::new();
    for item in items.iter().skip(page.start).take(page.len()) {
        let place = format!("{}:{}", context.workspace.name(&item.path), item.line + 1);
        let symbol = || one_line(&format!("{} {}", item.kind, item.text), 200);
        lines.push(match query {
            Query::At { lookup: Lookup::Hover, .. } => shorten(item.text.trim(), 8_000),
            Query::At { .. } if is_quotable[&item.path] => {
                if !texts.contains_key(&item.path) {
                    let text = context.workspace.read(&item.path).await.unwrap_or_default();
                    texts.insert(&item.path, blocking::run(move || Rope::from_str(&text)).await);
                }
                let line = texts[&item.path].get_line(item.line).map(Cow::from).unwrap_or_default();
                format!("{place}: {}", one_line(&line, 300))
            }
            Query::At { .. } => place,
            Query::Outline(_) => {
                format!("{}: {}{}", item.line + 1, "  ".repeat(item.depth.min(MAX_DEPTH)), symbol())
            }
            Query::Actions { .. } if item.kind.is_empty() => one_line(&item.text, 200),
            Query::Actions { .. } => format!("{} ({})", one_line(&item.text, 200), one_line(&item.kind, 40)),
            Query::Symbols(_) => format!("{place}: {}", symbol()),
            Query::Diagnostics { .. } => describe_diagnostic(item, &context.workspace),
        });
    }
    let (text, shown) = fit_lines(lines.into_iter().map(|line| line + "\n"));
    let next = page.start + shown;
    match items.len().saturating_sub(next) {
        0 if shown == 0 => "Nothing found.\n".to_owned(),
        0 => text,
        more => format!("{text}[{more} more. Call again with offset {next}.]\n"),
    }
}

/// Returns each file that may be named, and whether it may be quoted too.
async fn screen(items: &[Finding], query: &Query, context: &ToolContext) -> HashMap<PathBuf, bool> {
    let paths: HashSet<PathBuf> = items.iter().map(|item| item.path.clone()).collect();
    let screen = context.gate.screen();
    let passed_gate = query.path().map(ToOwned::to_owned);
    blocking::run(move || {
        let named =
            paths.into_iter().filter(|path| screen.shows_name("lsp", path) && screen.denial(path).is_none());
        let is_open = |path: &PathBuf| screen.may_quote(path) && screen.is_open_to("lsp", path);
        named.map(|path| (path.clone(), passed_gate.as_ref() == Some(&path) || is_open(&path))).collect()
    })
    .await
}

pub fn unanswerable(query: &Query, cause: &Unanswered) -> ToolError {
    let advice = match query {
        Query::Diagnostics { .. } => "Run the project's compiler or linter instead.",
        Query::At { lookup: Lookup::Rename(_), .. } | Query::Actions { .. } => {
            "Use grep_search and edit instead."
        }
        _ => "Use workspaceSymbol or grep_search instead.",
    };
    ToolError(format!("{cause}\n{advice}"))
}
