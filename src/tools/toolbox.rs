//! The toolbox holds the built-in tools. A few are declared to the model. The rest, and all that other
//! programs provide, are found with `tool_search`, so that the declared list is small and never changes.

use std::sync::Arc;

use serde_json::Value;

use super::tool_search::CallArguments;
use super::{
    Invocation, Tool, ToolContext, ToolError, ask_user_question, edit, exit_plan_mode, glob, grep_search,
    list_directory, lsp, move_and_delete, notebook_edit, read_file, remote, save_memory, shell, skill,
    task_stop, todo_write, tool_search, web, write_file,
};
use crate::api::tool_names::{TOOL_CALL, TOOL_SEARCH};
use crate::api::{ToolCall, ToolSpec};
use crate::mcp;

pub struct Toolbox {
    tools: Vec<(ToolSpec, Arc<dyn Tool>)>,
}

impl Toolbox {
    pub fn new(tools: Vec<Arc<dyn Tool>>) -> Self {
        Self { tools: tools.into_iter().map(|tool| (tool.spec(), tool)).collect() }
    }

    /// Returns a toolbox with `more` added. Each of them takes the place of any tool of the same name.
    pub fn with(&self, more: Vec<Arc<dyn Tool>>) -> Self {
        let more = Self::new(more);
        let kept = self.tools.iter().filter(|(spec, _)| more.built_in_named(spec.name).is_none());
        Self { tools: kept.chain(&more.tools).cloned().collect() }
    }

    pub fn built_in() -> Self {
        Self::new(vec![
            Arc::new(read_file::ReadFile),
            Arc::new(edit::Edit),
            Arc::new(write_file::WriteFile),
            Arc::new(move_and_delete::MoveFile),
            Arc::new(move_and_delete::DeleteFile),
            Arc::new(grep_search::GrepSearch),
            Arc::new(glob::Glob),
            Arc::new(list_directory::ListDirectory),
            Arc::new(lsp::Lsp),
            Arc::new(shell::RunShellCommand),
            Arc::new(todo_write::TodoWrite),
            Arc::new(exit_plan_mode::ExitPlanMode),
            Arc::new(skill::UseSkill),
            Arc::new(tool_search::ToolSearch),
            Arc::new(ask_user_question::AskUserQuestion),
            Arc::new(save_memory::SaveMemory),
            Arc::new(web::WebFetch),
            Arc::new(web::WebSearch),
            Arc::new(notebook_edit::NotebookEdit),
            Arc::new(shell::Monitor),
            Arc::new(task_stop::TaskStop),
            Arc::new(remote::ReadResource),
        ])
    }

    pub fn declared(&self, context: &ToolContext) -> Vec<ToolSpec> {
        let mut specs: Vec<ToolSpec> = self.offered(context, false).cloned().collect();
        if context.gate.offers(TOOL_SEARCH, &[]) {
            specs.push(tool_search::call_spec());
        }
        specs
    }

    pub fn deferred(&self, context: &ToolContext) -> Vec<&ToolSpec> {
        self.offered(context, true).collect()
    }

    fn offered(&self, context: &ToolContext, is_deferred: bool) -> impl Iterator<Item = &ToolSpec> {
        let offered = self.tools.iter().filter(move |(spec, tool)| {
            tool.is_deferred() == is_deferred
                && tool.is_available(context)
                && context.gate.offers(spec.name, &[])
        });
        offered.map(|(spec, _)| spec)
    }

    pub(super) fn built_in_named(&self, name: &str) -> Option<&dyn Tool> {
        self.tools.iter().find(|(spec, _)| spec.name == name).map(|(_, tool)| &**tool)
    }

    pub fn is_read_only(&self, name: &str) -> bool {
        self.built_in_named(name).is_some_and(|tool| tool.is_read_only())
    }

    pub fn delegates(&self, name: &str) -> bool {
        self.built_in_named(name).is_some_and(|tool| tool.delegates())
    }

    /// Finds the named tool and returns its invocation for these arguments. It has no side effect.
    pub async fn prepare(
        &self,
        name: &str,
        arguments: Value,
        context: &ToolContext,
    ) -> Result<Box<dyn Invocation>, ToolError> {
        if let Some(tool) = self.built_in_named(name) {
            return tool.prepare(arguments, context).await;
        }
        if name == TOOL_CALL {
            return Err(ToolError(
                "tool_call takes a tool's `name`, and its `arguments` as an object.".to_owned(),
            ));
        }
        let unready = match context.hub.find_tool(name) {
            Some(_) => Vec::new(),
            None => context.hub.settle(|server| mcp::may_provide(server, name)).await,
        };
        match context.hub.find_tool(name) {
            Some(tool) => Ok(remote::invocation(tool, arguments)),
            None if !unready.is_empty() => Err(ToolError(format!("Not run. {}.", unready.join(". ")))),
            None => {
                let names: Vec<&str> = self.declared(context).iter().map(|spec| spec.name).collect();
                Err(ToolError(format!(
                    "There is no tool named `{name}`. The tools are {}.",
                    names.join(", ")
                )))
            }
        }
    }
}

/// Returns the call that a `tool_call` stands for, so that rules, hooks and guards see the real tool.
pub fn unwrapped(call: ToolCall) -> ToolCall {
    if call.name != TOOL_CALL {
        return call;
    }
    let Ok(CallArguments { name, arguments }) = serde_json::from_str(&call.arguments) else { return call };
    let arguments = match arguments {
        None => String::new(),
        Some(Value::String(json)) => json,
        Some(other) => other.to_string(),
    };
    ToolCall { name, arguments, ..call }
}
