//! Putting together what a run's tools need.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::agent::{Caller, Conversation};
use crate::config::Settings;
use crate::context::Knowledge;
use crate::mcp::ServerEnvironment;
use crate::sys::{blocking, looks_secret};
use crate::tools::ToolContext;
use crate::workspace::{Seen, real_path};

impl Conversation {
    /// For a conversation's run: reads the user's files afresh, and starts the servers that are not running.
    async fn gather(&self, settings: &Settings, output_folder: PathBuf) -> Arc<Knowledge> {
        let secrets = self.models.secrets();
        settings.external.secrets.iter().for_each(|secret| secrets.add(secret.expose()));
        let more_variables = settings.models.spare_variables();
        more_variables
            .iter()
            .filter(|(name, _)| looks_secret(name))
            .for_each(|(_, key)| secrets.add(key.expose()));
        let server_environment = ServerEnvironment {
            project: self.workspace.roots.first(),
            secret_variables: settings.models.secret_variables(),
            secrets,
            more_variables,
            host: self.setup.host.clone(),
        };
        self.hub.configure(settings.external.servers(), &server_environment);

        let knowledge = self.load_knowledge(Knowledge::load).await;
        self.report_problems(&knowledge.problems).await;
        let skills = knowledge.skills.iter().filter(|skill| skill.is_users).map(|skill| skill.folder.clone());
        let (folders, gate): (Vec<_>, _) = (skills.chain([output_folder]).collect(), self.gate.clone());
        blocking::run(move || gate.open_for_reading(folders.iter().flat_map(|folder| real_path(folder))))
            .await;
        knowledge
    }

    pub async fn tool_context(
        self: &Arc<Self>,
        settings: &Arc<Settings>,
        seen: Arc<Seen>,
        cancel: CancellationToken,
    ) -> ToolContext {
        let root = self.root();
        let stored = self.store.output_folder(&root.id).filter(|_| root.is_stored());
        let output_folder = stored.unwrap_or_else(|| root.storage.scratch_folder.clone());
        let knowledge = match &self.lineage {
            Some(lineage) => lineage.knowledge.clone(),
            None => self.gather(settings, output_folder.clone()).await,
        };
        let (secrets, secret_variables) = (self.models.secrets(), settings.models.secret_variables());
        let (conversation, history) = (self.clone(), Mutex::default());
        ToolContext {
            caller: Arc::new(Caller {
                conversation,
                settings: settings.clone(),
                knowledge: knowledge.clone(),
                history,
            }),
            project: self.setup.project(),
            workspace: self.workspace.clone(),
            gate: self.gate.clone(),
            journal: self.journal.clone(),
            toolbox: self.toolbox.clone(),
            hub: self.hub.clone(),
            external: Arc::new(settings.external.clone()),
            tasks: self.tasks.clone(),
            sandbox: settings.sandbox.clone(),
            prefers_unsaved_text: settings.runs_on_unsaved_text,
            diagnostics_wait: settings.diagnostics_wait,
            overlay: None,
            knowledge,
            output_folder,
            secrets,
            secret_variables,
            seen,
            cancel,
        }
    }
}
