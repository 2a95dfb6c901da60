//! What makes a conversation a subagent: its name, its prompt and its limits.

use std::sync::Arc;
use std::time::Duration;

use crate::api::Call;
use crate::permissions::Confinement;
use crate::tools::Tool;

#[derive(Clone, Default)]
pub struct Role {
    pub id: String,
    /// What the user knows it by.
    pub name: String,
    /// A few words on its task, which tell it from others of that name.
    pub purpose: String,
    /// What hooks know it by.
    pub kind: String,
    /// The start of its system prompt. With none, the usual one.
    pub opening: Option<String>,
    /// With none, its parent's.
    pub model: Option<String>,
    pub confinement: Confinement,
    /// Tools that only it has.
    pub tools: Vec<Arc<dyn Tool>>,
    pub max_turns: usize,
    pub time: Duration,
    /// The call in the user's conversation that led to it.
    pub origin: Option<Arc<Call>>,
    /// 1 for a child of the user's conversation.
    pub depth: u64,
}

impl Role {
    pub fn for_group(id: &str, name: &str) -> Self {
        Self { id: id.to_owned(), name: name.to_owned(), kind: name.to_owned(), ..Self::default() }
    }

    /// Whatever its definition says of its tools.
    pub fn add_tool(&mut self, tool: Arc<dyn Tool>) {
        let name = tool.spec().name;
        for tools in &mut self.confinement.only {
            tools.push(name.to_owned());
        }
        self.confinement.except.retain(|rule| rule.tools != [name]);
        self.tools.push(tool);
    }
}
