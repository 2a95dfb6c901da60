//! `/finish` carries the user's own change of a declaration through the project. This module gathers what the model
//! would otherwise spend turns on: the uses, and the errors that now stand.

use serde_json::{Value, json};

use super::Run;
use crate::api::text::{fenced, shorten};
use crate::api::{CallStatus, ChangedDeclaration};
use crate::sys::blocking;
use crate::workspace::Query;

const MAX_DECLARATIONS: usize = 4;
const MAX_FOUND: usize = 60;
const MAX_FOUND_CHARS: usize = 6_000;

impl Run {
    /// Returns the text that follows the command's own. An error follows the command's name.
    pub(super) async fn describe_changed(&self, changed: &[ChangedDeclaration]) -> Result<String, String> {
        if changed.is_empty() {
            return Err(
                "needs a name, a signature or a type that you have just changed in the editor".to_owned()
            );
        }
        let (screen, mut changed) = (self.conversation.gate.screen(), changed.to_vec());
        changed = blocking::run(move || {
            changed.into_iter().filter(|each| screen.may_quote(&each.at.path)).collect()
        })
        .await;
        if changed.is_empty() {
            return Err("was not sent: the file that you changed may not be read without approval".to_owned());
        }
        let mut text = String::new();
        let mut searched = Vec::new();
        for ChangedDeclaration { at, old_name, new_name, diff } in changed.iter().rev() {
            let file = self.conversation.workspace.name(&at.path);
            text += &format!("\n\nMy edit at {file}:{}:\n{}", at.line + 1, fenced("diff", diff));
            if searched.contains(&old_name) || searched.len() == MAX_DECLARATIONS {
                continue;
            }
            searched.push(old_name);
            // Once a name has been changed, no server knows the old one.
            let references = json!({ "operation": "findReferences", "filePath": file, "line": at.line + 1, "query": old_name, "limit": MAX_FOUND });
            let mut uses =
                if new_name.as_ref() == Some(old_name) { self.found("lsp", references).await } else { None };
            if uses.is_none() {
                let search =
                    json!({ "pattern": old_name, "word": true, "fixed_strings": true, "limit": MAX_FOUND });
                uses = self.found("grep_search", search).await;
            }
            text += &uses.map(|uses| format!("\nUses of `{old_name}`:\n{uses}")).unwrap_or_default();
        }
        // Asking about the file has the servers check it, and those that import it.
        let file = self.conversation.workspace.name(&changed[0].at.path);
        let diagnostics = Query::Diagnostics {
            path: Some(changed[0].at.path.clone()),
            wait: self.settings.diagnostics_wait,
        };
        if self.context.intelligence.query(&diagnostics).await.is_ok()
            && let Some(problems) =
                self.found("lsp", json!({ "operation": "workspaceDiagnostics", "limit": MAX_FOUND })).await
        {
            text += &format!(
                "\n\nThe diagnostics after my edit of {file}, of which some may be older:\n{problems}"
            );
        }
        Ok(self.context.secrets.scrub(&text))
    }

    async fn found(&self, tool: &str, arguments: Value) -> Option<String> {
        let answered = self.call(tool, arguments).await;
        (answered.status == CallStatus::Done)
            .then(|| fenced("", &shorten(&answered.output.text, MAX_FOUND_CHARS)))
    }
}
