//! This module runs git for `@diff`. It goes through the gate, which knows what of a diff may be shown.

use serde_json::json;

use super::Run;
use crate::api::text::one_line;
use crate::api::{CallStatus, Level, Quote, tool_names};
use crate::sys::blocking;
use crate::tools::EXIT_CODE;

const STATUS_AND_DIFF: &str = "git status --short && git diff HEAD";
const CHANGED_FILES: &str = "git diff HEAD --name-only --no-renames --relative -z";
const MAX_NAMES_CHARS: usize = 200;

impl Run {
    pub(super) async fn uncommitted_changes(&self) -> Option<Quote> {
        let text = match self.printed_by(STATUS_AND_DIFF).await {
            Ok(text) => text,
            Err(CallStatus::Failed(_)) => self.diff_of_readable_files().await?,
            Err(_) => return None,
        };
        Some(Quote { at: None, text })
    }

    /// The gate refuses a whole diff for one file that may not be read, so this leaves such files out.
    async fn diff_of_readable_files(&self) -> Option<String> {
        let changed = self.printed_by(CHANGED_FILES).await.ok()?;
        let screen = self.conversation.gate.screen();
        let project = self.conversation.workspace.roots.first();
        let withheld: Vec<String> = blocking::run(move || {
            changed.lines().filter(|name| !screen.may_quote(&project.join(name))).map(str::to_owned).collect()
        })
        .await;
        if withheld.is_empty() {
            return None;
        }
        let mut command = format!("{STATUS_AND_DIFF} -- .");
        for name in &withheld {
            command += &format!(" {}", shlex::try_quote(&format!(":(exclude,literal){name}")).ok()?);
        }
        let text = self.printed_by(&command).await.ok()?;
        let names = one_line(&withheld.join(", "), MAX_NAMES_CHARS);
        let line = format!("@diff leaves out what may not be read: {names}");
        self.conversation.notify(Level::Warning, &line).await;
        Some(format!("{text}\n[{line}]"))
    }

    async fn printed_by(&self, command: &str) -> Result<String, CallStatus> {
        let answered = self.call(tool_names::SHELL, json!({ "command": command })).await;
        match answered.output.text.strip_prefix(&format!("{EXIT_CODE}0\n")) {
            Some(printed) => Ok(printed.to_owned()),
            None => Err(answered.status),
        }
    }
}
