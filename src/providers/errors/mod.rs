//! Why a model did not answer. Each message is one line that says what to do.

mod delay;
mod server_error;

use std::time::Duration;

pub use server_error::ServerError;

/// This limits the retries for failures that more attempts seldom fix, or that take long to show.
const FEW_RETRIES: u32 = 2;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ProviderError {
    /// The settings or the credentials have a mistake, which the text describes in a whole sentence.
    #[error("{0}")]
    Setup(String),
    #[error("The API key was refused. {advice} The server said: {detail}")]
    KeyRefused { advice: String, detail: String },
    #[error(
        "The account is out of quota or credit. Check its plan and billing, or switch with emend.model. The server said: {0}"
    )]
    Quota(String),
    #[error(
        "The conversation no longer fits the model's window. Start again with emend.new, take back a long prompt with emend.rewind, switch to a larger model, or lower maxOutputTokens. The server said: {0}"
    )]
    Overflow(String),
    #[error(
        "The request is larger than the server takes. Start again with emend.new, or take back a long prompt with emend.rewind. The server said: {0}"
    )]
    TooLarge(String),
    /// The server does not accept the reasoning that was sent back to it.
    #[error("The server refused the model's earlier reasoning. Start again with emend.new. It said: {0}")]
    BadSignature(String),
    /// The model or its provider will not answer this. Another try, or another model, would go around that decision.
    #[error(
        "The provider declined to answer: {0}. To go on, take the prompt back with emend.rewind, or use emend.new."
    )]
    Declined(String),
    #[error("Cannot reach {address}: {cause}. Check {setting}, and that the server is up.")]
    Unreachable { address: String, cause: String, setting: String },
    #[error("Not found (404). Check the model's name and the address {address}. The server said: {detail}")]
    NotFound { address: String, detail: String },
    /// The same request would be refused again.
    #[error("The model's server {}: {detail}", answered(*status))]
    Refused { status: Option<u16>, detail: String },
    #[error("The model's server {}: {detail}", answered(*status))]
    Busy { status: Option<u16>, detail: String, delay: Option<Duration> },
    #[error(
        "The model sent nothing new for {seconds} s, so nothing in its reply was run. Prompt again, or raise {setting}."
    )]
    Stalled { seconds: u64, setting: String },
    #[error("The model's reply broke off ({0}), so nothing in it was run. Prompt again to go on.")]
    BrokenOff(String),
    #[error("The model's reply passed the limit of {0} MiB, so nothing in it was run.")]
    Endless(usize),
}

impl From<std::io::Error> for ProviderError {
    fn from(error: std::io::Error) -> Self {
        Self::Setup(error.to_string())
    }
}

fn answered(status: Option<u16>) -> String {
    status.map_or_else(|| "reported an error".to_owned(), |status| format!("answered {status}"))
}

impl ProviderError {
    /// Returns how many of the `allowed` retries this failure deserves.
    pub fn retries(&self, allowed: u32) -> u32 {
        match self {
            Self::Busy { .. } | Self::BrokenOff(_) => allowed,
            Self::Unreachable { .. } | Self::Stalled { .. } => allowed.min(FEW_RETRIES),
            _ => 0,
        }
    }

    pub fn is_overflow(&self) -> bool {
        matches!(self, Self::Overflow(_) | Self::TooLarge(_))
    }

    /// Whether the server found fault with the request, in words that emend does not know.
    pub fn is_unexplained_refusal(&self) -> bool {
        matches!(self, Self::Refused { status: Some(400 | 422), .. })
    }

    /// Returns how long the server asked us to wait.
    pub fn delay(&self) -> Option<Duration> {
        if let Self::Busy { delay, .. } = self { *delay } else { None }
    }

    /// Returns the name that Qwen Code's hooks use for this kind of error.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Busy { status: Some(429), .. } => "rate_limit",
            Self::KeyRefused { .. } => "authentication_failed",
            Self::Quota(_) => "billing_error",
            Self::Overflow(_)
            | Self::TooLarge(_)
            | Self::BadSignature(_)
            | Self::Declined(_)
            | Self::Refused { .. }
            | Self::NotFound { .. } => "invalid_request",
            Self::Busy { .. } => "server_error",
            _ => "unknown",
        }
    }

    /// Describes the failure in a few words if the fault is with this model's service, so that another model might
    /// answer.
    pub fn outage(&self) -> Option<&'static str> {
        Some(match self {
            Self::Busy { status: Some(429), .. } => "rate limited",
            Self::Busy { status: Some(503 | 529), .. } => "overloaded",
            Self::Busy { .. } => "server error",
            Self::Quota(_) => "out of quota",
            Self::Unreachable { .. } => "unreachable",
            Self::Stalled { .. } => "timed out",
            Self::BrokenOff(_) => "reply broke off",
            _ => return None,
        })
    }
}

impl From<crate::sys::http::ClientError> for ProviderError {
    fn from(error: crate::sys::http::ClientError) -> Self {
        Self::Setup(error.to_string())
    }
}
