//! The way in which an agent's or a workflow's work ended.

use crate::tools::{ToolError, ToolOutput};

pub struct Ending {
    pub status: EndStatus,
    /// The report for the model that asked for the work.
    pub text: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum EndStatus {
    Finished,
    Failed,
    Stopped,
}

impl EndStatus {
    pub fn words(self) -> &'static str {
        match self {
            Self::Finished => "has finished",
            Self::Failed => "has failed",
            Self::Stopped => "was stopped",
        }
    }
}

impl Ending {
    pub fn failed(text: impl Into<String>) -> Self {
        Self { status: EndStatus::Failed, text: text.into() }
    }

    /// Converts the ending into the result of the tool call that waited for it.
    pub fn into_result(self) -> Result<ToolOutput, ToolError> {
        if self.status == EndStatus::Finished { Ok(self.text.into()) } else { Err(ToolError(self.text)) }
    }
}

/// Runs `work` on a task of its own, so that its panic stays there and slow work beside it cannot hold it up.
pub async fn apart(work: impl Future<Output = Ending> + Send + 'static) -> Ending {
    tokio::spawn(work).await.unwrap_or_else(|_| hit_a_bug())
}

pub fn hit_a_bug() -> Ending {
    Ending::failed("It hit a bug in emend; the log has the details.")
}
