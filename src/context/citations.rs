//! This module finds the places that a text cites, such as `src/main.rs:12`, in answers and in what commands print.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use crate::api::Location;
use crate::workspace::{Workspace, real_path};

/// Each candidate costs a look at the disk.
const MAX_CANDIDATES: usize = 2_000;

/// A path may be in quotes. Its line follows as compilers, Python, TypeScript or a link's fragment would give it.
static CITATION: LazyLock<Regex> = LazyLock::new(|| {
    let path = r#"(?:"(?<quoted>[^"\n]+\.\w+)"|(?<bare>[\w./~@$+-](?:[\w./@$+-]|/[\[(][\w.-]+[\])])*\w))"#;
    let line = r"(?:(?::|\#L|, line |\()(?<line>\d{1,9})(?:[-:,]L?\d+)?)?";
    Regex::new(&format!("{path}{line}")).expect("the pattern is fixed")
});

pub struct Citation {
    /// Where it stands in the text.
    pub range: Range<usize>,
    pub at: Location,
    pub has_line: bool,
}

/// Returns the citations of files that exist. This function blocks.
pub fn find(text: &str, workspace: &Workspace) -> Vec<Citation> {
    let candidates = CITATION.captures_iter(text).filter_map(|found| {
        let name = found.name("quoted").or(found.name("bare"))?.as_str();
        let line = found.name("line").and_then(|line| line.as_str().parse::<usize>().ok());
        (line.is_some() || name.contains(['.', '/'])).then(|| (found.get_match().range(), name, line))
    });
    let cite = |(range, name, line): (Range<usize>, &str, Option<usize>)| {
        let at = Location { path: file_named(name, workspace)?, line: line.unwrap_or(1).saturating_sub(1) };
        Some(Citation { range, at, has_line: line.is_some() })
    };
    candidates.take(MAX_CANDIDATES).filter_map(cite).collect()
}

/// This function blocks.
pub fn file_named(name: &str, workspace: &Workspace) -> Option<PathBuf> {
    let mut paths = workspace.roots.all().into_iter().filter_map(|root| real_path(&root.join(name)).ok());
    let open = || {
        workspace
            .buffers
            .documents()
            .into_iter()
            .map(|buffer| buffer.path)
            .find(|path| path.ends_with(Path::new(name)))
    };
    paths.find(|path| path.is_file() || workspace.buffers.at(path).is_some()).or_else(open)
}
