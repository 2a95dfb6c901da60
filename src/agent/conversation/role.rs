//! What makes a conversation a subagent: its name, its prompt and its limits.

use std::sync::Arc;
use std::time::Duration;

use crate::api::Call;
use crate::permissions::Confinement;
use crate::tools::Tool;

#[derive(Clone, Default)]
pub struct Role {
    pub id: String,
    /// The name by which the user knows the subagent.
    pub name: String,
    /// A few words on the subagent's task, which tell it from others of the same name.
    pub purpose: String,
    /// The type of agent, by which hooks know the subagent.
    pub kind: String,
    /// The start of the subagent's system prompt. If this is `None`, the usual one is used.
    pub opening: Option<String>,
    /// The name of the subagent's model. If this is `None`, it uses its parent's.
    pub model: Option<String>,
    pub confinement: Confinement,
    /// Whether the subagent is told that it may only read, and is offered no tool that edits.
    pub only_reads: bool,
    /// The tools that only this subagent has.
    pub tools: Vec<Arc<dyn Tool>>,
    pub max_turns: usize,
    pub time: Duration,
    /// The call in the user's conversation that led to the subagent.
    pub origin: Option<Arc<Call>>,
    /// How deeply the subagent is nested. A child of the user's conversation has depth 1.
    pub depth: u64,
}

impl Role {
    pub fn for_group(id: &str, name: &str) -> Self {
        Self { id: id.to_owned(), name: name.to_owned(), kind: name.to_owned(), ..Self::default() }
    }

    /// Gives the subagent a tool, whatever its definition says of its tools.
    pub fn add_tool(&mut self, tool: Arc<dyn Tool>) {
        let name = tool.spec().name;
        for tools in &mut self.confinement.only {
            tools.push(name.to_owned());
        }
        self.confinement.except.retain(|rule| rule.tools != [name]);
        self.tools.push(tool);
    }
}
