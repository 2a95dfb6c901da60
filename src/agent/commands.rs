//! The one table of built-in commands. Slash commands, `emend.NAME` in LSP, ACP's list and completion all come from it.

use crate::api::{
    AgentCommand, Command, CommandError, Consent, Contest, Direction, Focus, Mode, Prompt, Restoration,
    ReviewTarget, Rewind,
};

pub struct BuiltIn {
    pub name: &'static str,
    /// What to type after the name.
    pub hint: &'static str,
    pub description: &'static str,
    pub reach: Reach,
    /// Whether it bears on safety or on stored data, so that a project's file cannot take its name.
    is_reserved: bool,
    /// Makes the command from a prompt whose text is the arguments.
    pub parse: fn(Prompt) -> Result<Command, CommandError>,
}

/// Where a command can be given.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// It is a slash command in every front end.
    Everywhere,
    /// It is a slash command in an editor alone, as it switches conversations or needs the editor's windows.
    Editor,
    /// It is an LSP command, and cannot be typed in a prompt.
    LspOnly,
}

pub const BUILT_IN: &[BuiltIn] = &[
    BuiltIn {
        name: "new",
        hint: "",
        description: "Start a new conversation",
        reach: Reach::Editor,
        is_reserved: true,
        parse: |_| Ok(Command::NewConversation),
    },
    BuiltIn {
        name: "conversations",
        hint: "",
        description: "List the stored conversations",
        reach: Reach::Editor,
        is_reserved: true,
        parse: |_| Ok(Command::ListConversations),
    },
    BuiltIn {
        name: "resume",
        hint: "[id]",
        description: "Go back to a conversation",
        reach: Reach::Editor,
        is_reserved: true,
        parse: |given| Ok(Command::Resume(argument(given))),
    },
    BuiltIn {
        name: "rewind",
        hint: "[count] [conversation|files|both]",
        description: "Go back to before a prompt",
        reach: Reach::Everywhere,
        is_reserved: true,
        parse: rewind,
    },
    BuiltIn {
        name: "fork",
        hint: "",
        description: "Go on in a copy of this conversation",
        reach: Reach::Editor,
        is_reserved: true,
        parse: |_| Ok(Command::Fork(None)),
    },
    BuiltIn {
        name: "compress",
        hint: "[what to keep]",
        description: "Summarise the earlier turns",
        reach: Reach::Everywhere,
        is_reserved: true,
        parse: |given| Ok(Command::Compress(given.text)),
    },
    BuiltIn {
        name: "export",
        hint: "[id]",
        description: "Show the conversation as Markdown",
        reach: Reach::Everywhere,
        is_reserved: false,
        parse: |given| Ok(Command::Export(argument(given))),
    },
    BuiltIn {
        name: "remember",
        hint: "note:",
        description: "Save it for later conversations",
        reach: Reach::Everywhere,
        is_reserved: true,
        parse: |given| required(given, "emend.remember takes the note").map(Command::Remember),
    },
    BuiltIn {
        name: "memory",
        hint: "[user]",
        description: "Edit the saved notes",
        reach: Reach::Editor,
        is_reserved: true,
        parse: memory,
    },
    BuiltIn {
        name: "undo",
        hint: "[anyway]",
        description: "Undo the last run's changes",
        reach: Reach::Everywhere,
        is_reserved: true,
        parse: |given| reverse(Direction::Undo, &given),
    },
    BuiltIn {
        name: "redo",
        hint: "[anyway]",
        description: "Put back what was undone",
        reach: Reach::Everywhere,
        is_reserved: false,
        parse: |given| reverse(Direction::Redo, &given),
    },
    BuiltIn {
        name: "diff",
        hint: "[unreviewed]",
        description: "Show the last run's changes, or all that are marked",
        reach: Reach::Everywhere,
        is_reserved: true,
        parse: diff,
    },
    BuiltIn {
        name: "keep",
        hint: "[file|all]",
        description: "Keep the change at the cursor",
        reach: Reach::Editor,
        is_reserved: false,
        parse: |given| review_target("keep", &given.text, given.focus).map(Command::Keep),
    },
    BuiltIn {
        name: "revert",
        hint: "[file|all]",
        description: "Revert the change at the cursor",
        reach: Reach::Editor,
        is_reserved: false,
        parse: |given| review_target("revert", &given.text, given.focus).map(Command::Revert),
    },
    BuiltIn {
        name: "comment",
        hint: "[file:|all:] text:",
        description: "Comment on the change at the cursor, for the next prompt",
        reach: Reach::Editor,
        is_reserved: false,
        parse: comment,
    },
    BuiltIn {
        name: "sendComments",
        hint: "",
        description: "Have the agent address the comments",
        reach: Reach::Editor,
        is_reserved: false,
        parse: |_| Ok(Command::SendComments),
    },
    BuiltIn {
        name: "mode",
        hint: "[name]",
        description: "Switch to that mode, or to the next",
        reach: Reach::Everywhere,
        is_reserved: true,
        parse: mode,
    },
    BuiltIn {
        name: "model",
        hint: "[name]",
        description: "Switch to that model, or to the next",
        reach: Reach::Everywhere,
        is_reserved: true,
        parse: |given| Ok(Command::SetModel(argument(given))),
    },
    BuiltIn {
        name: "status",
        hint: "",
        description: "Show the model, the mode, the tokens used and the files loaded",
        reach: Reach::Everywhere,
        is_reserved: false,
        parse: |_| Ok(Command::ReportStatus),
    },
    BuiltIn {
        name: "arena",
        hint: "[--models a,b] [--check command] task:",
        description: "Have several models try it",
        reach: Reach::Editor,
        is_reserved: false,
        parse: |prompt| arena(Contest { prompt, ..Contest::default() }),
    },
    BuiltIn {
        name: "agents",
        hint: "",
        description: "List what is in the background, and the schedules",
        reach: Reach::Everywhere,
        is_reserved: true,
        parse: |_| Ok(Command::Agents(AgentCommand::List)),
    },
    BuiltIn {
        name: "stop",
        hint: "id:",
        description: "Stop one of those",
        reach: Reach::Everywhere,
        is_reserved: true,
        parse: |given| Ok(Command::Agents(argument(given).map_or(AgentCommand::List, AgentCommand::Stop))),
    },
    BuiltIn {
        name: "mcp",
        hint: "",
        description: "Show the MCP servers",
        reach: Reach::Everywhere,
        is_reserved: false,
        parse: |_| Ok(Command::ReportServers),
    },
    BuiltIn {
        name: "cancel",
        hint: "",
        description: "Cancel the run",
        reach: Reach::Editor,
        is_reserved: false,
        parse: |_| Ok(Command::Cancel(None)),
    },
    BuiltIn {
        name: "interrupt",
        hint: "prompt:",
        description: "Cancel the run, and send this",
        reach: Reach::Editor,
        is_reserved: false,
        parse: |given| with_text(given, "/interrupt takes the prompt to send").map(Command::Interrupt),
    },
    BuiltIn {
        name: "withdraw",
        hint: "",
        description: "Take back the prompt that was queued last",
        reach: Reach::Editor,
        is_reserved: false,
        parse: |_| Ok(Command::Withdraw),
    },
    BuiltIn {
        name: "retry",
        hint: "",
        description: "Try the last prompt again",
        reach: Reach::Everywhere,
        is_reserved: false,
        parse: |_| Ok(Command::Retry),
    },
    BuiltIn {
        name: "plan",
        hint: "[task]",
        description: "Switch to plan mode, and plan this",
        reach: Reach::Everywhere,
        is_reserved: false,
        parse: |given| {
            Ok(if given.text.is_empty() { Command::SetMode(Some(Mode::Plan)) } else { Command::Plan(given) })
        },
    },
    BuiltIn {
        name: "edit",
        hint: "change:",
        description: "Rewrite the selected lines in place",
        reach: Reach::Editor,
        is_reserved: false,
        parse: |given| with_text(given, "Say how to change the selected lines").map(Command::Edit),
    },
    BuiltIn {
        name: "help",
        hint: "",
        description: "List the commands and the mentions",
        reach: Reach::Everywhere,
        is_reserved: false,
        parse: |_| Ok(Command::ListCommands),
    },
    BuiltIn {
        name: "clear",
        hint: "",
        description: "The same as /new",
        reach: Reach::Editor,
        is_reserved: false,
        parse: |_| Ok(Command::NewConversation),
    },
    BuiltIn {
        name: "compact",
        hint: "[what to keep]",
        description: "The same as /compress",
        reach: Reach::Everywhere,
        is_reserved: false,
        parse: |given| Ok(Command::Compress(given.text)),
    },
    BuiltIn {
        name: "cost",
        hint: "",
        description: "The same as /status",
        reach: Reach::Everywhere,
        is_reserved: false,
        parse: |_| Ok(Command::ReportStatus),
    },
    BuiltIn {
        name: "delete",
        hint: "id:",
        description: "Delete a stored conversation",
        reach: Reach::LspOnly,
        is_reserved: false,
        parse: delete,
    },
];

