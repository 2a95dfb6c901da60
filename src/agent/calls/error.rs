//! Why a call has no ordinary result, and how that is put to the user and to the model.

use crate::api::text::one_line;
use crate::api::{CallStatus, Verdict};
use crate::tools::ToolError;

const REJECTED: &str = "The user rejected this call, so it was not run.";

/// Why a call has no ordinary result.
pub enum CallError {
    Failed(ToolError),
    /// A rule, the mode or a hook denied the call. The text is for the model.
    Denied(String),
    Rejected {
        reason: Option<String>,
    },
    /// A person rejected the call after being shown this doubt.
    Doubted(String),
    Unattended,
    Cancelled,
}

impl From<ToolError> for CallError {
    fn from(error: ToolError) -> Self {
        Self::Failed(error)
    }
}

impl CallError {
    /// Returns the verdict if it allows the call, and otherwise the matching error.
    pub fn unless_allowed(verdict: Verdict) -> Result<Verdict, Self> {
        match verdict {
            Verdict::Reject { reason } => Err(Self::Rejected { reason }),
            Verdict::Unattended | Verdict::Hunk { .. } | Verdict::Pick(_) | Verdict::Prompt(_) => {
                Err(Self::Unattended)
            }
            Verdict::Allow
            | Verdict::AllowAlways
            | Verdict::AllowEdits
            | Verdict::Amend(_)
            | Verdict::Run { .. } => Ok(verdict),
        }
    }

    /// Returns a word for the log. The texts may quote a file, so they are not logged.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Failed(_) => "failed",
            Self::Denied(_) => "denied",
            Self::Rejected { .. } | Self::Doubted(_) => "rejected",
            Self::Unattended => "unattended",
            Self::Cancelled => "cancelled",
        }
    }

    /// Returns what the user is shown, and what the model is told.
    pub fn explain(self) -> (CallStatus, String) {
        let rejected = |rest: String| (CallStatus::Rejected, format!("{REJECTED} {rest}"));
        match self {
            Self::Failed(ToolError(text)) => {
                (CallStatus::Failed(one_line(text.lines().next().unwrap_or_default(), 160)), text)
            }
            Self::Denied(text) => {
                let advice = "\nDo not try to get the same effect another way.";
                (CallStatus::Failed(one_line(&text, 160)), text + advice)
            }
            Self::Rejected { reason: Some(reason) } => rejected(format!("They said: {reason}")),
            Self::Rejected { reason: None } => {
                rejected("Do not try it again; ask what they would prefer.".to_owned())
            }
            Self::Doubted(doubt) => rejected(format!("They were warned: {doubt}.")),
            Self::Unattended => {
                let text = "Denied: this call needs approval and nobody is there to give it. \
                            Go on without it, and say what is left undone.";
                (CallStatus::Rejected, text.to_owned())
            }
            Self::Cancelled => {
                (CallStatus::Cancelled, "Cancelled by the user, so it was not run.".to_owned())
            }
        }
    }
}
