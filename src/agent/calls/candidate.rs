//! A call on its way through the gate.

use std::sync::Arc;

use serde_json::Value;

use super::long_lines::abridged;
use crate::api::text::shorten;
use crate::api::{Action, Call, CallDetails, CallId, Effect, ExecutionMode, FileCall};
use crate::sys::Secrets;
use crate::tools::Invocation;

/// An invocation, with the call that it stands for.
pub struct Candidate<'a> {
    pub tool: &'a str,
    pub id: &'a str,
    pub arguments: Value,
    pub invocation: Box<dyn Invocation>,
    /// Why only a person may allow the call. It counts if the invocation gives no such reason itself.
    pub doubt: Option<String>,
    /// Whether a person has chosen the call already.
    pub is_chosen: bool,
    /// Whether its changes are marked for review although it was chosen, because nobody has seen them.
    pub is_proposal: bool,
    /// What the model is told besides the result, whatever that is.
    pub note: String,
}

/// What happened on the way through the gate, however that ended.
#[derive(Default)]
pub struct GateReport {
    /// This tells the model what became of the hunks that a person answered one by one.
    pub hunk_report: String,
    /// Whether a person has seen the call and allowed it.
    pub is_approved: bool,
    pub any_hunk_applied: bool,
    pub any_hunk_rejected: bool,
    /// This tells the model what hooks added, and whether they or the user changed the arguments.
    pub notes: String,
    /// Whether the command is to run on unsaved text, if the person chose between that and the disk.
    pub on_unsaved_text: Option<bool>,
    /// Whether the call waits for its agents. It is set once a call that starts agents has passed the gate.
    pub execution_mode: Option<ExecutionMode>,
    pub details: CallDetails,
    /// How many lines the call has added and removed so far.
    pub size: (usize, usize),
}

impl GateReport {
    /// Records changes that have been made.
    pub fn note_applied(&mut self, effect: &Effect, secrets: &Secrets) {
        let Some(at) = effect.first_edit() else { return };
        let count = |sign: char| effect.diff().lines().filter(|line| line.starts_with(sign)).count();
        self.size = (self.size.0 + count('+'), self.size.1 + count('-'));
        self.details.place.get_or_insert((at.path.to_string_lossy().into_owned(), at.line));
        let diff = format!("{}{}", self.details.diff, abridged(&secrets.scrub(effect.diff())));
        self.details.diff = shorten(&diff, CallDetails::MAX_DIFF_CHARS);
    }

    /// Returns the title of an edit that was answered hunk by hunk, with the size of what was applied.
    pub fn title_by_hunks(&self, title: &str) -> String {
        let name = title.rsplit_once(" (+").map_or(title, |(name, _)| name);
        match self.size {
            (0, 0) => format!("{title}, hunk by hunk"),
            (added, 0) => format!("{name} (+{added}), hunk by hunk"),
            (added, removed) => format!("{name} (+{added} -{removed}), hunk by hunk"),
        }
    }
}

impl<'a> Candidate<'a> {
    pub fn new(tool: &'a str, id: &'a str, arguments: Value, invocation: Box<dyn Invocation>) -> Self {
        Self {
            tool,
            id,
            arguments,
            invocation,
            doubt: None,
            is_chosen: false,
            is_proposal: false,
            note: String::new(),
        }
    }

    pub fn action(&self) -> Action {
        let action = self.invocation.action();
        Action { doubt: action.doubt.clone().or_else(|| self.doubt.clone()), ..action }
    }

    pub fn describe(&self, id: CallId) -> Arc<Call> {
        let model_id = self.id.to_owned();
        let tool = self.tool.to_owned();
        let arguments = self.arguments.clone();
        Arc::new(Call { id, model_id, tool, arguments, action: self.action() })
    }

    /// Returns `more` with the fields added that every hook about a tool is told.
    pub fn fields(&self, mut more: Value) -> Value {
        more["tool_name"] = self.tool.into();
        more["tool_input"] = self.arguments.clone();
        more["tool_use_id"] = self.id.into();
        more["tool_call_id"] = self.id.into();
        more
    }
}

/// Returns a hook's fields for one change of a batch, as if that were a call of its own.
pub fn as_own_call(mut fields: Value, call: &FileCall) -> Value {
    fields["tool_name"] = call.tool.into();
    fields["tool_input"] = call.arguments.clone();
    fields
}

/// Whether hooks see this call as a part of itself, in the tool's usual form. They must not see it twice.
pub fn is_shown_as_part(tool: &str, action: &Action) -> bool {
    action.effect.file_calls().iter().any(|call| call.tool == tool)
}
