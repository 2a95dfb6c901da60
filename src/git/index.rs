//! This module makes an index for git inside a sandbox, where some tracked files are hidden. Everything here blocks.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::{GitError, Repository, query, safe_variables};
use crate::config::{digest, state_folder};

/// A file to show in place of the repository's index.
pub struct MaskedIndex {
    pub original: PathBuf,
    pub copy: PathBuf,
}

/// Returns a copy of the index in which git takes the `hidden` files for unchanged. With the real one,
/// it would report them as changed, and `git diff` would fail. Returns `None` if git tracks none of them.
pub fn mask_in_index(root: &Path, hidden: &[PathBuf]) -> Result<Option<MaskedIndex>, GitError> {
    let names: Vec<&str> = hidden.iter().filter_map(|path| path.strip_prefix(root).ok()?.to_str()).collect();
    let Some(folder) = state_folder().filter(|_| !names.is_empty()) else { return Ok(None) };
    let repository = Repository::inspect(root, false)?;
    let listing =
        repository.ask(&[&["--literal-pathspecs", "ls-files", "-z", "--"], &names[..]].concat())?.text;
    let tracked: Vec<&str> = listing.split_terminator('\0').collect();
    if tracked.is_empty() {
        return Ok(None);
    }
    let original =
        root.join(repository.ask(&["rev-parse", "--git-path", "index"])?.text.trim_end()).canonicalize()?;
    let folder = folder.join("indexes");
    std::fs::create_dir_all(&folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(&folder)?;
    std::io::copy(&mut File::open(&original)?, &mut draft)?;
    // Git compares this time with those of the files, to know which it must read again.
    draft.as_file().set_modified(original.metadata()?.modified()?)?;
    let mut variables = safe_variables(&repository.programs);
    variables.push(("GIT_INDEX_FILE", draft.path().display().to_string()));
    query::ask(root, &[&["update-index", "--assume-unchanged", "--"], &tracked[..]].concat(), &variables)?;
    let copy = folder.join(digest(root.as_os_str().as_encoded_bytes(), 16));
    draft.persist(&copy).map_err(|failure| failure.error)?;
    Ok(Some(MaskedIndex { original, copy }))
}