const REWIND_USAGE: &str = "Rewinding takes a number of prompts, and \"conversation\", \"files\" or \"both\"";
pub const ARENA_USAGE: &str = "emend.arena takes \"[--models a,b] [--check 'command'] task\"";

/// Finds a command by its name, in any letter case.
pub fn named(name: &str) -> Option<&'static BuiltIn> {
    BUILT_IN.iter().find(|command| command.name.eq_ignore_ascii_case(name))
}

pub(super) fn reserved_names() -> Vec<&'static str> {
    BUILT_IN.iter().filter(|command| command.is_reserved).map(|command| command.name).collect()
}

fn argument(given: Prompt) -> Option<String> {
    Some(given.text).filter(|text| !text.is_empty())
}

fn usage(text: &str) -> CommandError {
    CommandError::Usage(text.to_owned())
}

fn required(given: Prompt, advice: &str) -> Result<String, CommandError> {
    argument(given).ok_or_else(|| usage(advice))
}

fn with_text(given: Prompt, advice: &str) -> Result<Prompt, CommandError> {
    if given.text.is_empty() { Err(usage(advice)) } else { Ok(given) }
}

fn delete(given: Prompt) -> Result<Command, CommandError> {
    required(given, "emend.delete takes a conversation's id; emend.conversations lists them")
        .map(Command::Delete)
}

