//! This module replaces the list of things to do, if hooks agree with each item that is new or newly done.

use serde_json::{Value, json};

use super::error::CallError;
use super::scheduler::Scheduler;
use crate::api::{Action, Event, Todo, TodoStatus};
use crate::config::HookEvent;
use crate::tools::{Invocation, ToolOutput};

impl Scheduler<'_> {
    pub(in crate::agent) async fn replace_todos(
        &self,
        todos: &[Todo],
        invocation: Box<dyn Invocation>,
        action: &Action,
    ) -> Result<ToolOutput, CallError> {
        let earlier = self.conversation.todos.lock().clone();
        let changes: Vec<_> =
            todos.iter().filter_map(|todo| Some((todo, change_to(todo, &earlier)?))).collect();
        let fields = |todo: &Todo, more: &Value, phase: &str| {
            let mut fields = more.clone();
            fields["todo_id"] = json!(todo.id);
            fields["todo_content"] = json!(todo.content);
            fields["all_todos"] = json!(todos);
            fields["phase"] = json!(phase);
            fields
        };
        for (todo, (event, more)) in &changes {
            if let Some(reason) = self.hook(*event, None, || fields(todo, more, "validation")).await?.block {
                return Err(CallError::Denied(format!("The list is unchanged, as a hook objects: {reason}")));
            }
        }
        let output = self.execute(invocation, action, self.context).await?;
        *self.conversation.todos.lock() = todos.to_vec();
        self.conversation.emit(Event::Todos(todos.to_vec())).await;
        for (todo, (event, more)) in &changes {
            self.conversation.tell(*event, None, || fields(todo, more, "postWrite"));
        }
        Ok(output)
    }
}

/// Returns the hook event for `todo`, if there is one, with that event's own field.
fn change_to(todo: &Todo, earlier: &[Todo]) -> Option<(HookEvent, Value)> {
    match earlier.iter().find(|known| known.id == todo.id) {
        None => Some((HookEvent::TodoCreated, json!({ "todo_status": todo.status }))),
        Some(known) if known.status != todo.status && todo.status == TodoStatus::Completed => {
            Some((HookEvent::TodoCompleted, json!({ "previous_status": known.status })))
        }
        Some(_) => None,
    }
}
