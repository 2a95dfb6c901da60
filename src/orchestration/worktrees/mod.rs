//! Git worktrees that start from what the user sees. One that holds work is never removed unasked.

mod changes;
mod copying;
mod returning;
mod tools;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

pub use self::changes::Changes;
pub use self::tools::tools;
use crate::config::{digest, no_home, short_name, state_folder};
use crate::git::Git;
use crate::permissions::Mirror;
use crate::sys::blocking;
use crate::sys::platform::make_private_folder;
use crate::tools::ToolContext;
use crate::workspace::{Roots, Workspace, real_path};

/// Worktrees are added and removed one at a time, because git fails if it lists them while one is half made.
static ONE_AT_A_TIME: Mutex<()> = Mutex::const_new(());

pub struct Worktree {
    pub name: String,
    pub mirror: Arc<Mirror>,
    /// This runs git in the repository that the worktree was copied from.
    source: Git,
    git: Git,
    /// The commit that the worktree started on.
    start: String,
    /// The git tree of what the project already has: the worktree's first files, and the changes applied since.
    base: parking_lot::Mutex<String>,
    /// The files of which only some hunks have been applied to the project.
    half_returned: parking_lot::Mutex<Vec<String>>,
}

fn branch(name: &str) -> String {
    format!("worktree-{name}")
}

/// Returns the path for a new worktree, after making the private folder above it. This function blocks.
fn path_for(name: &str, top: &Path) -> std::io::Result<PathBuf> {
    let state = state_folder().ok_or_else(no_home)?;
    let folder = state.join("worktrees").join(digest(top.as_os_str().as_encoded_bytes(), 6));
    make_private_folder(&folder)?;
    real_path(&folder.join(name))
}

impl Worktree {
    /// Makes a worktree of the caller's project. `name` must be valid as the name of a folder and of a branch.
    pub async fn create(name: &str, context: &ToolContext) -> Result<Arc<Self>, String> {
        let gate = &context.gate;
        let folder = context.workspace.roots.first();
        // A folder outside the project is refused, because its copy would count as the project.
        if !gate.project().iter().any(|root| folder.starts_with(root)) {
            return Err(
                "A worktree can be made only of the project, and your working_dir is outside it".to_owned()
            );
        }
        let variables = context.secret_variables.clone();
        let source = gate.mirror().map(Arc::as_ref);
        let made = Self::of(name, &context.workspace, source, variables, &context.cancel).await?;
        gate.watch_over(&made.mirror);
        Ok(made)
    }

    /// Makes a worktree of `original`. If `original` is itself in a worktree, `mirror` is that worktree's mirror.
    pub async fn of(
        name: &str,
        original: &Workspace,
        mirror: Option<&Mirror>,
        secret_variables: Vec<String>,
        cancel: &CancellationToken,
    ) -> Result<Arc<Self>, String> {
        let project = original.roots.first();
        let mut source = Git { folder: project.clone(), repository: None, index: None, secret_variables };
        let needs = |cause| format!("A worktree needs a git repository with a commit, but {cause}");
        source.folder = source.name("rev-parse --show-toplevel").await.map_err(needs)?.into();
        let start = source.name("rev-parse --verify HEAD").await.map_err(needs)?;
        let wanted = name.to_owned();
        let repository = source.folder.clone();
        let top = blocking::run(move || path_for(&wanted, &repository)).await;
        let top = top.map_err(|error| format!("There is no folder for the worktree: {error}"))?;
        {
            let _guard = ONE_AT_A_TIME.lock().await;
            if tokio::fs::try_exists(&top).await.unwrap_or(true) {
                return Err(format!("There is a worktree named {name} already, in {}", top.display()));
            }
            source
                .run(
                    &format!("worktree add --quiet --no-checkout -b {}", branch(name)),
                    &[top.as_ref(), start.as_ref()],
                )
                .await?;
        }

        let root = top.join(project.strip_prefix(&source.folder).unwrap_or(Path::new("")));
        let workspace = Workspace::new(blocking::run(|| Roots::new(Vec::new(), root)).await, None);
        let mirror = Mirror::new(workspace, top.clone(), source.folder.clone(), mirror);
        let git = Git { folder: top, ..source.clone() };
        let mut made = Self {
            name: name.to_owned(),
            mirror: Arc::new(mirror),
            source,
            git,
            start,
            base: Default::default(),
            half_returned: Default::default(),
        };
        let populated = cancel.run_until_cancelled(made.populate(original)).await;
        if let Err(problem) = populated.unwrap_or(Err("it was cancelled".to_owned())) {
            // Nobody has worked in the worktree yet, so removing it loses nothing.
            let _ = made.remove().await;
            return Err(format!("The worktree could not be filled: {problem}"));
        }
        Ok(Arc::new(made))
    }

