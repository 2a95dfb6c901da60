//! `workspace/executeCommand`. Every command answers at once, and a problem is a message,
//! because Helix hides error replies.

mod answers;
mod arena;
mod prompt;

use serde_json::Value;

pub use self::answers::for_verdict;
use super::session::Session;
use super::view::{ViewRequest, ViewState};
use crate::api::{AgentCommand, Command, Level};

pub const PROMPT: &str = "emend.prompt";
const APPROVE: &str = "emend.approve";
const REJECT: &str = "emend.reject";
pub const REVIEW: &str = "emend.review";
pub const CANCEL: &str = "emend.cancel";
pub const CHAT: &str = "emend.chat";
pub const SEND: &str = "emend.send";
pub const DISMISS: &str = "emend.dismiss";
pub const UNDO: &str = "emend.undo";
pub const DIFF: &str = "emend.diff";
pub const NEW: &str = "emend.new";
pub const CONVERSATIONS: &str = "emend.conversations";
pub const RESUME: &str = "emend.resume";
pub const EXPORT: &str = "emend.export";
pub const DELETE: &str = "emend.delete";
const REWIND: &str = "emend.rewind";
const FORK: &str = "emend.fork";
const COMPRESS: &str = "emend.compress";
const REMEMBER: &str = "emend.remember";
const MEMORY: &str = "emend.memory";
const MCP: &str = "emend.mcp";
pub const ARENA: &str = "emend.arena";
pub const AGENTS: &str = "emend.agents";
pub const STOP: &str = "emend.stop";
const MODE: &str = "emend.mode";
const MODEL: &str = "emend.model";
const STATUS: &str = "emend.status";

/// The commands that can also be written in a prompt, as `/name`.
pub const SLASH_COMMANDS: &[(&str, &str)] = &[
    ("new", "Start a new conversation"),
    ("conversations", "List the stored conversations"),
    ("resume", "[id] Go back to a conversation"),
    ("rewind", "[count] Take back the last prompt"),
    ("fork", "Go on in a copy of this conversation"),
    ("compress", "[what to keep] Summarise the earlier turns"),
    ("export", "[id] Show the conversation as Markdown"),
    ("remember", "note: Save it for later conversations"),
    ("memory", "[user] Edit the saved notes"),
    ("undo", "Undo the last run's changes"),
    ("diff", "Show the last run's changes"),
    ("mode", "[name] Switch the mode"),
    ("model", "[name] Switch the model"),
    ("status", "Show the model, the mode and the tokens used"),
    ("arena", "[--models a,b] [--check command] task: Have several models try it"),
    ("agents", "List what is in the background, and the schedules"),
    ("stop", "id: Stop one of those"),
    ("mcp", "Show the MCP servers"),
];

pub fn names() -> Vec<String> {
    let of_runs =
        [PROMPT, APPROVE, REJECT, REVIEW, CANCEL, UNDO, DIFF, CHAT, SEND, DISMISS, MODE, MODEL, STATUS];
    let of_conversations =
        [NEW, CONVERSATIONS, RESUME, REWIND, FORK, COMPRESS, EXPORT, DELETE, REMEMBER, MEMORY, MCP];
    of_runs.into_iter().chain(of_conversations).chain([ARENA, AGENTS, STOP]).map(str::to_owned).collect()
}

pub async fn execute(session: &Session, name: &str, arguments: Vec<Value>) {
    if let Err(problem) = try_execute(session, name, arguments).await {
        session.say(Level::Warning, problem);
    }
}

async fn try_execute(session: &Session, name: &str, arguments: Vec<Value>) -> Result<(), String> {
    match name {
        PROMPT => prompt::from_arguments(session, arguments).await,
        ARENA => prompt::for_arena(session, arguments).await,
        SEND => prompt::from_chat(session).await,
        _ => obey(session, name, arguments),
    }
}

/// Any command but a prompt.
fn obey(session: &Session, name: &str, arguments: Vec<Value>) -> Result<(), String> {
    match name {
        APPROVE => answers::approve(session, &arguments)?,
        REJECT => answers::reject(session, &arguments)?,
        REVIEW => session.send(ViewRequest::Review(answers::split_id(session, &arguments)?.0)),
        CHAT => session.send(ViewRequest::OpenChat),
        DISMISS => session.view_state.send_modify(ViewState::dismiss),
        CANCEL => drop(session.command(Command::Cancel(None))),
        UNDO => drop(session.command(Command::Undo)),
        DIFF => drop(session.command(Command::ShowChanges)),
        NEW => drop(session.command(Command::NewConversation)),
        STATUS => drop(session.command(Command::ReportStatus)),
        MODE => {
            let mode = arguments
                .first()
                .map(|mode| mode.as_str().map_or_else(|| mode.to_string().parse(), str::parse));
            session.command(Command::SetMode(mode.transpose()?));
        }
        MODEL => drop(session.command(Command::SetModel(word(&arguments)))),
        CONVERSATIONS => session.send(ViewRequest::ListConversations),
        RESUME => drop(session.command(Command::Resume(word(&arguments)))),
        AGENTS => drop(session.command(Command::Agents(AgentCommand::List))),
        STOP => drop(
            session.command(Command::Agents(word(&arguments).map_or(AgentCommand::List, AgentCommand::Stop))),
        ),
        MCP => drop(session.command(Command::ReportServers)),
        REMEMBER => {
            session.command(Command::Remember(word(&arguments).ok_or("emend.remember takes the note")?));
        }
        MEMORY => {
            let scope = word(&arguments).map(|scope| serde_json::from_value(scope.into())).transpose();
            session.send(ViewRequest::OpenMemory(
                scope.map_err(|_| "emend.memory takes \"project\" or \"user\"")?.unwrap_or_default(),
            ));
        }
        FORK => drop(session.command(Command::Fork(None))),
        EXPORT => drop(session.command(Command::Export(word(&arguments)))),
        COMPRESS => drop(session.command(Command::Compress(word(&arguments).unwrap_or_default()))),
        DELETE => {
            let id = word(&arguments)
                .ok_or("emend.delete takes a conversation's id; emend.conversations lists them")?;
            session.command(Command::Delete(id));
        }
        REWIND => {
            let prompts = word(&arguments).map_or(Ok(1), |count| count.parse());
            session.command(Command::Rewind(prompts.map_err(|_| "emend.rewind takes a number of prompts")?));
        }
        _ => return Err(format!("There is no command {name}")),
    }
    Ok(())
}

/// The first argument as text. Helix turns one that is all digits into a number.
fn word(arguments: &[Value]) -> Option<String> {
    let first = arguments.first().filter(|first| !first.is_null())?;
    Some(first.as_str().map_or_else(|| first.to_string(), |text| text.trim().to_owned()))
        .filter(|text| !text.is_empty())
}

/// Key bindings pass numbers as text as often as not.
fn number(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_str()?.trim().parse().ok())
}
