//! A walk lists files as the user sees them: ignore files are honoured and buffers come first.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::DirEntry;
use std::path::{Path, PathBuf};

use ignore::{WalkBuilder, WalkState};
use parking_lot::Mutex;

use super::{BufferView, FileError, IgnoreLimit, Workspace, real_path};

const MAX_LINKS: usize = 200;

pub struct WalkEntry {
    pub path: PathBuf,
    pub is_folder: bool,
    pub is_symlink: bool,
    /// If there is a buffer, it holds the file's text, and the file may not be on disk.
    pub buffer: Option<BufferView>,
    /// The path by which the walk came to the entry, if that leads through a link.
    pub through_link: Option<PathBuf>,
}

#[derive(Clone)]
pub struct Walk {
    starts: Vec<PathBuf>,
    roots: Vec<PathBuf>,
    buffers: Vec<BufferView>,
    /// Whether the walk is of the whole project, which includes the buffers that have no file.
    whole_project: bool,
    pub max_depth: Option<usize>,
    pub honours_ignore_files: bool,
    /// Whether a link is followed if it stays in the project. An entry may then be visited more than once.
    pub follows_links: bool,
}

impl Workspace {
    /// Returns a walk from `start`, or of the whole project if there is no start.
    pub fn walk(&self, start: Option<&Path>) -> Walk {
        Walk {
            starts: start.map_or_else(|| self.roots.all(), |start| vec![start.to_owned()]),
            roots: self.roots.all(),
            follows_links: false,
            buffers: self.buffers.documents(),
            whole_project: start.is_none(),
            max_depth: None,
            honours_ignore_files: true,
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

    /// Returns the names of the entries in the folder where the walk started. A folder's name ends in a slash. An
    /// unsaved buffer can lie in a folder that is not on disk yet, and then that folder is named.
    pub fn top_names(&self, entries: &[WalkEntry]) -> BTreeSet<String> {
        let name_of = |entry: &WalkEntry| {
            let mut parts = self.relative(&entry.path).iter();
            let name = parts.next()?;
            let slash = if entry.is_folder || parts.next().is_some() { "/" } else { "" };
            Some(format!("{}{slash}", name.display()))
        };
        entries.iter().filter_map(name_of).collect()
    }

    /// Returns the outermost entries that an ignore file has kept out of `listed`, which must be the whole walk. This
    /// function blocks.
    pub fn ignored_besides(&self, listed: &[WalkEntry]) -> Vec<PathBuf> {
        let known: HashSet<&Path> = listed.iter().map(|entry| &*entry.path).collect();
        let below = listed
            .iter()
            .filter(|entry| entry.is_folder && self.max_depth.is_none())
            .map(|entry| &entry.path);
        let children = self
            .starts
            .iter()
            .chain(below)
            .flat_map(|folder| folder.read_dir().into_iter().flatten().flatten());
        let is_listable = |child: &DirEntry| {
            child.file_name() != ".git" && child.file_type().is_ok_and(|kind| kind.is_file() || kind.is_dir())
        };
        children
            .filter(is_listable)
            .map(|child| child.path())
            .filter(|path| !known.contains(&**path))
            .collect()
    }

    /// Returns where a link leads, if that is in the project and would not bring the walk back to the link. It blocks.
    pub fn target_of(&self, link: &Path) -> Option<PathBuf> {
        let target = real_path(link).ok().filter(|target| target.exists() && !link.starts_with(target))?;
        let inside = self.roots.iter().find_map(|root| target.strip_prefix(root).ok())?;
        inside.iter().all(|part| part != ".git").then(|| target.clone())
    }

    /// Visits entries on several threads, each with its own visitor, until one returns false. This function blocks.
    pub fn run<V: FnMut(WalkEntry) -> bool + Send>(&self, visitor: impl Fn() -> V) -> Result<(), FileError> {
        let in_scope = |path: &Path| {
            self.starts.iter().any(|start| path.starts_with(start))
                || (self.whole_project && !path.is_absolute())
        };
        // The order is reversed, so that of two buffers for one file the one used last stays in the map.
        let open: HashMap<&Path, &BufferView> =
            self.buffers.iter().rev().map(|view| (&*view.path, view)).collect();
        let on_disk: Vec<&PathBuf> =
            self.starts.iter().filter(|start| start.is_absolute() && start.exists()).collect();
        if on_disk.is_empty() && !open.keys().any(|path| in_scope(path)) {
            return Err(FileError::Missing);
        }

        let limit = IgnoreLimit::new(if self.honours_ignore_files {
            &[".qwenignore", ".gitignore", ".ignore"]
        } else {
            &[".qwenignore"]
        });
        on_disk.iter().try_for_each(|start| limit.check_start(start))?;

        let mut visit = visitor();
        for (&path, &view) in
            open.iter().filter(|(path, _)| in_scope(path) && (!path.is_absolute() || !path.exists()))
        {
            visit(WalkEntry {
                path: path.to_owned(),
                is_folder: false,
                is_symlink: false,
                buffer: Some(view.clone()),
                through_link: None,
            });
        }
        let links = Mutex::new(Vec::new());
        let walk_from = |start: &Path, link: Option<&Path>| {
            self.builder(start, limit.clone()).build_parallel().run(|| {
                let mut visit = visitor();
                let open = &open;
                let links = &links;
                Box::new(move |found| {
                    let Ok(found) = found else { return WalkState::Continue };
                    let Some(kind) = found.file_type() else { return WalkState::Continue };
                    if kind.is_symlink() && self.follows_links && link.is_none() {
                        links.lock().push(found.path().to_owned());
                    }
                    let listed = kind.is_file() || kind.is_symlink() || (kind.is_dir() && found.depth() > 0);
                    let below = found.path().strip_prefix(start).unwrap_or(found.path());
                    let entry = WalkEntry {
                        through_link: link.map(|link| link.iter().chain(below).collect()),
                        buffer: open.get(found.path()).map(|&view| view.clone()),
                        path: found.into_path(),
                        is_folder: kind.is_dir(),
                        is_symlink: kind.is_symlink(),
                    };
                    if !listed || visit(entry) { WalkState::Continue } else { WalkState::Quit }
                })
            });
        };
        // A root inside another root would be walked twice.
        for start in on_disk
            .iter()
            .filter(|start| !on_disk.iter().any(|other| other != *start && start.starts_with(other)))
        {
            walk_from(start, None);
        }
        let mut links = std::mem::take(&mut *links.lock());
        links.sort();
        for (target, link) in
            links.iter().filter_map(|link| Some((self.target_of(link)?, link))).take(MAX_LINKS)
        {
            limit.check_start(&target)?;
            walk_from(&target, Some(link));
        }
        Ok(limit.outcome()?)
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
        kept.dedup_by(|a, b| a.path == b.path);
        Ok(kept)
    }

    fn builder(&self, start: &Path, limit: IgnoreLimit) -> WalkBuilder {
        let mut builder = WalkBuilder::new(start);
        builder
            .hidden(false)
            // Inside a repository, ignore files above it do not count; outside, they all do.
            .require_git(start.ancestors().any(|folder| folder.join(".git").exists()))
            .ignore(self.honours_ignore_files)
            .git_ignore(self.honours_ignore_files)
            .git_exclude(self.honours_ignore_files)
            .git_global(self.honours_ignore_files)
            .add_custom_ignore_filename(".qwenignore")
            .max_depth(self.max_depth)
            .filter_entry(move |entry| entry.file_name() != ".git" && limit.admits(entry));
        builder
    }
}
