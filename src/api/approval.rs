//! Questions put to a person, and their answers.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::command::Prompt;
use super::text::printable;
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
    pub details: Details,
    /// What `Always allow` would store, for wherever its choice has no room to say.
    pub footnote: Option<String>,
    /// The call that the question is about, if it asks whether a call may run.
    pub call: Option<Arc<Call>>,
    /// Where the edit would land.
    pub at: Option<Location>,
    pub texts: Option<Comparison>,
    pub choices: Vec<Choice>,
    pub hunks: Vec<Hunk>,
    /// Whether this follows up an earlier question, such as one that is being answered hunk by hunk.
    pub is_follow_up: bool,
    /// Whether the best answer is to do something in the editor, which a modal dialog would block.
    pub needs_editor: bool,
    /// Whether it is the model's question, which a prompt can answer too.
    pub is_question: bool,
    /// Whether its words are Markdown, as a plan is.
    pub is_markdown: bool,
}

impl Question {
    /// Returns the words that make the title a question, for where no buttons are in view.
    pub fn opening(&self) -> &'static str {
        if self.needs_editor || self.is_question || self.has_picks() { "" } else { "Allow? " }
    }

    /// Whether its choices are answers to pick from, and not verdicts on an action.
    pub fn has_picks(&self) -> bool {
        self.choices.iter().any(|choice| matches!(choice.verdict, Verdict::Pick(_)))
    }

    /// Returns the title, with the details below it.
    pub fn full_text(&self) -> String {
        if self.details.is_empty() { self.title.clone() } else { format!("{}\n{}", self.title, self.details) }
    }
}

/// What a question shows below its title. Both parts are empty if the title says it all.
#[derive(Clone, Debug, Default)]
pub struct Details {
    /// The warnings, the reasons for asking, and the command or the plan.
    pub words: String,
    /// The proposed changes, which front ends colour as a diff.
    pub diff: String,
}

impl Details {
    pub fn of_words(words: &str) -> Self {
        Self::new(words, "")
    }

    /// Both texts may come from a model, so what could drive a terminal is spelled out.
    pub fn new(words: &str, diff: &str) -> Self {
        Self { words: printable(words.trim_end_matches('\n')), diff: printable(diff.trim_end_matches('\n')) }
    }

    pub fn is_empty(&self) -> bool {
        self.words.is_empty() && !self.has_diff()
    }

    pub fn has_diff(&self) -> bool {
        !self.diff.is_empty()
    }

    pub fn add_first_line(&mut self, line: &str) {
        self.words = if self.words.is_empty() { line.to_owned() } else { format!("{line}\n{}", self.words) };
    }
}

impl fmt::Display for Details {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gap = if self.has_diff() && !self.words.is_empty() { "\n" } else { "" };
        write!(formatter, "{}{gap}{}", self.words, self.diff)
    }
}

/// An answer on offer, worded by the engine so that every front end says the same.
#[derive(Clone, Debug)]
pub struct Choice {
    /// The text for a button, such as `Allow`.
    pub label: String,
    /// The text for a menu, where the question is not in view, such as `Allow edit src/main.rs`.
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
    /// Allows an edit, and every later one in the run that asks for no other reason than being an edit.
    AllowEdits,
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
        /// Why the user rejects it.
        reason: Option<String>,
    },
    /// Picks one of the answers to the model's question, counted from 0.
    Pick(usize),
    /// Answers the model's question with a prompt.
    Prompt(Box<Prompt>),
    /// There is nobody to ask.
    Unattended,
}
