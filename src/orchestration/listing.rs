//! The user's commands that list what is going on in the background, and that stop one item.

use std::sync::Arc;

use super::scope::Orchestration;
use crate::agent::Conversation;
use crate::api::Event;
use crate::api::text::one_line;
use crate::tools::{Task, TaskKind};

pub const HEADING: &str = "In the background. A code action on a line stops it, or switches to it.";
/// This starts the line of another conversation that is at work.
pub const CONVERSATION: &str = "Conversation ";

pub async fn show(orchestration: &Orchestration, conversation: &Arc<Conversation>) -> Result<String, String> {
    let tasks = conversation.tasks.those(|task| task.kind != TaskKind::Schedule);
    // An arena's choice is listed only once its agents have ended.
    let is_early = |task: &&Task| {
        tasks.iter().any(|other| other.is_agents() && task.id == super::arena::choice_id(&other.id))
    };
    let tasks = tasks
        .iter()
        .filter(|task| !is_early(task))
        .map(|task| format!("{}  {}", task.id, one_line(&task.description, 100)));
    let others = conversation.runtime.at_work.before(Vec::new());
    let others = others
        .iter()
        .filter(|other| other.listed.id != conversation.id)
        .map(|other| format!("{CONVERSATION}{}", other.line()));
    let lines: Vec<String> =
        others.chain(tasks).chain(orchestration.schedules.lines(conversation).await?).collect();
    if lines.is_empty() {
        return Ok("Nothing is in the background, and nothing is scheduled".to_owned());
    }
    let text = format!("{HEADING}\n\n{}\n", lines.join("\n"));
    conversation.emit(Event::Document { name: "agents.md", text, line: 2 }).await;
    Ok(String::new())
}

pub async fn stop(
    orchestration: &Orchestration,
    conversation: &Arc<Conversation>,
    id: &str,
) -> Result<String, String> {
    if orchestration.schedules.delete(id, conversation).await? {
        return Ok(format!("Deleted the schedule {id}"));
    }
    match conversation.tasks.stop(|task| task.id == id) {
        0 => Err(format!("{} is not in the background. emend.agents lists what is", one_line(id, 40))),
        _ => Ok(format!("Stopping {id}")),
    }
}
