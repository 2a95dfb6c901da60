//! This module chooses the servers for a file, and their roots.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::process::Command;

use super::server::Server;
use super::{Intelligence, Unanswered};
use crate::config::LanguageServer;
use crate::sys::{blocking, environment, process};

const PROBE_TIME: Duration = Duration::from_secs(5);

impl Intelligence {
    /// Returns the servers for a file, and starts those that are not running.
    pub(super) async fn servers_for(&self, path: &Path) -> Result<Vec<Arc<Server>>, Unanswered> {
        let top = self.workspace.roots.all().into_iter().find(|root| path.starts_with(root));
        let top = top.ok_or(Unanswered::NoServer)?;
        let mut chosen = self.settings.configured.clone();
        chosen.retain(|server| server.language_of(path).is_some());
        if chosen.is_empty() {
            chosen.push(self.usual_server(path, &top).await?);
        }
        let path = path.to_owned();
        let rooted = blocking::run(move || {
            let with_root =
                |server: LanguageServer| (root_of(&server, &path, &top).unwrap_or(top.clone()), server);
            chosen.into_iter().map(with_root).collect::<Vec<_>>()
        });
        let start = |(root, server)| self.pool.get_or_start(server, root, self);
        Ok(rooted.await.into_iter().map(start).collect())
    }

    async fn usual_server(&self, path: &Path, top: &Path) -> Result<LanguageServer, Unanswered> {
        let usual = self.settings.usual_for(path);
        if usual.is_empty() {
            return Err(Unanswered::NoServer);
        }
        let (path, top) = (path.to_owned(), top.to_owned());
        let installed = blocking::run(move || {
            // Outside a package, rust-analyzer knows nothing of a file.
            let fits = |server: &LanguageServer| {
                server.name != "rust-analyzer" || root_of(server, &path, &top).is_some()
            };
            usual
                .into_iter()
                .filter(fits)
                .find_map(|server| Some((environment::find_program(&server.command)?, server)))
        });
        let (program, mut server) = installed.await.ok_or(Unanswered::NoServer)?;
        server.command = program.display().to_string();
        // Parallel calls must not each ask the user.
        let usability = self.pool.usable_programs.lock().entry(program.clone()).or_default().clone();
        let mut is_usable = usability.lock().await;
        if is_usable.is_none() {
            *is_usable = Some(server.name != "rust-analyzer" || self.is_real(&program).await);
        }
        if *is_usable == Some(false) {
            return Err(Unanswered::NoServer);
        }
        if !self.host.allows(&server, &program).await {
            return Err(Unanswered::NotAllowed(server.name));
        }
        Ok(server)
    }

    /// rustup puts a `rust-analyzer` on `PATH` whether or not that is installed. It is asked outside the project,
    /// whose files could choose another program.
    async fn is_real(&self, program: &Path) -> bool {
        let mut command = Command::new(program);
        command.arg("--version").current_dir(program.parent().unwrap_or(program));
        let probe = tokio::time::timeout(PROBE_TIME, process::capture(command, b"", &self.secret_variables));
        probe.await.is_ok_and(|ran| ran.is_ok_and(|ran| ran.status.success()))
    }
}

/// Returns the outermost folder from `top` down to the file that has one of the server's markers, so that the
/// packages of one workspace share a server. This function blocks.
fn root_of(server: &LanguageServer, path: &Path, top: &Path) -> Option<PathBuf> {
    let given = server.folder.as_ref().map(|folder| path_clean::clean(top.join(folder)));
    let is_marked = |folder: &&Path| server.root_markers.iter().any(|marker| folder.join(marker).exists());
    let folders = path.ancestors().skip(1).take_while(|folder| folder.starts_with(top));
    given
        .filter(|folder| folder.starts_with(top) && path.starts_with(folder))
        .or_else(|| folders.filter(is_marked).last().map(Path::to_owned))
}
