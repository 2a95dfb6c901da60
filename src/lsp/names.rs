//! The names by which editors know emend's commands and diagnostics.

use serde_json::{Value, json};

use crate::agent::commands::BUILT_IN;
use crate::api::{ApprovalId, Verdict};

pub const DIAGNOSTIC_SOURCE: &str = "emend";
/// The findings of `/review` have a source of their own, as they are problems like any other server's.
pub const FINDING_SOURCE: &str = "emend review";
/// Each built-in command of the engine's is also an LSP command, whose name has this prefix.
pub const PREFIX: &str = "emend.";

// These commands are the language server's own.
pub const PROMPT: &str = "emend.prompt";
pub const APPROVE: &str = "emend.approve";
pub const REJECT: &str = "emend.reject";
pub const REVIEW: &str = "emend.review";
pub const CHAT: &str = "emend.chat";
pub const SEND: &str = "emend.send";
pub const DISMISS: &str = "emend.dismiss";
pub const MODELS: &str = "emend.models";
pub const OPEN: &str = "emend.open";
pub const NEXT_CHANGE: &str = "emend.nextChange";
pub const PREVIOUS_CHANGE: &str = "emend.previousChange";
pub const FINISH: &str = "emend.finish";
pub const NEXT_EDIT: &str = "emend.nextEdit";
pub const NEXT_EDIT_EVERYWHERE: &str = "emend.nextEditEverywhere";
pub const DISMISS_NEXT_EDIT: &str = "emend.dismissNextEdit";
pub const TOGGLE_PREDICTIONS: &str = "emend.togglePredictions";

// These are the built-in commands that code actions offer.
pub const AGENTS: &str = "emend.agents";
pub const ARENA: &str = "emend.arena";
pub const CANCEL: &str = "emend.cancel";
pub const COMMENT: &str = "emend.comment";
pub const CONVERSATIONS: &str = "emend.conversations";
pub const DELETE: &str = "emend.delete";
pub const DIFF: &str = "emend.diff";
pub const EDIT: &str = "emend.edit";
pub const INTERRUPT: &str = "emend.interrupt";
pub const PLAN: &str = "emend.plan";
pub const EXPORT: &str = "emend.export";
pub const KEEP: &str = "emend.keep";
pub const NEW: &str = "emend.new";
pub const REDO: &str = "emend.redo";
pub const RESUME: &str = "emend.resume";
pub const REVERT: &str = "emend.revert";
pub const REWIND: &str = "emend.rewind";
pub const SEND_COMMENTS: &str = "emend.sendComments";
pub const STOP: &str = "emend.stop";
pub const UNDO: &str = "emend.undo";

pub fn all_commands() -> Vec<String> {
    let own = [
        PROMPT,
        APPROVE,
        REJECT,
        REVIEW,
        CHAT,
        SEND,
        DISMISS,
        MODELS,
        OPEN,
        NEXT_CHANGE,
        PREVIOUS_CHANGE,
        FINISH,
        NEXT_EDIT,
        NEXT_EDIT_EVERYWHERE,
        DISMISS_NEXT_EDIT,
        TOGGLE_PREDICTIONS,
    ]
    .map(str::to_owned);
    own.into_iter().chain(BUILT_IN.iter().map(|command| format!("{PREFIX}{}", command.name))).collect()
}

/// The argument after an approval's id that makes the approval a standing one.
pub const ALWAYS: &str = "always";

/// The argument after an approval's id that allows the run's other edits too.
pub const EDITS: &str = "edits";

/// The arguments after an approval's id that say which text a command is to see.
pub const UNSAVED: &str = "unsaved";

pub const SAVED: &str = "saved";

/// The argument after an approval's id that is followed by the number of one hunk, from 1.
pub const HUNK: &str = "hunk";

/// The argument of `emend.dismiss` that is for the findings of a review.
pub const FINDINGS: &str = "findings";
/// A first argument that is followed by the name of the buffer in which a key was pressed.
pub const IN_BUFFER: &str = "in";
/// The argument after a question's id that is followed by the number of an answer, from 1.
pub const PICK: &str = "pick";

/// Returns the command that gives this answer, and its arguments.
pub fn for_verdict(id: ApprovalId, verdict: &Verdict) -> (&'static str, Vec<Value>) {
    let (command, rest) = match *verdict {
        Verdict::Allow | Verdict::Amend(_) => (APPROVE, Vec::new()),
        Verdict::AllowAlways => (APPROVE, vec![json!(ALWAYS)]),
        Verdict::AllowEdits => (APPROVE, vec![json!(EDITS)]),
        Verdict::Run { on_unsaved_text } => {
            (APPROVE, vec![json!(if on_unsaved_text { UNSAVED } else { SAVED })])
        }
        Verdict::Hunk { index, is_allowed, .. } => {
            (if is_allowed { APPROVE } else { REJECT }, vec![json!(HUNK), json!(index + 1)])
        }
        Verdict::Pick(index) => (APPROVE, vec![json!(PICK), json!(index + 1)]),
        Verdict::Reject { .. } | Verdict::Prompt(_) | Verdict::Unattended => (REJECT, Vec::new()),
    };
    (command, [vec![json!(id)], rest].concat())
}
