//! This module lists the files that a checkpoint is to hold. Git's own listing would stop at every nested
//! repository, and would not read the ignore rules of a repository above the folder.

use std::path::{MAIN_SEPARATOR, Path};
use std::sync::atomic::{AtomicUsize, Ordering};

use ignore::{WalkBuilder, WalkState};
use parking_lot::Mutex;

use super::{CheckpointError, MAX_FILES};
use crate::config::state_folder;
use crate::git::Repository;
use crate::workspace::{IgnoreLimit, real_path};

/// Returns the names of the files and links below `root` that git would not ignore, spelled as git spells them.
pub fn files_below(root: &Path) -> Result<Vec<String>, CheckpointError> {
    // The project may be the home folder, and a store must not hold itself.
    let state =
        state_folder().and_then(|folder| real_path(&folder).ok()).filter(|state| state.starts_with(root));
    let limit = IgnoreLimit::new(&[".gitignore"]);
    limit.check_start(root)?;
    let walk_limit = limit.clone();
    let mut builder = WalkBuilder::new(root);
    builder.hidden(false).ignore(false).require_git(is_in_repository(root));
    builder.filter_entry(move |entry| {
        entry.file_name() != ".git"
            && state.as_deref().is_none_or(|state| state != entry.path())
            && walk_limit.admits(entry)
    });

    let names = Mutex::new(Vec::new());
    let count = AtomicUsize::new(0);
    let root_length = root.as_os_str().len();
    builder.build_parallel().run(|| {
        Box::new(|found| {
            let Ok(found) = found else { return WalkState::Continue };
            let is_listed = found.file_type().is_some_and(|kind| kind.is_file() || kind.is_symlink());
            let name = found.path().to_str().and_then(|path| path.get(root_length..));
            let Some(name) = name.filter(|_| is_listed) else { return WalkState::Continue };
            let name = name.trim_start_matches(MAIN_SEPARATOR).replace(MAIN_SEPARATOR, "/");
            names.lock().push(name);
            if count.fetch_add(1, Ordering::Relaxed) < MAX_FILES {
                WalkState::Continue
            } else {
                WalkState::Quit
            }
        })
    });
    limit.outcome()?;
    let names = names.into_inner();
    if names.len() > MAX_FILES { Err(CheckpointError::TooManyFiles) } else { Ok(names) }
}

/// Returns the names of the files below `root` that its repository tracks although they are ignored.
pub fn forced_files(root: &Path) -> Vec<String> {
    if !is_in_repository(root) {
        return Vec::new();
    }
    let listing = Repository::inspect(root, false).and_then(|repository| {
        repository.ask(&["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"])
    });
    listing.map(|answer| answer.text.split_terminator('\0').map(str::to_owned).collect()).unwrap_or_default()
}

fn is_in_repository(root: &Path) -> bool {
    root.ancestors().any(|folder| folder.join(".git").exists())
}
