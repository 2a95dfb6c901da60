//! What an invocation says about itself, and the questions put to a person about it.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::{CallId, ExecutionMode, Todo};

#[derive(Clone, Debug)]
pub struct Action {
    /// One short line, such as `Edit src/main.rs (+2 -1)`.
    pub title: String,
    pub effect: Effect,
    /// What looks wrong with it, one line each.
    pub warnings: Vec<String>,
    /// Why only a person may allow it, whatever the mode.
    pub doubt: Option<String>,
    /// Set if it starts agents.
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
    /// The id that the model knows it by.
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
    Command {
        command: String,
        directory: PathBuf,
    },
    /// Leaving plan mode, to do what this text says.
    Plan(String),
    /// Replacing the model's list of things to do.
    Todos(Vec<Todo>),
    Questions(Vec<Inquiry>),
    Fetch {
        url: String,
        /// Where its host leads, once that has been looked up.
        addresses: Vec<IpAddr>,
    },
    Service(Service),
}

/// A call that is judged by its name, as emend cannot see which files or hosts it reaches.
#[derive(Clone, Debug, Default)]
pub struct Service {
    /// Besides the tool's name, those by which a rule can mean it.
    pub rule_names: Vec<String>,
    /// What a rule's specifier is compared with.
    pub subject: Option<String>,
    /// Other spellings of that.
    pub other_subjects: Vec<String>,
    pub detail: String,
    /// Whether it needs a rule, a mode or a person to allow it.
    pub asks: bool,
    pub writes: bool,
}

/// A question of the model's.
#[derive(Clone, Debug, Deserialize)]
pub struct Inquiry {
    pub question: String,
    #[serde(default)]
    pub options: Vec<InquiryOption>,
    #[serde(default, rename = "multiSelect")]
    pub multi_select: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub struct InquiryOption {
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
    /// From 0.
    pub line: usize,
}

/// A part of an edit that can be allowed or rejected alone.
#[derive(Clone, Debug)]
pub struct Hunk {
    /// Such as `hunk 2 of 3 (+1 -1)`.
    pub title: String,
    /// From 0.
    pub line: usize,
    pub diff: String,
}

pub type ApprovalId = u64;

#[derive(Clone, Debug)]
pub struct Approval {
    pub id: ApprovalId,
    pub question: Question,
}

#[derive(Clone, Debug, Default)]
pub struct Question {
    pub title: String,
    /// The whole diff or command. Empty if the title says it all.
    pub detail: String,
    /// What `Always allow` would store, for wherever its choice has no room to say.
    pub footnote: Option<String>,
    /// Set if it is whether this call may run.
    pub call: Option<Arc<Call>>,
    /// Where the edit would land.
    pub at: Option<Location>,
    pub texts: Option<Comparison>,
    pub choices: Vec<Choice>,
    pub hunks: Vec<Hunk>,
    /// Whether it is what is left of a question that is being answered hunk by hunk.
    pub is_follow_up: bool,
    /// Whether the best answer is to do something in the editor, which a modal dialog would block.
    pub needs_editor: bool,
    /// Whether it is the model's question, which a prompt can answer too.
    pub is_inquiry: bool,
}

impl Question {
    /// What makes the title a question, where no buttons are in view.
    pub fn opening(&self) -> &'static str {
        if self.needs_editor || self.is_inquiry { "" } else { "Allow? " }
    }

    /// Where in `detail` the diff starts, below the warnings and the reasons for asking.
    pub fn diff_start(&self) -> Option<usize> {
        let first_line = match self.at {
            Some(_) => "\n@@ -",
            None if self.is_inquiry => "\n=== ",
            None => return None,
        };
        format!("\n{}", self.detail).find(first_line)
    }

    /// The title, with the detail below it.
    pub fn full_text(&self) -> String {
        if self.detail.is_empty() { self.title.clone() } else { format!("{}\n{}", self.title, self.detail) }
    }
}

/// An answer on offer, worded by the engine so that every front end says the same.
#[derive(Clone, Debug)]
pub struct Choice {
    /// For a button: `Allow`.
    pub label: String,
    /// For a menu, where the question is not in view: `Allow edit src/main.rs`.
    pub sentence: String,
    pub verdict: Verdict,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Allow,
    AllowAlways,
    /// Allows a call with these arguments in place of its own, unless a rule forbids that.
    Amend(Value),
    /// Allows a command, and says which text it is to see.
    Run {
        on_unsaved_text: bool,
    },
    Reject {
        reason: Option<String>,
    },
    /// Settles one of the question's hunks. The rest come back as a new question.
    Hunk {
        index: usize,
        is_allowed: bool,
    },
    /// One of the answers to the model's question, from 0.
    Pick(usize),
    /// There is nobody to ask.
    Unattended,
}
