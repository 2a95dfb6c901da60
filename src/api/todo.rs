//! The model's list of things to do.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Todo {
    #[serde(default)]
    #[schemars(!default)]
    pub id: String,
    pub content: String,
    pub status: TodoStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TodoStatus {
    Pending,
    InProgress,
    Completed,
}

impl Todo {
    /// Returns the item in progress or else the next, such as `2/3 Fix the bug`. It is empty once all are done.
    pub fn stage(todos: &[Self]) -> String {
        let first = |status| todos.iter().position(|todo| todo.status == status);
        let at = first(TodoStatus::InProgress).or_else(|| first(TodoStatus::Pending));
        at.map(|at| format!("{}/{} {}", at + 1, todos.len(), super::text::shorten(&todos[at].content, 30)))
            .unwrap_or_default()
    }

    /// Returns the item as a line of a Markdown task list.
    pub fn line(&self) -> String {
        let mark = match self.status {
            TodoStatus::Pending => ' ',
            TodoStatus::InProgress => '>',
            TodoStatus::Completed => 'x',
        };
        format!("- [{mark}] {}", self.content)
    }
}
