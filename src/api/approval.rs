//! Questions put to a person, and their answers.

use std::sync::Arc;

use serde_json::Value;

use super::{Call, Comparison, Hunk, Location};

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
    pub is_question: bool,
}

impl Question {
    /// What makes the title a question, where no buttons are in view.
    pub fn opening(&self) -> &'static str {
        if self.needs_editor || self.is_question { "" } else { "Allow? " }
    }

    /// Where in `detail` the diff starts, below the warnings and the reasons for asking.
    pub fn diff_start(&self) -> Option<usize> {
        let first_line = match self.at {
            Some(_) => "\n@@ -",
            None if self.is_question => "\n=== ",
            None => return None,
        };
        format!("\n{}", self.detail).find(first_line)
    }

    /// `detail`, parted where the diff starts.
    pub fn words_and_diff(&self) -> (&str, &str) {
        self.detail.split_at(self.diff_start().unwrap_or(self.detail.len()))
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

impl Choice {
    pub fn new(label: impl Into<String>, sentence: impl Into<String>, verdict: Verdict) -> Self {
        Self { label: label.into(), sentence: sentence.into(), verdict }
    }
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
