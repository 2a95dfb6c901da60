//! Why the engine refused a command.

use super::Prompt;
use super::text::counted;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum CommandError {
    #[error("The prompt is empty.")]
    EmptyPrompt,
    #[error("{}", Prompt::TOO_LONG)]
    PromptTooLong,
    #[error("A prompt takes up to {count} pictures of {megabytes} MB each.")]
    TooManyImages { count: usize, megabytes: f64 },
    #[error("Not sent: {0} prompts are already queued")]
    QueueFull(usize),

    #[error("A run is in progress: cancel it first")]
    Running,
    #[error("Agents are at work in the background: cancel them first")]
    AgentsRunning,
    /// `explanation` says what would be reversed, and gives the `reasons` against that.
    #[error("Nothing was changed. {explanation} `{command} anyway` goes ahead.")]
    NeedsConsent { explanation: String, reasons: Vec<String>, command: String },
    /// The text says where a marked change was looked for.
    #[error("{0}")]
    NotMarked(String),
    #[error("Not kept: {0} comments are waiting already. Send them first")]
    TooManyComments(usize),
    #[error("There is no comment to send")]
    NoComments,
    #[error("No prompt is queued")]
    NothingQueued,
    #[error("There is no prompt to try again")]
    NothingToRetry,
    #[error("The last run was not cut short")]
    NothingToContinue,
    #[error("{0} conversations are at work already. Cancel one, or wait.")]
    TooManyConversations(usize),

    #[error("A conversation's id is up to 64 letters, digits, `-` and `_`")]
    InvalidId,
    #[error("That conversation is closed. Start or resume one.")]
    Closed,
    #[error("That conversation is open in another session. Close it there first.")]
    OpenElsewhere,
    #[error("That conversation is open in another emend. Give the command there.")]
    OpenInAnotherProcess,
    #[error("This project has no other conversation")]
    NoOtherConversation,
    #[error("This project has no stored conversation")]
    NoStoredConversation,
    #[error("No conversation is resumed while `conversation.store` is off")]
    StoringIsOff,
    #[error("That needs the conversation to be stored, and it is not")]
    NotStored,
    #[error("This conversation has {}", counted(*.0, "prompt"))]
    TooFewPrompts(usize),

    #[error("/{0} works only in an editor that runs emend as its language server")]
    NeedsEditor(&'static str),
    #[error("/{0} is turned off by the setting `slashCommands.disabled`")]
    Disabled(&'static str),
    #[error("/{0} takes no arguments. To send this to the model, start it with another word.")]
    TakesNoArguments(&'static str),
    #[error(
        "Without an editor, a prompt cannot raise the mode. Use --mode, or the request set_permission_mode."
    )]
    CannotRaiseMode,
    /// The command's arguments are wrong. The text says what it takes.
    #[error("{0}")]
    Usage(String),
    /// The settings do not allow it, or name no such model. The text says what to change.
    #[error("{0}")]
    Settings(String),
    /// A stored file could not be found, read or written. The text names it and the cause.
    #[error("{0}")]
    Storage(String),
    /// An arena, a background task or a schedule could not be started or found.
    #[error("{0}")]
    Agents(String),

    #[error("That command hit a bug in emend; `emend doctor` says where the log is.")]
    Bug,
    #[error("emend's engine has stopped after a bug. Restart emend; `emend doctor` says where the log is.")]
    EngineStopped,
}
