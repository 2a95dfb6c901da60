//! This module runs git for `@diff`. It goes through the gate, which knows what of a diff may be shown.

use std::path::Path;

use serde_json::json;

use super::Run;
use crate::api::text::one_line;
use crate::api::{Level, Quote, tool_names};
use crate::git::{GitError, Repository};
use crate::permissions::Screen;
use crate::sys::blocking;
use crate::tools::EXIT_CODE;

const MAX_NAMES_CHARS: usize = 200;

struct DiffPlan {
    base: String,
    /// The changed files that a mention would not attach, by their names from the top of the repository.
    withheld: Vec<String>,
}

impl Run {
    /// The gate refuses a whole diff for one file that may not be read, so such files are left out beforehand.
    pub(super) async fn uncommitted_changes(&self) -> Option<Quote> {
        let screen = self.conversation.gate.screen();
        let project = self.conversation.workspace.roots.first();
        let DiffPlan { base, withheld } = match blocking::run(move || plan_diff(&project, &screen)).await {
            Ok(plan) => plan?,
            Err(error) => {
                self.conversation.notify(Level::Warning, &format!("@diff could not be made: {error}")).await;
                return None;
            }
        };
        let mut command = format!("git status --short && git diff {base} --");
        for name in &withheld {
            command += &format!(" {}", shlex::try_quote(&format!(":(exclude,literal,top){name}")).ok()?);
        }
        let output = self.call(tool_names::SHELL, json!({ "command": command })).await.output;
        let mut text = output.text.strip_prefix(&format!("{EXIT_CODE}0\n"))?.to_owned();
        if !withheld.is_empty() {
            let names = one_line(&withheld.join(", "), MAX_NAMES_CHARS);
            let line = format!("@diff leaves out what may not be attached: {names}");
            self.conversation.notify(Level::Warning, &line).await;
            text += &format!("\n[{line}]");
        }
        Some(Quote { at: None, text })
    }
}

/// Returns `None` outside a repository. This blocks.
fn plan_diff(project: &Path, screen: &Screen) -> Result<Option<DiffPlan>, GitError> {
    let repository = Repository::inspect(project, true)?;
    let Some(top) = &repository.top else { return Ok(None) };
    let base = repository.head_or_empty_tree()?;
    let mut withheld = Vec::new();
    for names in repository.changes_since(&base)? {
        // Without its old name, a file that was moved would be shown whole.
        if names.iter().any(|name| !screen.may_quote(&top.join(name))) {
            withheld.extend(names);
        }
    }
    Ok(Some(DiffPlan { base, withheld }))
}
