//! What an invocation says about itself.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{CallId, ExecutionMode, Todo};

#[derive(Clone, Debug)]
pub struct Action {
    /// The action in one short line, such as `Edit src/main.rs (+2 -1)`.
    pub title: String,
    pub effect: Effect,
    /// What looks wrong with the action, with one line for each problem.
    pub warnings: Vec<String>,
    /// Why only a person may allow the action, whatever the mode.
    pub doubt: Option<String>,
    /// Whether the call waits for its agents, if it starts any.
    pub execution_mode: Option<ExecutionMode>,
}

impl Action {
    pub fn new(title: String, effect: Effect) -> Self {
        Self { title, effect, warnings: Vec::new(), doubt: None, execution_mode: None }
    }
}

/// A call whose arguments are valid.
#[derive(Debug)]
pub struct Call {
    pub id: CallId,
    /// The id by which the model knows the call.
    pub model_id: String,
    pub tool: String,
    pub arguments: Value,
    pub action: Action,
}

#[derive(Clone, Debug)]
pub enum Effect {
    Read {
        paths: Vec<PathBuf>,
    },
    Edit {
        at: Location,
        diff: String,
        hunks: Vec<Hunk>,
        texts: Comparison,
    },
    Move {
        from: PathBuf,
        to: PathBuf,
    },
    /// Several changes to files, which are approved as one. Each call's effect is an `Edit` or a `Move`.
    Changes {
        calls: Vec<FileCall>,
        diff: String,
    },
    Command {
        command: String,
        directory: PathBuf,
    },
    /// The call leaves plan mode, to do what this text says.
    Plan(String),
    /// The call replaces the model's list of things to do.
    Todos(Vec<Todo>),
    Questions(Vec<ModelQuestion>),
    Fetch {
        url: String,
        /// The addresses of the URL's host, once they have been looked up.
        addresses: Vec<IpAddr>,
    },
    Service(Service),
}

/// One change of several, as the call that would make it alone.
#[derive(Clone, Debug)]
pub struct FileCall {
    pub tool: &'static str,
    pub arguments: Value,
    pub action: Action,
}

impl Effect {
    pub fn file_calls(&self) -> &[FileCall] {
        if let Self::Changes { calls, .. } = self { calls } else { &[] }
    }

    /// Returns the effect of each of several changes, or else this one alone.
    pub fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Changes { calls, .. } => calls.iter().map(|call| &call.action.effect).collect(),
            _ => vec![self],
        }
    }

    pub fn changes_files(&self) -> bool {
        matches!(self, Self::Edit { .. } | Self::Move { .. } | Self::Changes { .. })
    }

    /// Returns the files that are edited or moved. A move's destination follows its source.
    pub fn changed_paths(&self) -> Vec<PathBuf> {
        let paths_of = |part: &Self| match part {
            Self::Edit { at, .. } => vec![at.path.clone()],
            Self::Move { from, to } => vec![from.clone(), to.clone()],
            _ => Vec::new(),
        };
        self.parts().into_iter().flat_map(paths_of).collect()
    }

    pub fn first_edit(&self) -> Option<&Location> {
        self.parts()
            .into_iter()
            .find_map(|part| if let Self::Edit { at, .. } = part { Some(at) } else { None })
    }

    pub fn diff(&self) -> &str {
        if let Self::Edit { diff, .. } | Self::Changes { diff, .. } = self { diff } else { "" }
    }
}

/// A call that is judged by its name, as emend cannot see which files or hosts it reaches.
#[derive(Clone, Debug, Default)]
pub struct Service {
    /// The names, besides the tool's own, by which a rule can refer to the call.
    pub rule_names: Vec<String>,
    /// What a rule's specifier is compared with.
    pub subject: Option<String>,
    /// Other spellings of `subject`, which a specifier may match too.
    pub other_subjects: Vec<String>,
    pub detail: String,
    /// Whether the call needs a rule, a mode or a person to allow it.
    pub asks: bool,
    /// Whether the call needs approval only where an edit does, which is in `default` mode.
    pub asks_as_edit: bool,
    /// Why the call asks in every mode, unless a rule allows it by its subject.
    pub needs_named_rule: Option<String>,
    pub writes: bool,
}

/// Each option has a digit as its key, and so does the choice that ends a selection of several.
pub const MAX_OPTIONS: usize = 8;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct ModelQuestion {
    pub question: String,
    #[serde(default)]
    #[schemars(!default)]
    pub options: Vec<AnswerOption>,
    #[serde(default, rename = "multiSelect")]
    pub multi_select: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct AnswerOption {
    /// A few words.
    pub label: String,
    #[serde(default)]
    pub description: String,
}

/// A whole file on each side of an edit.
#[derive(Clone, Debug, Default)]
pub struct Comparison {
    pub before: Arc<str>,
    pub after: Arc<str>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Location {
    pub path: PathBuf,
    /// The line number, counted from 0.
    pub line: usize,
}

/// A part of an edit that can be allowed or rejected alone.
#[derive(Clone, Debug, Serialize)]
pub struct Hunk {
    /// The hunk's name for the user, such as `hunk 2 of 3 (+1 -1)`.
    pub title: String,
    /// The hunk's line in the file, counted from 0.
    pub line: usize,
    pub diff: String,
}
