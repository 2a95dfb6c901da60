//! A call on its way through the gate.

use std::sync::Arc;

use serde_json::Value;

use crate::api::{Action, Call, CallId, ExecutionMode};
use crate::tools::Invocation;

/// An invocation, with the call that it stands for.
pub struct Candidate<'a> {
    pub tool: &'a str,
    pub id: &'a str,
    pub arguments: Value,
    pub invocation: Box<dyn Invocation>,
    /// Why only a person may allow it, besides any reason of its own.
    pub doubt: Option<String>,
    /// Whether a person has chosen it already.
    pub is_chosen: bool,
}

/// What happened on the way through the gate, however that ended.
#[derive(Default)]
pub struct GateReport {
    /// For the model: what became of the hunks that a person answered one by one.
    pub hunk_report: String,
    pub any_hunk_applied: bool,
    pub any_hunk_rejected: bool,
    /// For the model: what hooks added or changed.
    pub notes: String,
    /// Set if the person chose between unsaved text and the disk.
    pub on_unsaved_text: Option<bool>,
    /// Set once it has passed, if it starts agents.
    pub execution_mode: Option<ExecutionMode>,
}

impl Candidate<'_> {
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

    /// What every hook about a tool is told, with `more`.
    pub fn fields(&self, mut more: Value) -> Value {
        more["tool_name"] = self.tool.into();
        more["tool_input"] = self.arguments.clone();
        more["tool_use_id"] = self.id.into();
        more["tool_call_id"] = self.id.into();
        more
    }
}
