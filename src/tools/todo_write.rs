//! The `todo_write` tool sets the model's list of things to do, which the user sees.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Invocation, Tool, ToolContext, ToolError, ToolOutput, parse, schema_of};
use crate::api::text::one_line;
use crate::api::{Action, Effect, Todo, TodoStatus, ToolSpec};

const MAX_TODOS: usize = 50;
const MAX_CONTENT_CHARS: usize = 200;

pub struct TodoWrite;

#[derive(Deserialize, JsonSchema)]
struct List {
    /// The whole list.
    todos: Vec<Todo>,
}

#[async_trait]
impl Tool for TodoWrite {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "todo_write",
            description: "For work of several steps: show the user the steps, and keep their status current.",
            parameters: schema_of::<List>(),
        }
    }

    async fn prepare(&self, arguments: Value, _: &ToolContext) -> Result<Box<dyn Invocation>, ToolError> {
        let mut list: List = parse(arguments)?;
        if list.todos.len() > MAX_TODOS {
            return Err(ToolError(format!(
                "The list can hold {MAX_TODOS} items. Merge some and call again."
            )));
        }
        for todo in &mut list.todos {
            todo.content = one_line(&todo.content, MAX_CONTENT_CHARS);
            if todo.id.is_empty() {
                todo.id.clone_from(&todo.content);
            }
        }
        Ok(Box::new(list))
    }
}

#[async_trait]
impl Invocation for List {
    fn action(&self) -> Action {
        let done = self.todos.iter().filter(|todo| todo.status == TodoStatus::Completed).count();
        let current = self.todos.iter().find(|todo| todo.status == TodoStatus::InProgress);
        let next = current.map(|todo| format!(", now: {}", todo.content)).unwrap_or_default();
        Action::new(
            format!("{done} of {} steps done{next}", self.todos.len()),
            Effect::Todos(self.todos.clone()),
        )
    }

    async fn execute(self: Box<Self>, _: &ToolContext) -> Result<ToolOutput, ToolError> {
        Ok("The list is shown to the user.".to_owned().into())
    }
}
