//! A query is a question for the editor's other language servers.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Workspace, real_path};
use crate::sys::blocking;

/// The editor has this long to answer, besides any wait that the query itself asks for.
const ANSWER_TIME: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lookup {
    Definition,
    Implementation,
    References,
    Hover,
}

#[derive(Clone, Debug)]
pub enum Query {
    /// Asks about the name that comes after the text `before` on `line`, which counts from 0.
    At {
        lookup: Lookup,
        path: PathBuf,
        line: usize,
        before: String,
    },
    Outline(PathBuf),
    Symbols(String),
    /// Asks for the diagnostics of every file, once the servers have checked `path`'s present text or `wait` is over.
    Diagnostics {
        path: Option<PathBuf>,
        wait: Duration,
    },
}

#[derive(Default)]
pub struct Findings {
    pub items: Vec<Finding>,
    /// Whether the diagnostics are known to be for the present text of the file that was asked about.
    pub is_current: bool,
}

/// A location, a symbol, a diagnostic or a hover's text.
#[derive(Clone, Debug, Default)]
pub struct Finding {
    pub path: PathBuf,
    /// The line number counts from 0.
    pub line: usize,
    /// A symbol's kind, or a diagnostic's severity.
    pub kind: String,
    /// A symbol's name, a diagnostic's message or a hover.
    pub text: String,
    pub source: String,
    /// The number of symbols that enclose this one.
    pub depth: usize,
}

impl Query {
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::At { path, .. } | Self::Outline(path) => Some(path),
            Self::Diagnostics { path, .. } => path.as_deref(),
            Self::Symbols(_) => None,
        }
    }
}

impl Workspace {
    pub fn takes_queries(&self) -> bool {
        self.editor.as_ref().is_some_and(|editor| editor.takes_queries())
    }

    /// Asks the editor's other language servers, and returns `None` if none answers. The findings have real paths.
    pub async fn query(&self, query: &Query) -> Option<Findings> {
        let editor = self.editor.as_ref().filter(|editor| editor.takes_queries())?;
        let spelled = |path| self.buffers.at(path).map_or_else(|| self.roots.as_given(path), |open| open.key);
        let wait = if let Query::Diagnostics { wait, .. } = query { *wait } else { Duration::ZERO };
        let file = query.path().map(spelled);
        let mut findings =
            tokio::time::timeout(wait + ANSWER_TIME, editor.query(query, file.as_deref())).await.ok()??;
        blocking::run(move || {
            for same_file in findings.items.chunk_by_mut(|one, next| one.path == next.path) {
                if same_file[0].path.is_absolute()
                    && let Ok(real) = real_path(&same_file[0].path)
                {
                    for item in same_file.iter_mut() {
                        item.path.clone_from(&real);
                    }
                }
            }
            Some(findings)
        })
        .await
    }
}
