//! The servers that one emend runs. They outlast a run, and serve every conversation that sees the same text.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::Intelligence;
use super::server::Server;
use crate::config::LanguageServer;
use crate::workspace::{Buffers, Workspace};

/// Each may take gigabytes, and every worktree has its own. The one that was used longest ago gives way.
const MAX_SERVERS: usize = 8;

#[derive(Default)]
pub struct Pool {
    /// The one that was used last is at the end. A server knows the unsaved text of one set of buffers.
    servers: Mutex<Vec<(Weak<Buffers>, Arc<Server>)>>,
    /// Whether each usual program that was found on `PATH` works at all, once that has been tried.
    pub(super) usable_programs: Mutex<HashMap<PathBuf, Arc<tokio::sync::Mutex<Option<bool>>>>>,
}

impl Pool {
    pub(super) fn get_or_start(
        &self,
        settings: LanguageServer,
        root: PathBuf,
        run: &Intelligence,
    ) -> Arc<Server> {
        let workspace = &run.workspace;
        let mut servers = self.servers.lock();
        servers.retain(|(buffers, server)| buffers.strong_count() > 0 && !server.is_spent());
        let is_its_place = |(buffers, server): &mut (Weak<Buffers>, Arc<Server>)| {
            belong_to(buffers, workspace) && server.root == root && server.settings.name == settings.name
        };
        let known = servers.extract_if(.., is_its_place).next().map(|(_, server)| server);
        let server = match known.filter(|server| server.settings == settings) {
            Some(known) if known.is_second_try || !known.failed_before(run.began) => known,
            failed => {
                let mut server = Server::start(settings, root, &run.secret_variables);
                server.is_second_try = failed.is_some();
                Arc::new(server)
            }
        };
        if servers.len() == MAX_SERVERS {
            servers.remove(0);
        }
        servers.push((Arc::downgrade(&workspace.buffers), server.clone()));
        server
    }

    pub(super) fn running_for(&self, workspace: &Workspace) -> Vec<Arc<Server>> {
        let mut servers = self.servers.lock();
        servers.retain(|(buffers, _)| buffers.strong_count() > 0);
        let own =
            servers.iter().filter(|(buffers, server)| belong_to(buffers, workspace) && server.is_running());
        own.map(|(_, server)| server.clone()).collect()
    }
}

fn belong_to(buffers: &Weak<Buffers>, workspace: &Workspace) -> bool {
    std::ptr::eq(buffers.as_ptr(), Arc::as_ptr(&workspace.buffers))
}
