//! A walk lists files as the user sees them: ignore files are honoured and buffers come first.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use ignore::{WalkBuilder, WalkState};
use parking_lot::Mutex;

use super::{BufferView, FileError, Workspace};

pub struct WalkEntry {
    pub path: PathBuf,
    pub is_folder: bool,
    pub is_symlink: bool,
    /// If there is a buffer, it holds the file's text, and the file may not be on disk.
    pub buffer: Option<BufferView>,
}

pub struct Walk {
    starts: Vec<PathBuf>,
    buffers: Vec<BufferView>,
    /// Whether the walk is of the whole project, which includes the buffers that have no file.
    whole_project: bool,
    pub max_depth: Option<usize>,
    pub honour_git_ignore: bool,
}

impl Workspace {
    /// Returns a walk from `start`, or of the whole project if there is no start.
    pub fn walk(&self, start: Option<&Path>) -> Walk {
        Walk {
            starts: start.map_or_else(|| self.roots.all(), |start| vec![start.to_owned()]),
            buffers: self.buffers.documents(),
            whole_project: start.is_none(),
            max_depth: None,
            honour_git_ignore: true,
        }
    }
}

impl Walk {
    pub fn starts(&self) -> &[PathBuf] {
        &self.starts
    }

    /// Returns `path` relative to where the walk started, or its name if it is the start.
    pub fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        let below = self
            .starts
            .iter()
            .find_map(|start| path.strip_prefix(start).ok())
            .filter(|below| !below.as_os_str().is_empty());
        below.or_else(|| path.file_name().map(Path::new)).unwrap_or(path)
    }

    /// Visits entries on several threads, each with its own visitor, until one returns false. This function blocks.
    pub fn run<V: FnMut(WalkEntry) -> bool + Send>(&self, visitor: impl Fn() -> V) -> Result<(), FileError> {
        let in_scope = |path: &Path| {
            self.starts.iter().any(|start| path.starts_with(start))
                || (self.whole_project && !path.is_absolute())
        };
        // The order is reversed, so that of two buffers for one file the one used last stays in the map.
        let open: HashMap<&Path, &BufferView> = self
            .buffers
            .iter()
            .rev()
            .map(|view| (&*view.path, view))
            .filter(|(path, _)| in_scope(path))
            .collect();
        let on_disk: Vec<&PathBuf> =
            self.starts.iter().filter(|start| start.is_absolute() && start.exists()).collect();
        if on_disk.is_empty() && open.is_empty() {
            return Err(FileError::Missing);
        }

        let mut visit = visitor();
        for (&path, &view) in open.iter().filter(|(path, _)| !path.is_absolute() || !path.exists()) {
            visit(WalkEntry {
                path: path.to_owned(),
                is_folder: false,
                is_symlink: false,
                buffer: Some(view.clone()),
            });
        }
        // A root inside another root would be walked twice.
        for start in on_disk
            .iter()
            .filter(|start| !on_disk.iter().any(|other| other != *start && start.starts_with(other)))
        {
            self.builder(start).build_parallel().run(|| {
                let mut visit = visitor();
                let open = &open;
                Box::new(move |found| {
                    let Ok(found) = found else { return WalkState::Continue };
                    let Some(kind) = found.file_type() else { return WalkState::Continue };
                    let listed = kind.is_file() || kind.is_symlink() || (kind.is_dir() && found.depth() > 0);
                    let buffer = open.get(found.path()).map(|&view| view.clone());
                    let entry = WalkEntry {
                        path: found.into_path(),
                        is_folder: kind.is_dir(),
                        is_symlink: kind.is_symlink(),
                        buffer,
                    };
                    if !listed || visit(entry) { WalkState::Continue } else { WalkState::Quit }
                })
            });
        }
        Ok(())
    }

    /// Returns the entries that `keep` accepts, sorted by path, and stops at about `most`. This function blocks.
    pub fn collect(
        &self,
        most: usize,
        stop: impl Fn() -> bool + Sync,
        keep: impl Fn(&WalkEntry) -> bool + Sync,
    ) -> Result<Vec<WalkEntry>, FileError> {
        let kept = Mutex::new(Vec::new());
        self.run(|| {
            |entry: WalkEntry| {
                if keep(&entry) {
                    kept.lock().push(entry);
                }
                !stop() && kept.lock().len() < most
            }
        })?;
        let mut kept = kept.into_inner();
        kept.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(kept)
    }

    fn builder(&self, start: &Path) -> WalkBuilder {
        let mut builder = WalkBuilder::new(start);
        builder
            .hidden(false)
            // Inside a repository, ignore files above it do not count; outside, they all do.
            .require_git(start.ancestors().any(|folder| folder.join(".git").exists()))
            .git_ignore(self.honour_git_ignore)
            .git_exclude(self.honour_git_ignore)
            .git_global(self.honour_git_ignore)
            .add_custom_ignore_filename(".qwenignore")
            .max_depth(self.max_depth)
            .filter_entry(|entry| entry.file_name() != ".git");
        builder
    }
}
