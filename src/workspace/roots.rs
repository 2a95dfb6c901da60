//! This module holds the project's folders, and resolves paths relative to them.

use std::io;
use std::path::{Path, PathBuf};

use parking_lot::RwLock;

use crate::config;

pub struct Roots {
    folders: RwLock<Vec<Root>>,
    /// The working directory is the root while there is no other.
    working_directory: Root,
}

#[derive(Clone)]
struct Root {
    /// The folder's path as the editor spells it, perhaps through a symlink.
    given: PathBuf,
    real: PathBuf,
}

/// Returns `path` with symlinks and `..` resolved. The path need not exist. This function blocks.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    soft_canonicalize::soft_canonicalize(path)
}

impl Root {
    fn new(given: PathBuf) -> Self {
        Self { real: real_path(&given).unwrap_or_else(|_| given.clone()), given }
    }
}

impl Roots {
    /// This function blocks, because it resolves symlinks.
    pub fn new(folders: Vec<PathBuf>, working_directory: PathBuf) -> Self {
        Self {
            folders: RwLock::new(folders.into_iter().map(Root::new).collect()),
            working_directory: Root::new(working_directory),
        }
    }

    /// Adds and removes folders. This function blocks, because it resolves symlinks.
    pub fn change(&self, added: Vec<PathBuf>, removed: &[PathBuf]) {
        let added: Vec<Root> = added.into_iter().map(Root::new).collect();
        let mut folders = self.folders.write();
        folders.retain(|root| !removed.contains(&root.given));
        for root in added {
            if folders.iter().all(|known| known.real != root.real) {
                folders.push(root);
            }
        }
    }

    pub(super) fn led_by(&self, folder: PathBuf) -> Self {
        let first = Root { given: self.as_given(&folder), real: folder };
        let rest = self.current().into_iter().filter(|root| root.real != first.real);
        Self {
            folders: RwLock::new([first.clone()].into_iter().chain(rest).collect()),
            working_directory: first,
        }
    }

    fn current(&self) -> Vec<Root> {
        let folders = self.folders.read();
        if folders.is_empty() { vec![self.working_directory.clone()] } else { folders.clone() }
    }

    pub fn all(&self) -> Vec<PathBuf> {
        self.current().into_iter().map(|root| root.real).collect()
    }

    /// Returns the folder where commands run and relative paths start.
    pub fn first(&self) -> PathBuf {
        self.folders.read().first().unwrap_or(&self.working_directory).real.clone()
    }

    /// Returns `path` relative to the root that holds it.
    pub fn inside<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        self.current().iter().find_map(|root| path.strip_prefix(&root.real).ok())
    }

    /// Returns `path` as the editor would spell it, so that the editor does not open one file under two names.
    pub fn as_given(&self, path: &Path) -> PathBuf {
        let given = self
            .current()
            .into_iter()
            .find_map(|root| Some(root.given.join(path.strip_prefix(&root.real).ok()?)));
        given.unwrap_or_else(|| path.to_owned())
    }

    pub(super) fn name(&self, path: &Path) -> String {
        match path.strip_prefix(self.first()) {
            Ok(relative) if relative.as_os_str().is_empty() => ".".to_owned(),
            Ok(relative) => relative.display().to_string(),
            Err(_) => path.display().to_string(),
        }
    }

    /// Returns what `name` could mean under each root, with no symlink resolved.
    pub fn spellings(&self, name: &str) -> impl Iterator<Item = PathBuf> {
        let path = config::expand_home(name);
        self.all().into_iter().map(move |root| root.join(&path))
    }

    /// A relative name belongs to the first root that has it, or else to the first root.
    pub(super) fn resolve(&self, name: &str, is_open: impl Fn(&Path) -> bool) -> io::Result<PathBuf> {
        let mut candidates: Vec<_> = self.spellings(name).map(|spelling| real_path(&spelling)).collect();
        let found =
            candidates.iter().position(|path| path.as_ref().is_ok_and(|path| is_open(path) || path.exists()));
        candidates.swap_remove(found.unwrap_or(0))
    }
}
