//! `workspace/executeCommand`. Every command answers at once, and a problem is a message,
//! because Helix hides error replies.

mod arena;
mod prompt;

use serde_json::{Value, json};

use super::session::Session;
use super::view::{Board, Errand};
use crate::protocol::{AgentCommand, ApprovalId, Command, Level, Verdict};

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

/// The argument after an approval's id that makes the approval a standing one.
const ALWAYS: &str = "always";

/// The arguments after an approval's id that say which text a command is to see.
const UNSAVED: &str = "unsaved";
const SAVED: &str = "saved";

/// The argument after an approval's id that is followed by the number of one hunk, from 1.
const HUNK: &str = "hunk";

/// The argument after a question's id that is followed by the number of an answer, from 1.
const PICK: &str = "pick";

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

/// The command that gives this answer, and its arguments.
pub fn for_verdict(id: ApprovalId, verdict: &Verdict) -> (&'static str, Vec<Value>) {
    let (command, rest) = match *verdict {
        Verdict::Allow | Verdict::Amend(_) => (APPROVE, Vec::new()),
        Verdict::AllowAlways => (APPROVE, vec![json!(ALWAYS)]),
        Verdict::Run { on_unsaved_text } => {
            (APPROVE, vec![json!(if on_unsaved_text { UNSAVED } else { SAVED })])
        }
        Verdict::Hunk { index, is_allowed } => {
            (if is_allowed { APPROVE } else { REJECT }, vec![json!(HUNK), json!(index + 1)])
        }
        Verdict::Pick(index) => (APPROVE, vec![json!(PICK), json!(index + 1)]),
        Verdict::Reject { .. } | Verdict::Unattended => (REJECT, Vec::new()),
    };
    (command, [vec![json!(id)], rest].concat())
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
        APPROVE => approve(session, &arguments)?,
        REJECT => {
            let (id, rest) = split_id(session, &arguments)?;
            let reason = rest.first().and_then(Value::as_str).filter(|reason| !reason.trim().is_empty());
            let whole = Verdict::Reject { reason: reason.map(str::to_owned) };
            answer(session, id, hunk_verdict(session, id, rest, false)?.unwrap_or(whole))?;
        }
        REVIEW => session.send(Errand::Review(split_id(session, &arguments)?.0)),
        CHAT => session.send(Errand::OpenChat),
        DISMISS => session.board.send_modify(Board::dismiss),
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
        CONVERSATIONS => session.send(Errand::ListConversations),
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
            session.send(Errand::OpenMemory(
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

fn approve(session: &Session, arguments: &[Value]) -> Result<(), String> {
    let (id, rest) = split_id(session, arguments)?;
    let verdict = match rest {
        [] => Verdict::Allow,
        [word, which] if word == PICK => {
            Verdict::Pick(index(which).ok_or("Answers count from 1")?)
        }
        [word] if word == ALWAYS => Verdict::AllowAlways,
        [word] if word == UNSAVED || word == SAVED => Verdict::Run { on_unsaved_text: word == UNSAVED },
        _ => hunk_verdict(session, id, rest, true)?.ok_or_else(|| {
            format!("{APPROVE} takes an approval's id, then \"{ALWAYS}\", \"{UNSAVED}\", \"{SAVED}\", or \"{HUNK}\" and a number")
        })?,
    };
    if matches!(verdict, Verdict::Pick(_))
        && session.board.borrow().pending(id).is_some_and(|pending| !pending.approval.question.is_inquiry)
    {
        return Err("That approval has no answers to pick from".to_owned());
    }
    let is_bare = rest.len() == arguments.len();
    if let Some(pending) =
        session.board.borrow().pending(id).filter(|pending| is_bare && pending.is_too_new())
    {
        return Err(format!(
            "Not allowed, as it has only just appeared: {}",
            pending.approval.question.title
        ));
    }
    answer(session, id, verdict)
}

/// `None` if the arguments name no hunk.
fn hunk_verdict(
    session: &Session,
    id: ApprovalId,
    rest: &[Value],
    is_allowed: bool,
) -> Result<Option<Verdict>, String> {
    let Some(wanted) = rest.get(1).filter(|_| rest[0] == HUNK) else { return Ok(None) };
    let count = session.board.borrow().pending(id).map(|pending| pending.approval.question.hunks.len());
    match (index(wanted), count) {
        (Some(index), Some(count)) if index < count => Ok(Some(Verdict::Hunk { index, is_allowed })),
        (Some(0), Some(0)) | (_, None) => {
            Ok(Some(if is_allowed { Verdict::Allow } else { Verdict::Reject { reason: None } }))
        }
        _ => Err(format!("That approval has no hunk {wanted}")),
    }
}

fn answer(session: &Session, id: ApprovalId, verdict: Verdict) -> Result<(), String> {
    if session.answer(id, verdict) { Ok(()) } else { Err("That approval is no longer pending".to_owned()) }
}

/// The id that the arguments start with, or else the oldest pending one, and the other arguments.
fn split_id<'a>(session: &Session, arguments: &'a [Value]) -> Result<(ApprovalId, &'a [Value]), String> {
    if let Some(id) = arguments.first().and_then(number) {
        return Ok((id, &arguments[1..]));
    }
    let oldest = session.board.borrow().approvals.first().map(|pending| pending.approval.id);
    Ok((oldest.ok_or("Nothing is waiting for approval")?, arguments))
}

/// The first argument as text. Helix turns one that is all digits into a number.
fn word(arguments: &[Value]) -> Option<String> {
    let first = arguments.first().filter(|first| !first.is_null())?;
    Some(first.as_str().map_or_else(|| first.to_string(), |text| text.trim().to_owned()))
        .filter(|text| !text.is_empty())
}

/// From 0, for an argument that counts from 1.
fn index(value: &Value) -> Option<usize> {
    usize::try_from(number(value)?).ok()?.checked_sub(1)
}

/// Key bindings pass numbers as text as often as not.
fn number(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_str()?.trim().parse().ok())
}
