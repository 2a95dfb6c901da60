//! The toolbox holds the built-in tools. A few are declared to the model. The rest, and all that other
//! programs provide, are found with `tool_search`, so that the declared list is small and never changes.

use std::sync::Arc;

use serde_json::Value;

use super::arguments::{self, Fields, Unknown};
use super::{
    Invocation, Tool, ToolContext, ToolError, apply_patch, ask_user_question, edit, exit_plan_mode,
    list_directory, lsp, move_and_delete, notebook_edit, read_file, remote, save_memory, schema, search,
    shell, skill, task_output, task_stop, todo_write, tool_search, web, write_file,
};
use crate::api::ToolCall;
use crate::api::tool_names::{EDITORS, TOOL_CALL, TOOL_SEARCH};
use crate::api::{Effect, ToolSpec};
use crate::mcp::{self, RemoteTool};

pub struct Toolbox {
    entries: Vec<Arc<Entry>>,
}

struct Entry {
    /// The tool as the model is shown it.
    spec: ToolSpec,
    /// The schema of all that the tool accepts, hidden parameters included.
    accepted: Value,
    tool: Arc<dyn Tool>,
}

/// A call that is ready for the gate.
pub struct Prepared {
    /// The arguments under their own names, and with their own types.
    pub arguments: Value,
    pub invocation: Box<dyn Invocation>,
    /// This tells the model of the arguments that the tool has no use for. It is empty if there are none.
    pub note: String,
}

impl Toolbox {
    pub fn new(tools: Vec<Arc<dyn Tool>>) -> Self {
        let entry = |tool: Arc<dyn Tool>| {
            let mut spec = tool.spec();
            let accepted = spec.parameters.clone();
            if !tool.has_users_schema() {
                spec.parameters = schema::offered(&accepted);
            }
            Arc::new(Entry { spec, accepted, tool })
        };
        Self { entries: tools.into_iter().map(entry).collect() }
    }

    /// Returns a toolbox with `more` added. Each of them takes the place of any tool of the same name.
    pub fn with(&self, more: Vec<Arc<dyn Tool>>) -> Self {
        let more = Self::new(more);
        let kept = self.entries.iter().filter(|entry| !more.has(entry.spec.name));
        Self { entries: kept.chain(&more.entries).cloned().collect() }
    }

    pub fn built_in() -> Self {
        Self::new(vec![
            Arc::new(read_file::ReadFile),
            Arc::new(edit::Edit),
            Arc::new(write_file::WriteFile),
            Arc::new(apply_patch::ApplyPatch),
            Arc::new(move_and_delete::MoveFile),
            Arc::new(move_and_delete::DeleteFile),
            Arc::new(search::GrepSearch),
            Arc::new(search::Glob),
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
            Arc::new(task_output::TaskOutput),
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
        let offered = self.entries.iter().filter(move |entry| {
            entry.tool.is_deferred() == is_deferred
                && entry.tool.is_available(context)
                && context.gate.offers(entry.spec.name, &[])
                && !(context.situation.only_reads && EDITORS.contains(&entry.spec.name))
        });
        offered.map(|entry| &entry.spec)
    }

    fn entry(&self, name: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.spec.name == name).map(Arc::as_ref)
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.entry(name).is_some()
    }

    pub fn is_read_only(&self, call: &ToolCall) -> bool {
        let arguments = || serde_json::from_str(&call.arguments).unwrap_or_default();
        self.entry(&call.name)
            .is_some_and(|entry| entry.tool.is_read_only() && !entry.tool.writes_with(&arguments()))
    }

    pub fn delegates(&self, name: &str) -> bool {
        self.entry(name).is_some_and(|entry| entry.tool.delegates())
    }

    /// Finds the named tool and returns its invocation for these arguments. It has no side effect.
    pub async fn prepare(
        &self,
        name: &str,
        arguments: Value,
        context: &ToolContext,
    ) -> Result<Prepared, ToolError> {
        let Value::Object(fields) = arguments else {
            return Err(ToolError(
                "The arguments must be a JSON object. Correct them and call again.".to_owned(),
            ));
        };
        if let Some(entry) = self.entry(name) {
            return entry.prepare(fields, context).await;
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
            Some(tool) => prepare_remote(tool, fields),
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

impl Entry {
    async fn prepare(&self, mut fields: Fields, context: &ToolContext) -> Result<Prepared, ToolError> {
        let is_ours = !self.tool.has_users_schema();
        let ambiguous = |problem| ToolError(format!("Not run: {problem}."));
        if is_ours {
            arguments::rename(&mut fields, &self.accepted).map_err(ambiguous)?;
            self.tool.translate(&mut fields);
        }
        let mut arguments = Value::Object(fields);
        arguments::convert(&mut arguments, &self.accepted);
        let mut unknown = None;
        if let (true, Value::Object(fields)) = (is_ours, &mut arguments) {
            // A list that came as text has only now become one whose objects can be looked into.
            arguments::rename(fields, &self.accepted).map_err(ambiguous)?;
            let found = Unknown::among(fields, &self.accepted).without_remarks();
            unknown = found.with_nested(fields, &self.accepted).describe(self.spec.name);
        }
        let prepared = self.tool.prepare(arguments.clone(), context).await;
        let Some(unknown) = unknown else {
            return Ok(Prepared { arguments, invocation: prepared?, note: String::new() });
        };
        let invocation =
            prepared.map_err(|ToolError(problem)| ToolError(format!("{problem}\n[{unknown}]")))?;
        let changes_nothing = match invocation.action().effect {
            Effect::Read { .. }
            | Effect::Fetch { .. }
            | Effect::Plan(_)
            | Effect::Todos(_)
            | Effect::Questions(_) => true,
            Effect::Changes { .. } => false,
            _ => self.tool.is_read_only(),
        };
        if !changes_nothing {
            return Err(refusal(&unknown));
        }
        Ok(Prepared { arguments, invocation, note: format!("\n[An argument was ignored: {unknown}]") })
    }
}

/// Unless its schema forbids that, another program may take arguments that it does not name. So they are passed on.
fn prepare_remote(tool: Arc<RemoteTool>, fields: Fields) -> Result<Prepared, ToolError> {
    let schema = &tool.parameters;
    let others = &schema["additionalProperties"];
    let names_all = schema["patternProperties"].is_null() && (others.is_null() || *others == false);
    let note = match Unknown::among(&fields, schema).describe(&tool.name).filter(|_| names_all) {
        Some(unknown) if *others == false && !tool.claims_read_only => return Err(refusal(&unknown)),
        Some(unknown) => format!("\n[An argument was passed on, but may have had no effect: {unknown}]"),
        None => String::new(),
    };
    let mut arguments = Value::Object(fields);
    arguments::convert(&mut arguments, schema);
    Ok(Prepared { invocation: remote::invocation(tool, arguments.clone()), arguments, note })
}

fn refusal(unknown: &str) -> ToolError {
    ToolError(format!("Not run: {unknown}"))
}
