//! A batch is several changes to files that are approved as one, and of which all land or none.

use std::sync::Arc;

use async_trait::async_trait;
use futures::future::select_all;
use serde_json::Value;

use super::{Invocation, Tool, ToolContext, ToolError, ToolOutput};
use crate::api::text::counted;
use crate::api::{Action, Effect, FileCall};
use crate::workspace::Workspace;

/// One change, with the call that would make it alone. Rules and hooks for that call hold for the change.
pub struct Part {
    pub tool: &'static str,
    pub arguments: Value,
    pub invocation: Box<dyn Invocation>,
}

pub struct Batch {
    /// There is at least one part. They are carried out in order.
    parts: Vec<Part>,
    workspace: Arc<Workspace>,
    purpose: Option<String>,
    note: &'static str,
}

impl Part {
    pub async fn of(tool: &dyn Tool, arguments: Value, context: &ToolContext) -> Result<Self, ToolError> {
        Ok(Self {
            tool: tool.spec().name,
            invocation: tool.prepare(arguments.clone(), context).await?,
            arguments,
        })
    }
}

impl Batch {
    pub fn new(parts: Vec<Part>, context: &ToolContext) -> Self {
        Self { parts, workspace: context.workspace.clone(), purpose: None, note: "" }
    }

    /// Gives the batch a title that says what it is for, and a note for the model to follow its result.
    pub fn titled(self, purpose: String, note: &'static str) -> Self {
        Self { purpose: Some(purpose), note, ..self }
    }

    fn diff_of(&self, call: &FileCall) -> String {
        let name = |path| self.workspace.name(path);
        match &call.action.effect {
            Effect::Edit { at, diff, .. } => {
                let after = if call.tool == "delete_file" { "/dev/null".to_owned() } else { name(&at.path) };
                format!("--- {}\n+++ {after}\n{diff}", name(&at.path))
            }
            Effect::Move { from, to } => format!("rename from {}\nrename to {}\n", name(from), name(to)),
            _ => String::new(),
        }
    }
}

#[async_trait]
impl Invocation for Batch {
    fn action(&self) -> Action {
        let describe = |part: &Part| FileCall {
            tool: part.tool,
            arguments: part.arguments.clone(),
            action: part.invocation.action(),
        };
        let calls: Vec<FileCall> = self.parts.iter().map(describe).collect();
        if let [only] = &calls[..] {
            let diff = only.action.effect.diff().to_owned();
            return Action { effect: Effect::Changes { calls: calls.clone(), diff }, ..only.action.clone() };
        }
        let doubts: Vec<&str> = calls.iter().filter_map(|call| call.action.doubt.as_deref()).collect();
        let doubt = (!doubts.is_empty()).then(|| doubts.join("; "));
        let mut warnings = Vec::new();
        for Action { title, warnings: own, .. } in calls.iter().map(|call| &call.action) {
            warnings.extend(own.iter().map(|warning| format!("{title}: {warning}")));
        }
        let titles: Vec<&str> = calls.iter().map(|call| call.action.title.as_str()).collect();
        let purpose =
            self.purpose.clone().unwrap_or_else(|| format!("Make {}", counted(calls.len(), "change")));
        let title = format!("{purpose}: {}", titles.join(", "));
        let diff = calls.iter().map(|call| self.diff_of(call)).collect();
        Action { doubt, warnings, ..Action::new(title, Effect::Changes { calls, diff }) }
    }

    async fn withdrawn(&mut self, context: &ToolContext) -> ToolError {
        let (ToolError(cause), ..) =
            select_all(self.parts.iter_mut().map(|part| part.invocation.withdrawn(context))).await;
        ToolError(cause + "\nNothing else of this call was applied.")
    }

    async fn split_off(&mut self, hunk: usize, is_allowed: bool) -> Option<Box<dyn Invocation>> {
        let [only] = &mut self.parts[..] else { return None };
        only.invocation.split_off(hunk, is_allowed).await
    }

    async fn execute(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let paths = self.action().effect.changed_paths();
        let savepoint = context.journal.savepoint();
        let mut texts = Vec::new();
        let mut notices = Vec::new();
        let is_alone = self.parts.len() == 1;
        for part in self.parts {
            match part.invocation.execute(context).await {
                Ok(output) => {
                    texts.push(output.text);
                    notices.extend(output.notice);
                }
                Err(error) if is_alone => return Err(error),
                Err(ToolError(cause)) => {
                    let problems = context.workspace.roll_back(&context.journal, savepoint, &paths).await;
                    let rest = match &problems[..] {
                        [] => "The rest of this call was taken back, so no file is changed.".to_owned(),
                        _ => format!(
                            "The rest of this call was taken back, but: {}. Read those files.",
                            problems.join("; ")
                        ),
                    };
                    return Err(ToolError(format!("{cause}\n{rest}")));
                }
            }
        }
        texts.extend((!self.note.is_empty()).then(|| self.note.to_owned()));
        let notice = (!notices.is_empty()).then(|| notices.join(". "));
        Ok(ToolOutput { notice, ..texts.join("\n").into() })
    }
}
