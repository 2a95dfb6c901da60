//! The `ignore` crate compiles whatever an ignore file holds, and a megabyte of wildcards takes it hundreds. This
//! module keeps a walk from reading such a file. Everything here blocks.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use ignore::DirEntry;
use ignore::gitignore::gitconfig_excludes_path;

const MAX_BYTES: u64 = 1 << 20;
const MAX_WILDCARD_BYTES: usize = 128 << 10;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{} is over the limit of 1 MiB, or of 128 KiB in lines with wildcards. Shorten it", .0.display())]
pub struct LargeIgnoreFile(PathBuf);

/// Remembers the first such file that one walk has come to.
#[derive(Clone)]
pub struct IgnoreLimit {
    names: &'static [&'static str],
    found: Arc<OnceLock<LargeIgnoreFile>>,
}

impl IgnoreLimit {
    /// `names` are those of the ignore files that the walk reads.
    pub fn new(names: &'static [&'static str]) -> Self {
        Self { names, found: Arc::default() }
    }

    /// A walk reads the ignore files of its start and of all the folders above that, and git's own lists.
    pub fn check_start(&self, start: &Path) -> Result<(), LargeIgnoreFile> {
        gitconfig_excludes_path().iter().try_for_each(|file| Self::check_file(file))?;
        start.ancestors().try_for_each(|folder| self.check_folder(folder))
    }

    pub fn check_folder(&self, folder: &Path) -> Result<(), LargeIgnoreFile> {
        let own = self.names.iter().map(|name| folder.join(name));
        own.chain(exclude_file_of(folder)).try_for_each(|file| Self::check_file(&file))
    }

    pub fn check_file(file: &Path) -> Result<(), LargeIgnoreFile> {
        if is_large(file) { Err(LargeIgnoreFile(file.to_owned())) } else { Ok(()) }
    }

    /// This is for `WalkBuilder::filter_entry`. Once it has kept a folder out, `outcome` is an error.
    pub fn admits(&self, entry: &DirEntry) -> bool {
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        !is_folder || self.check_folder(entry.path()).map_err(|large| self.found.set(large)).is_ok()
    }

    pub fn outcome(&self) -> Result<(), LargeIgnoreFile> {
        self.found.get().cloned().map_or(Ok(()), Err)
    }
}

/// Returns the list of exclusions of the repository whose top is this folder.
fn exclude_file_of(folder: &Path) -> Option<PathBuf> {
    let mut git = folder.join(".git");
    // In a linked worktree, a file names its own folder, where another names the one that is shared.
    if git.metadata().ok()?.is_file() {
        let own = folder.join(std::fs::read_to_string(git).ok()?.strip_prefix("gitdir:")?.trim());
        git = own.join(std::fs::read_to_string(own.join("commondir")).unwrap_or_default().trim());
    }
    Some(git.join("info/exclude"))
}

fn is_large(file: &Path) -> bool {
    let length = file.metadata().map_or(0, |file| file.len());
    if length <= MAX_WILDCARD_BYTES as u64 || length > MAX_BYTES {
        return length > MAX_BYTES;
    }
    let text = std::fs::read(file).unwrap_or_default();
    let has_wildcard = |line: &&[u8]| line.iter().any(|byte| b"*?[{".contains(byte));
    text.split(|&byte| byte == b'\n').filter(has_wildcard).map(<[u8]>::len).sum::<usize>()
        > MAX_WILDCARD_BYTES
}