fn rewind(given: Prompt) -> Result<Command, CommandError> {
    if matches!(given.text.as_str(), "" | "choose") {
        return Ok(Command::Rewind(Rewind::ChoosePrompt { skipped: 0 }));
    }
    let (mut count, mut restoration, mut consent) = (1, Restoration::Conversation, Consent::None);
    for word in given.text.split_whitespace() {
        match word {
            "conversation" => restoration = Restoration::Conversation,
            "files" => restoration = Restoration::Files,
            "both" => restoration = Restoration::Both,
            "anyway" => consent = Consent::Any,
            _ => count = word.parse().map_err(|_| usage(REWIND_USAGE))?,
        }
    }
    Ok(Command::Rewind(Rewind::To { count, restoration, consent }))
}

fn reverse(direction: Direction, given: &Prompt) -> Result<Command, CommandError> {
    match given.text.as_str() {
        "" => Ok(Command::Reverse(direction, Consent::None)),
        "anyway" => Ok(Command::Reverse(direction, Consent::Any)),
        _ => Err(usage(&format!("/{} takes no arguments but \"anyway\"", direction.verb()))),
    }
}

fn diff(given: Prompt) -> Result<Command, CommandError> {
    match given.text.as_str() {
        "" => Ok(Command::ShowChanges { is_unreviewed: false }),
        "unreviewed" => Ok(Command::ShowChanges { is_unreviewed: true }),
        _ => Err(usage("/diff takes no arguments but \"unreviewed\"")),
    }
}

fn review_target(command: &str, scope: &str, focus: Option<Focus>) -> Result<ReviewTarget, CommandError> {
    match (scope, focus) {
        ("all", _) => Ok(ReviewTarget::All),
        ("file", Some(focus)) => Ok(ReviewTarget::File(focus.path)),
        ("", Some(focus)) => Ok(ReviewTarget::Lines(focus.path, focus.lines)),
        ("" | "file", None) => Err(usage(&format!("Give /{command} from a file, or for \"all\""))),
        _ => Err(usage(&format!("/{command} takes no arguments but \"file\" or \"all\""))),
    }
}

fn comment(given: Prompt) -> Result<Command, CommandError> {
    let scoped = given.text.split_once(':').filter(|(scope, _)| matches!(*scope, "file" | "all"));
    let (scope, text) = scoped.unwrap_or(("", &given.text));
    if text.trim().is_empty() {
        return Err(usage("/comment takes the comment's text"));
    }
    Ok(Command::Comment(review_target("comment", scope, given.focus)?, text.trim().to_owned()))
}

fn memory(given: Prompt) -> Result<Command, CommandError> {
    match given.text.as_str() {
        "" | "project" => Ok(Command::OpenMemory { is_users: false }),
        "user" => Ok(Command::OpenMemory { is_users: true }),
        _ => Err(usage("emend.memory takes \"project\" or \"user\"")),
    }
}

fn mode(given: Prompt) -> Result<Command, CommandError> {
    match argument(given) {
        Some(name) => Ok(Command::SetMode(Some(name.parse().map_err(CommandError::Usage)?))),
        None => Ok(Command::SetMode(None)),
    }
}

/// Takes `--models a,b` and `--check "command"` off the start of the task. They replace what `contest` has.
pub fn arena(mut contest: Contest) -> Result<Command, CommandError> {
    let text = std::mem::take(&mut contest.prompt.text);
    let mut rest = text.trim();
    while let Some(option) = rest.strip_prefix("--") {
        let (name, after) = option.split_once(['=', ' ']).ok_or_else(|| usage(ARENA_USAGE))?;
        let (value, after) = first_value(after.trim_start()).ok_or_else(|| usage(ARENA_USAGE))?;
        match name {
            "models" => contest.models = model_list(value),
            "check" => contest.check = Some(value.to_owned()),
            _ => return Err(usage(&format!("The arena has no option --{name}. {ARENA_USAGE}"))),
        }
        rest = after;
    }
    if rest.is_empty() {
        return Err(usage(ARENA_USAGE));
    }
    contest.prompt.text = rest.to_owned();
    contest.check.take_if(|command| command.trim().is_empty());
    Ok(Command::Agents(AgentCommand::Arena(Box::new(contest))))
}

pub fn model_list(text: &str) -> Vec<String> {
    text.split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

/// Returns the first value and the text after it.
/// That text is prose, so a shell's quoting rules would fail on its apostrophes.
fn first_value(text: &str) -> Option<(&str, &str)> {
    let (value, rest) = match text.chars().next()? {
        quote @ ('"' | '\'' | '`') => text[1..].split_once(quote)?,
        _ => text.split_once(char::is_whitespace).unwrap_or((text, "")),
    };
    Some((value, rest.trim_start()))
}
