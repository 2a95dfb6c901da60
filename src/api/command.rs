//! What a front end can tell the engine.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use serde_json::{Map, Value};

use super::{ApprovalId, Content, ConversationKey, Mode, RequestId, Verdict};

#[derive(Debug)]
pub enum Command {
    /// Its result comes as a response, in place of a notice.
    Request(RequestId, Box<Command>),
    Prompt(Prompt),
    /// Runs again with no new prompt, if the last run was cut short.
    Continue,
    /// Settings by their dotted keys, above all others. If one cannot be used, none is.
    Configure(Map<String, Value>),
    /// From now on each run begins with `Capabilities`, for which it waits until the servers have started.
    AnnounceCapabilities,
    Answer(ApprovalId, Verdict),
    /// With no key: the current conversation's run and agents, or else those of all the others.
    Cancel(Option<ConversationKey>),
    NewConversation,
    /// By its whole id. A new id starts one.
    Enter(String),
    /// By the start of its id. With none, the latest other one.
    Resume(Option<String>),
    /// Takes back this many prompts, and all that followed them.
    Rewind(usize),
    /// With the copy's id, if it is to have a certain one.
    Fork(Option<String>),
    /// With no id, the current one.
    Export(Option<String>),
    Delete(String),
    /// With what the summary must keep.
    Compress(String),
    /// With no mode, switch to the next.
    SetMode(Option<Mode>),
    /// With no name, switch to the next model that the settings name.
    SetModel(Option<String>),
    ReportStatus,
    ReportServers,
    /// Saves a note for later conversations in this project.
    Remember(String),
    Undo,
    ShowChanges,
    Agents(AgentCommand),
    /// Stop, once the last hooks have had a moment.
    Close,
}

#[derive(Debug)]
pub enum AgentCommand {
    /// Lists what is in the background, and the schedules.
    List,
    /// By its id in that list.
    Stop(String),
    Arena(Contest),
}

/// One task for several models. What is left out comes from the settings.
#[derive(Debug, Default)]
pub struct Contest {
    pub prompt: Prompt,
    pub models: Vec<String>,
    pub check: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Prompt {
    pub text: String,
    /// They go along as they are: no command or file that they name is looked up.
    pub attachments: Vec<Content>,
    pub focus: Option<Focus>,
    pub diagnostics: Vec<Diagnostic>,
    /// The id of the conversation to make current first. A new id starts one.
    pub conversation: Option<String>,
}

impl Prompt {
    /// Of its text, with that of its attachments.
    pub const MAX_BYTES: usize = 1 << 20;
    pub const TOO_LONG: &str = "The prompt is over the limit of 1 MiB. Put the text in a file and name that.";
}

/// Where the user was when they gave a prompt.
#[derive(Clone, Debug)]
pub struct Focus {
    pub path: PathBuf,
    /// From 0.
    pub lines: RangeInclusive<usize>,
    /// The text of `lines` at that moment, if the user pointed at them.
    pub selection: Option<String>,
}

/// A problem in the focused file, as another tool reported it.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    /// From 0.
    pub line: usize,
    pub source: Option<String>,
    pub message: String,
}