    /// Brings in what is uncommitted or unsaved, and notes the result as the base of all changes.
    async fn populate(&mut self, workspace: &Workspace) -> Result<(), String> {
        self.git.run("reset --hard --quiet --no-recurse-submodules", &[]).await?;
        let repository = PathBuf::from(self.git.name("rev-parse --absolute-git-dir").await?);
        let status = self
            .source
            .run("status --porcelain -z --untracked-files=all --no-renames --ignore-submodules=all", &[])
            .await?;
        // Git does not look at files that are marked as unchanged. A huge repository lists too many to check.
        let listed = self.source.run("ls-files -v -z", &[]).await.unwrap_or_default();
        // The checkout ran none of the repository's own filters, so what they make is copied instead.
        let unfiltered = self.source.unfiltered_files().await?;
        let from = self.source.folder.clone();
        let to = self.git.folder.clone();
        let root = self.mirror.workspace.roots.first();
        let unsaved = workspace.unsaved().await;
        let own_index = repository.join("index");
        let index = repository.join("emend-index");
        self.git.repository = Some(repository);
        self.git.index = Some(index.clone());
        let copied = blocking::run(move || {
            // The index is copied first, or git could take a file that is changed within the second for unchanged.
            std::fs::copy(own_index, index)?;
            let marked =
                listed.split('\0').filter(|entry| !entry.starts_with('H')).filter_map(|entry| entry.get(2..));
            let uncommitted = status.split('\0').filter_map(|entry| entry.get(3..));
            let names: Vec<&str> =
                uncommitted.chain(marked).chain(unfiltered.iter().map(String::as_str)).collect();
            let copies = copying::copy_uncommitted(&names, &from, &to)?;
            copying::write_unsaved(&unsaved, &from, &to)?;
            std::fs::create_dir_all(root).map(|()| copies)
        });
        self.git.add_by_name(&copied.await.map_err(|error| error.to_string())?).await?;
        self.git.run("add --all", &[]).await?;
        self.base = self.git.name("write-tree").await?.into();
        Ok(())
    }

    /// Removes the worktree and its branch, whatever they hold.
    pub async fn remove(&self) -> Result<(), String> {
        let _guard = ONE_AT_A_TIME.lock().await;
        self.source.run("worktree remove --force", &[self.mirror.top.as_ref()]).await?;
        // A failure is ignored, because the agent may have renamed the branch.
        let _ = self.source.run(&format!("branch -D {}", branch(&self.name)), &[]).await;
        Ok(())
    }

    /// Removes the worktree unless it holds work. Returns a line for the user if the worktree stays.
    pub async fn remove_if_unchanged(&self) -> Option<String> {
        match self.changes().await {
            Ok(changes) if changes.is_empty() => self.remove().await.err().map(|problem| self.kept(&problem)),
            Ok(_) => Some(self.kept("it holds work that is not in the project")),
            Err(problem) => Some(self.kept(&problem)),
        }
    }

    pub(super) fn kept(&self, reason: &str) -> String {
        format!("The worktree {} is kept in {}, as {reason}", self.name, short_name(&self.mirror.top))
    }
}
