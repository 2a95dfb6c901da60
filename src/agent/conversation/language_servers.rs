//! This module asks the user before a language server is started that they have not configured.

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use tokio_util::sync::CancellationToken;

use super::Conversation;
use super::front_end::FrontEndKind;
use crate::api::{Choice, Details, Level, Question, Verdict};
use crate::config::{LanguageServer, Settings, short_name};
use crate::language_servers::{Host, Intelligence};
use crate::permissions::Grants;
use crate::sys::blocking;

struct User {
    conversation: Arc<Conversation>,
    cancel: CancellationToken,
}

impl Conversation {
    pub(in crate::agent) fn intelligence(
        self: &Arc<Self>,
        settings: &Settings,
        cancel: CancellationToken,
    ) -> Intelligence {
        let mut servers = settings.language_servers.clone();
        // A server runs build scripts outside the sandbox, so with one it takes the user's own settings to start.
        servers.detects &= settings.sandbox.kind.is_none();
        Intelligence {
            workspace: self.workspace.clone(),
            pool: self.runtime.language_servers.clone(),
            settings: servers,
            secret_variables: settings.models.secret_variables(),
            host: Box::new(User { conversation: self.clone(), cancel }),
            originals: if self.gate.mirror().is_some() {
                self.runtime.workspace.roots.all()
            } else {
                Vec::new()
            },
            has_scanned: Default::default(),
            began: tokio::time::Instant::now(),
        }
    }
}

#[async_trait]
impl Host for User {
    async fn allows(&self, server: &LanguageServer, program: &Path) -> bool {
        let (project, name) = (self.conversation.runtime.project(), server.name.clone());
        let stored = blocking::run(move || Grants::of(&project).language_server(&name)).await;
        let has_person = self.conversation.front_end.kind != FrontEndKind::Headless { has_person: false };
        match stored {
            Ok(Some(is_allowed)) => is_allowed,
            // A task asks, so that the question is taken back in good order even if this future is dropped.
            Ok(None) if has_person => {
                let asking = ask(
                    self.conversation.clone(),
                    server.name.clone(),
                    short_name(program),
                    self.cancel.clone(),
                );
                tokio::spawn(asking).await.unwrap_or(false)
            }
            // A record that cannot be read has been reported with the settings.
            Ok(None) | Err(_) => false,
        }
    }

    async fn warn(&self, line: String) {
        self.conversation.report_problems(&[line]).await;
    }
}

async fn ask(
    conversation: Arc<Conversation>,
    name: String,
    program: String,
    cancel: CancellationToken,
) -> bool {
    if conversation.front_end.told.lock().unanswered_servers.contains(&name) {
        return false;
    }
    let details = format!(
        "With {program}, the agent hears of the errors that its edits cause, and can rename symbols.\n\
         A language server may run this project's code, such as its build scripts, with your rights. That includes \
         what the agent writes.\nYour answer holds for this project, until `emend trust --revoke`."
    );
    let question = Question {
        title: format!("Start the language server {name}"),
        details: Details::of_words(&details),
        choices: vec![
            Choice::new("Allow", format!("Allow {name} in this project"), Verdict::Allow),
            Choice::new(
                "Reject",
                format!("Reject {name}, and go on without"),
                Verdict::Reject { reason: None },
            ),
        ],
        ..Question::default()
    };
    let is_allowed = match conversation.ask(question, cancel.cancelled()).await {
        Ok(Verdict::Allow | Verdict::AllowAlways) => true,
        Ok(Verdict::Reject { .. }) => false,
        Ok(_) => {
            conversation.front_end.told.lock().unanswered_servers.insert(name);
            return false;
        }
        Err(()) => return false,
    };
    let grants = Grants::of(&conversation.runtime.project());
    if let Err(error) = blocking::run(move || grants.set_language_server(&name, is_allowed)).await {
        conversation.notify(Level::Warning, &format!("Your answer was not stored. {error}")).await;
    }
    is_allowed
}
