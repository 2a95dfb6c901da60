//! A search that finds nothing must not pass for proof that there is nothing, so it says what it has left out.

use std::path::{Path, PathBuf};

use crate::api::text::one_line;
use crate::tools::ToolContext;
use crate::workspace::Walk;

const MAX_LISTED: usize = 50_000;
/// Asking the gate about a file takes longer than listing it.
const MAX_SCREENED: usize = 5_000;
const MAX_NAMED: usize = 6;

/// Returns notes on what the walk leaves out, of the files that `is_wanted`. This function blocks.
pub fn describe_skipped(
    walk: &Walk,
    context: &ToolContext,
    tool: &'static str,
    is_wanted: impl Fn(&Path) -> bool,
) -> String {
    const HOW_TO_INCLUDE: &str = "Set include_ignored to take them in.";
    let mut walk = walk.clone();
    walk.follows_links = false;
    let listed = walk.collect(MAX_LISTED, || context.cancel.is_cancelled(), |_| true).unwrap_or_default();
    if listed.len() >= MAX_LISTED {
        return if walk.honours_ignore_files {
            format!("\n[Any ignored files were skipped. {HOW_TO_INCLUDE}]")
        } else {
            String::new()
        };
    }
    let screen = context.gate.screen();
    let names = |mut paths: Vec<PathBuf>| {
        paths.sort_by_key(|path| (path.components().count(), path.clone()));
        let shown =
            paths.iter().filter(|path| (path.is_dir() || is_wanted(path)) && screen.shows_name(tool, path));
        let name = |path: &PathBuf| {
            one_line(&context.workspace.name(path), 100) + if path.is_dir() { "/" } else { "" }
        };
        let mut names: Vec<String> = shown.take(MAX_NAMED + 1).map(name).collect();
        if let Some(last) = names.get_mut(MAX_NAMED) {
            *last = "…".to_owned();
        }
        (!names.is_empty()).then(|| names.join(", "))
    };

    let mut notes = String::new();
    if walk.honours_ignore_files
        && let Some(names) = names(walk.ignored_besides(&listed))
    {
        notes += &format!("\n[These are ignored, and were skipped: {names}. {HOW_TO_INCLUDE}]");
    }
    let links = listed
        .iter()
        .filter(|entry| entry.is_symlink && entry.path.exists() && walk.target_of(&entry.path).is_none());
    if let Some(names) = names(links.map(|entry| entry.path.clone()).collect()) {
        notes += &format!("\n[These links were not followed: {names}. Give one as the path to search it.]");
    }
    if tool == "grep_search" {
        let may_show = screen.text_filter(tool, walk.starts());
        let files =
            listed.iter().filter(|entry| !entry.is_folder && is_wanted(&entry.path)).take(MAX_SCREENED);
        if let Some(names) =
            names(files.map(|entry| entry.path.clone()).filter(|path| !may_show(path)).collect())
        {
            notes += &format!("\n[These need the user's approval, and were skipped: {names}.]");
        }
    }
    notes
}
