//! Code intelligence. `Intelligence` is the one interface: it asks the editor's language servers where it can, and
//! otherwise ones that emend runs itself.

mod choice;
mod connection;
mod dependents;
mod diagnostics;
mod documents;
mod editor;
mod encoding;
mod json;
mod lookups;
mod pool;
mod project_files;
mod refactoring;
mod server;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use tokio::time::Instant;

pub use self::encoding::{Encoding, last_line};
pub use self::pool::Pool;
pub use self::refactoring::FileChange;
use self::server::Server;
use crate::config::{LanguageServer, LanguageServerSettings};
use crate::sys::Shared;
use crate::workspace::{Findings, Query, ServerEdit, Workspace};

/// Whoever the servers are run for.
#[async_trait]
pub trait Host: Send + Sync {
    /// Whether a server that the user has not configured may be started.
    async fn allows(&self, server: &LanguageServer, program: &Path) -> bool;

    /// Tells the user, unless they have heard the same line before.
    async fn warn(&self, line: String);
}

/// What one run can ask of language servers.
pub struct Intelligence {
    pub workspace: Arc<Workspace>,
    pub pool: Shared<Pool>,
    pub settings: LanguageServerSettings,
    pub secret_variables: Vec<String>,
    pub host: Box<dyn Host>,
    /// For an agent in a worktree, the original's folders. Nothing in them is an answer about its copy.
    pub originals: Vec<PathBuf>,
    /// Whether the servers have been told of the files on disk since those may last have changed.
    pub has_scanned: AtomicBool,
    /// When the run began.
    pub began: Instant,
}

/// Why there is no answer, as a sentence for the model.
#[derive(Debug, thiserror::Error)]
pub enum Unanswered {
    #[error("No language server in the editor answered that.")]
    ByEditor,
    #[error(
        "No language server is running or set up for that, so only documentSymbol and workspaceSymbol work."
    )]
    NoServer,
    #[error("The language server {0} was not started, as the user has not allowed it.")]
    NotAllowed(String),
    #[error("The language server {0} {1}.")]
    Failed(String, String),
}

impl Intelligence {
    pub fn asks_editor(&self) -> bool {
        self.workspace.takes_queries()
    }

    /// Whether a server of emend's own runs, and has yet to answer its first message.
    pub fn is_starting(&self) -> bool {
        self.pool.running_for(&self.workspace).iter().any(|server| server.is_starting())
    }

    /// Notes that a command or a move may have changed files of which no server knows.
    pub fn note_unseen_changes(&self) {
        self.has_scanned.store(false, Ordering::Relaxed);
    }

    /// The findings have real paths.
    pub async fn query(&self, query: &Query) -> Result<Findings, Unanswered> {
        let mut findings = if self.asks_editor() {
            self.ask_editor(query).await.ok_or(Unanswered::ByEditor)?
        } else {
            self.ask_own(query).await?
        };
        findings = findings.with_real_paths().await;
        findings.items.retain(|item| !self.is_in_original(&item.path));
        Ok(findings)
    }

    /// Returns what a server's edit does to each file, as the files are now. An error is a sentence for the model.
    pub async fn changes_of(
        &self,
        edit: ServerEdit,
        renamed: Option<(String, String)>,
    ) -> Result<Vec<FileChange>, String> {
        let changes = refactoring::resolve(edit, renamed, &self.workspace).await?;
        if changes
            .iter()
            .flat_map(|change| change.from.iter().chain(&change.to))
            .any(|path| self.is_in_original(path))
        {
            return Err("The server would change the original project, and not your worktree.".to_owned());
        }
        Ok(changes)
    }

    fn is_in_original(&self, path: &Path) -> bool {
        self.originals.iter().any(|folder| path.starts_with(folder)) && !self.workspace.contains(path)
    }

    async fn ask_own(&self, query: &Query) -> Result<Findings, Unanswered> {
        // A question about no one file starts no server.
        let servers = match query.path() {
            Some(path) => self.servers_for(path).await?,
            None => self.pool.running_for(&self.workspace),
        };
        let must_scan =
            !self.has_scanned.swap(true, Ordering::Relaxed) || !matches!(query, Query::Diagnostics { .. });
        if must_scan {
            self.pool.running_for(&self.workspace).iter().for_each(|server| server.note_unseen_changes());
        }
        let answers = futures::future::join_all(servers.iter().map(|server| self.ask(server, query))).await;
        let mut merged = Err(Unanswered::NoServer);
        for answer in answers {
            merged = match (merged, answer) {
                (Ok(all), Ok(more)) => Ok(joined(all, more)),
                (Err(Unanswered::NoServer), first) => first,
                (Ok(all), Err(_)) | (Err(_), Ok(all)) => Ok(Findings { may_grow: true, ..all }),
                (Err(_), Err(cause)) => Err(cause),
            };
        }
        merged
    }

    async fn ask(&self, server: &Server, query: &Query) -> Result<Findings, Unanswered> {
        let name = &server.settings.name;
        let answer = server.answer(query, &self.workspace).await;
        if let Some(trouble) = server.trouble() {
            self.host.warn(format!("The language server {name} {trouble}. The run goes on")).await;
        }
        answer.map_err(|cause| Unanswered::Failed(name.clone(), cause))
    }
}

/// Of several servers' edits, the first counts.
fn joined(mut all: Findings, more: Findings) -> Findings {
    all.items.extend(more.items);
    all.open_files.extend(more.open_files);
    Findings {
        items: all.items,
        open_files: all.open_files,
        is_current: all.is_current && more.is_current,
        may_grow: all.may_grow || more.may_grow,
        is_busy: all.is_busy || more.is_busy,
        edit: all.edit.or(more.edit),
        refusal: all.refusal.or(more.refusal),
    }
}
