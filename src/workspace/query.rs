//! A query is a question for language servers. This module puts one to the editor's.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Workspace, real_path};
use crate::sys::blocking;

/// The editor has this long to answer, besides any wait that the query itself asks for.
const ANSWER_TIME: Duration = Duration::from_secs(15);

#[derive(Clone, Debug, PartialEq)]
pub enum Lookup {
    Definition,
    Implementation,
    References,
    Hover,
    /// Asks for the edit that gives the symbol this name.
    Rename(String),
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
    /// Asks for the code actions on these lines, or for the edit of the one with this very title.
    Actions {
        path: PathBuf,
        lines: RangeInclusive<usize>,
        title: Option<String>,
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
    /// Whether a check is still to come, such as one that a server makes only on saving.
    pub may_grow: bool,
    /// Whether a server is still loading the project or checking it, so that to wait would bring more.
    pub is_busy: bool,
    /// The files that a server of emend's own has open. It may say nothing of any other.
    pub open_files: Vec<PathBuf>,
    pub edit: Option<ServerEdit>,
    /// Why the server would not make the edit.
    pub refusal: Option<String>,
}

/// A `WorkspaceEdit` as a server sent it.
pub struct ServerEdit {
    pub json: serde_json::Value,
    /// LSP's name for the unit of its columns.
    pub encoding: String,
    /// Whether the server would run a command of its own after it.
    pub has_command: bool,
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
            Self::At { path, .. } | Self::Actions { path, .. } | Self::Outline(path) => Some(path),
            Self::Diagnostics { path, .. } => path.as_deref(),
            Self::Symbols(_) => None,
        }
    }
}

impl Findings {
    pub async fn with_real_paths(mut self) -> Self {
        if self.items.is_empty() {
            return self;
        }
        blocking::run(move || {
            for same_file in self.items.chunk_by_mut(|one, next| one.path == next.path) {
                if same_file[0].path.is_absolute()
                    && let Ok(real) = real_path(&same_file[0].path)
                {
                    for item in same_file.iter_mut() {
                        item.path.clone_from(&real);
                    }
                }
            }
            self
        })
        .await
    }
}

impl Workspace {
    pub fn takes_queries(&self) -> bool {
        self.editor.as_ref().is_some_and(|editor| editor.takes_queries())
    }

    /// Asks the editor's other language servers, and returns `None` if none answers.
    pub async fn query(&self, query: &Query) -> Option<Findings> {
        let editor = self.editor.as_ref().filter(|editor| editor.takes_queries())?;
        let spelled = |path| self.buffers.at(path).map_or_else(|| self.roots.as_given(path), |open| open.key);
        let wait = if let Query::Diagnostics { wait, .. } = query { *wait } else { Duration::ZERO };
        let file = query.path().map(spelled);
        tokio::time::timeout(wait + ANSWER_TIME, editor.query(query, file.as_deref())).await.ok()?
    }
}
