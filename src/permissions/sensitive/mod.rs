//! Some files need approval by default even inside the project: secrets, and files that can run code.
//! Everything here blocks.

mod protected;
mod secrets;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use self::protected::PROTECTED_NAMES;
use self::secrets::{HISTORY_NAMES, SECRET_FOLDERS, SECRET_NAMES};
pub use self::secrets::{has_secret_name, is_plainly_public, may_hold_secrets};
use crate::config::state::{CHECKPOINTS, LOGINS};
use crate::config::{config_folder, home_folder, qwen_folder, state_folder, variable};
use crate::git;
use crate::workspace::real_path;

/// Places in the home folder that hold credentials under a name that does not say so.
const CREDENTIALS: &[&str] = &[
    ".qwen",
    ".docker",
    ".config/gh",
    ".config/gcloud",
    ".config/op",
    ".cargo/credentials.toml",
    ".local/share/fish/fish_history",
    ".local/share/keyrings",
    ".terraform.d",
    ".codex",
    ".claude",
    ".claude.json",
    "Library/Keychains",
];

/// The sensitive files, by their real paths, since dotfiles are often symlinks into a project.
#[derive(Default)]
pub struct Sensitive {
    roots: Vec<PathBuf>,
    home: Option<PathBuf>,
    settings: Vec<PathBuf>,
    /// The scripts that emend's hooks and servers run.
    scripts: Vec<PathBuf>,
    pub credentials: Vec<PathBuf>,
    /// This field and `git_files` are filled at the first write, so that a run that only reads does not wait for it.
    user_scripts: OnceLock<UserScripts>,
    git_files: Mutex<HashMap<PathBuf, Arc<[PathBuf]>>>,
}

struct UserScripts {
    startup: Vec<PathBuf>,
    program_folders: Vec<PathBuf>,
}

fn real_paths(paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    paths.into_iter().filter_map(|path| real_path(&path).ok()).collect()
}

impl Sensitive {
    pub fn locate(roots: &[PathBuf], scripts: &[PathBuf]) -> Self {
        let home = home_folder().unwrap_or_default();
        let names = [CREDENTIALS, SECRET_FOLDERS, SECRET_NAMES, HISTORY_NAMES].concat();
        let mut credentials: Vec<PathBuf> = names.into_iter().map(|name| home.join(name)).collect();
        credentials.extend(qwen_folder());
        // emend's own settings can hold a key in a header, or in a server's variables.
        credentials.extend(config_folder().map(|folder| folder.join("config.toml")));
        credentials.extend(state_folder().map(|folder| folder.join(LOGINS)));
        credentials.extend(variable("HISTFILE").map(PathBuf::from).filter(|path| path.is_file()));
        credentials.extend(roots.iter().map(|root| root.join(".env")).filter(|path| path.is_symlink()));
        credentials.retain(|path| path.exists());
        // Checkpoints hold copies of files that a rule may hide. The first one is made during a run.
        credentials.extend(state_folder().map(|folder| folder.join(CHECKPOINTS)));
        Self {
            roots: roots.to_vec(),
            home: home_folder().and_then(|home| real_path(&home).ok()),
            settings: real_paths(protected::places(roots)),
            scripts: scripts.to_vec(),
            credentials: real_paths(credentials),
            ..Self::default()
        }
    }

    /// Returns why writing the file needs approval, in words that follow its name.
    pub fn protection(&self, path: &Path) -> Option<&'static str> {
        let covers = |places: &[PathBuf]| places.iter().any(|place| path.starts_with(place));
        let is_dotfile =
            self.home.as_ref().is_some_and(|home| protected::is_dotfile(path, home, &self.roots));
        if self.below_root(path).iter().any(|part| part == ".git") {
            return Some("is one of git's own files");
        }
        if protected::has_protected_name(self.below_root(path)) || covers(&self.settings) || is_dotfile {
            return Some("holds settings that can run code");
        }
        if covers(&self.scripts) {
            return Some("is run by a hook or a server in emend's settings");
        }
        let user_scripts = self.user_scripts();
        if covers(&user_scripts.startup) {
            return Some("is run when your shell starts");
        }
        if user_scripts.program_folders.iter().any(|folder| path.parent() == Some(folder)) {
            return Some("is in a folder on your PATH");
        }
        let mut tops = path.ancestors().skip(1).filter(|folder| folder.join(".git").exists());
        let is_run_by_git = tops.any(|top| covers(&self.files_run_by_git(top)))
            || self.roots.iter().any(|root| covers(&self.files_run_by_git(root)));
        is_run_by_git.then_some("is run by git, or tells git what to run")
    }

    pub fn is_secret(&self, path: &Path) -> bool {
        self.is_secret_as_a_whole(path) || secrets::holds_credentials(path)
    }

    /// Whether the file is there to keep a secret, unlike settings that may have one among other things.
    pub fn is_secret_as_a_whole(&self, path: &Path) -> bool {
        // A project that lies inside a folder of credentials, as a worktree may, is not secret for that.
        let is_credential = |place: &PathBuf| {
            path.starts_with(place)
                && !self.roots.iter().any(|root| root.starts_with(place) && path.starts_with(root))
        };
        has_secret_name(path)
            || self.below_root(path).iter().any(secrets::is_secret_folder)
            || secrets::holds_private_key(path)
            || self.credentials.iter().any(is_credential)
            || (path.starts_with("/proc") && (path.ends_with("environ") || path.ends_with("mem")))
    }

    /// Clears the cache of files that git runs, because a command may change git's configuration.
    pub fn forget_git_files(&self) {
        self.git_files.lock().clear();
    }

    /// Returns the protected places that exist inside the project.
    pub fn protected_in_project(&self) -> Vec<PathBuf> {
        let mut places = [&self.settings[..], &self.scripts, &self.user_scripts().startup].concat();
        for root in &self.roots {
            places.extend(PROTECTED_NAMES.iter().filter_map(|name| root.join(name).canonicalize().ok()));
            places.extend(self.files_run_by_git(root).iter().cloned());
        }
        places.retain(|path| path.exists() && self.roots.iter().any(|root| path.starts_with(root)));
        places.sort();
        places.dedup_by(|inner, outer| inner.starts_with(outer));
        places
    }

    fn user_scripts(&self) -> &UserScripts {
        self.user_scripts.get_or_init(|| {
            let mut program_folders =
                real_paths(self.roots.iter().flat_map(|root| protected::program_folders(root)));
            // With `.` on PATH, the project's top folder would count, and every file in it would ask.
            program_folders.retain(|folder| !self.roots.contains(folder));
            UserScripts { startup: protected::startup_scripts(), program_folders }
        })
    }

    fn files_run_by_git(&self, folder: &Path) -> Arc<[PathBuf]> {
        let Some(top) = folder.ancestors().find(|folder| folder.join(".git").exists()) else {
            return Arc::default();
        };
        let look_up = || {
            // If git cannot read the configuration, it runs nothing that the configuration names.
            let files =
                git::files_run_by_git(top).inspect_err(|error| tracing::info!("no git hooks: {error}"));
            real_paths(files.unwrap_or_default()).into()
        };
        self.git_files.lock().entry(top.to_owned()).or_insert_with(look_up).clone()
    }

    fn below_root<'a>(&self, path: &'a Path) -> &'a Path {
        self.roots.iter().find_map(|root| path.strip_prefix(root).ok()).unwrap_or(path)
    }
}
