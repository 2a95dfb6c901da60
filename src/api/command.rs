//! What a front end can tell the engine.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use serde_json::{Map, Value};

use super::event::ConversationId;
use super::{ActivityKey, ApprovalId, Content, Location, Mode, ReviewTarget, Verdict};

/// Every command is addressed to one conversation, which the comments here call "this one".
#[derive(Debug)]
pub enum Command {
    /// Sends a prompt to the model, unless it names a built-in command.
    Prompt(Prompt),
    /// Cancels the run, and then sends the prompt.
    Interrupt(Prompt),
    /// Switches to plan mode, and then sends the prompt.
    Plan(Prompt),
    /// Has the model rewrite the lines in focus, in one request and outside the conversation.
    Edit(Prompt),
    /// Takes back the prompt that was queued last, and offers it as a draft.
    Withdraw,
    /// Goes on with a run that was cut short, or else sends the last prompt again in place of its answer.
    Retry,
    /// Runs again with no new prompt, if the last run was cut short.
    Continue,
    /// Overrides settings by their dotted keys. If one of them cannot be used, none is.
    Configure(Map<String, Value>),
    /// Makes each run begin with a `Capabilities` event, for which it waits until the servers have started.
    AnnounceCapabilities,
    Answer(ApprovalId, Verdict),
    /// Cancels the work with this key. With none, it cancels this conversation's run and agents,
    /// or if there are none, those of the conversations that the front end has left.
    Cancel(Option<ActivityKey>),
    NewConversation,
    /// Switches to the conversation with exactly this id, and starts it if it does not exist.
    Enter(ConversationId),
    /// Switches as `Enter` does, but refuses a conversation that another emend has open, where `Enter` copies it.
    EnterOriginal(ConversationId),
    /// Switches to the conversation whose id starts like this, or with no id to the latest other one.
    Resume(Option<String>),
    Rewind(Rewind),
    /// Switches to a copy of this conversation, which gets the given id if there is one.
    Fork(Option<ConversationId>),
    /// Shows the conversation whose id starts like this, or with no id this one.
    Export(Option<String>),
    Delete(String),
    ListConversations,
    /// Summarises the earlier turns. The text says what the summary must keep.
    Compress(String),
    /// Sets the mode, or with none switches to the next.
    SetMode(Option<Mode>),
    /// Sets the model, or with none switches to the next that the settings name.
    SetModel(Option<String>),
    ReportStatus,
    ListCommands,
    ReportServers,
    /// Saves a note for later conversations in this project.
    Remember(String),
    /// Opens the file of notes: the user's own, or else the project's.
    OpenMemory {
        is_users: bool,
    },
    /// Undoes the last run, or redoes the one that was undone last.
    Reverse(Direction, Consent),
    /// Shows the changes that have not been reviewed, or else those of the last run.
    ShowChanges {
        is_unreviewed: bool,
    },
    Keep(ReviewTarget),
    Revert(ReviewTarget),
    Comment(ReviewTarget, String),
    /// Sends the waiting comments as a prompt.
    SendComments,
    Agents(AgentCommand),
    /// Closes this conversation, and those that its front end has left.
    Close,
}

/// What came of a command that succeeded.
#[derive(Clone, Debug, PartialEq)]
pub enum Response {
    /// The command is over. The text is for the user, and may be empty.
    Done(String),
    /// The command led to a run, so a `Concluded` event will follow.
    Started,
}

impl Response {
    pub fn silent() -> Self {
        Self::Done(String::new())
    }
}

#[derive(Debug)]
pub enum AgentCommand {
    /// Lists what is in the background, and the schedules.
    List,
    /// Stops the background work or the schedule that has this id in the list.
    Stop(String),
    Arena(Box<Contest>),
}

/// One task for several models. What is left out comes from the settings.
#[derive(Debug, Default)]
pub struct Contest {
    pub prompt: Prompt,
    pub models: Vec<String>,
    pub check: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Prompt {
    pub text: String,
    /// Attachments are sent as they are: no command or file that they name is looked up.
    pub attachments: Vec<Content>,
    /// The files of pictures that the user has dropped or pasted, which may be outside the project.
    pub picture_files: Vec<PathBuf>,
    pub focus: Option<Focus>,
    pub diagnostics: Vec<Diagnostic>,
    /// What mentions such as `@terminal` stand for, by their names. Only those that the text has are sent.
    pub offered: BTreeMap<String, Vec<Quote>>,
    /// What `/finish` is to carry through the project, the latest first.
    pub changed_declarations: Vec<ChangedDeclaration>,
}

/// A name, a signature or a type that the user has changed by hand.
#[derive(Clone, Debug, PartialEq)]
pub struct ChangedDeclaration {
    pub at: Location,
    pub old_name: String,
    /// This is `None` if the declaration has been removed.
    pub new_name: Option<String>,
    pub diff: String,
}

/// A piece of text that is offered for a mention. One that comes from a file is sent only if that may be quoted.
#[derive(Clone, Debug, PartialEq)]
pub struct Quote {
    pub at: Option<Location>,
    pub text: String,
}

impl Prompt {
    /// The most bytes that a prompt's text and the text of its attachments may take together.
    pub const MAX_BYTES: usize = 1 << 20;
    pub const TOO_LONG: &str = "The prompt is over the limit of 1 MiB. Put the text in a file and name that.";
}

/// Where the user was when they gave a prompt.
#[derive(Clone, Debug, PartialEq)]
pub struct Focus {
    pub path: PathBuf,
    /// The lines that the user was on, counted from 0.
    pub lines: RangeInclusive<usize>,
    /// The text of `lines` at that moment, if the user pointed at them.
    pub selection: Option<String>,
    /// Whether the editor has told of the lines. Otherwise only the file is known.
    pub has_lines: bool,
}

/// A problem in the focused file, as another tool reported it.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    /// The line of the problem, counted from 0.
    pub line: usize,
    pub source: Option<String>,
    pub message: String,
}

/// Which of the reasons against an undo the user has accepted.
#[derive(Clone, Debug, PartialEq)]
pub enum Consent {
    None,
    /// They were shown these reasons.
    To(Vec<String>),
    /// They want this run, however old it is, but have not accepted a conflict.
    ToAnyRun,
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    Undo,
    Redo,
}

impl Direction {
    pub fn verb(self) -> &'static str {
        match self {
            Self::Undo => "undo",
            Self::Redo => "redo",
        }
    }

    pub fn participle(self) -> &'static str {
        match self {
            Self::Undo => "undone",
            Self::Redo => "redone",
        }
    }
}

/// A rewind goes back to before a prompt, which is counted from the latest. That one is 1.
#[derive(Debug)]
pub enum Rewind {
    /// Asks which prompt, and passes over this many.
    ChoosePrompt {
        skipped: usize,
    },
    /// Asks what to restore.
    ChooseRestoration {
        count: usize,
    },
    To {
        count: usize,
        restoration: Restoration,
        consent: Consent,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Restoration {
    Conversation,
    Files,
    Both,
}
