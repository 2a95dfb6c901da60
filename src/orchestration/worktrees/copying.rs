//! These functions make a fresh worktree hold what the user sees. All of them block.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::edits::lines::with_bom;
use crate::workspace::{BufferView, read_text, real_path};

/// Copies the named files, whose names are relative to `from`, and returns the paths of the copies.
pub fn copy_uncommitted(names: &[&str], from: &Path, to: &Path) -> io::Result<Vec<PathBuf>> {
    let mut copies = Vec::new();
    let names: BTreeSet<&str> = names.iter().copied().collect();
    // All removals come first, as a file may have become a folder or a link, or the other way round.
    for copy in names.iter().map(|name| to.join(name)).filter(|copy| is_in_place(copy)) {
        match copy.symlink_metadata() {
            Ok(old) if old.is_dir() => fs::remove_dir_all(copy)?,
            Ok(_) => fs::remove_file(copy)?,
            Err(_) => {}
        }
    }
    for (original, copy) in names.iter().map(|name| (from.join(name), to.join(name))) {
        let kind = match original.symlink_metadata() {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => continue,
            found => found?.file_type(),
        };
        // A folder in the list is another repository, so it is not copied.
        if is_in_place(&original) && is_in_place(&copy) && (kind.is_symlink() || kind.is_file()) {
            fs::create_dir_all(copy.parent().unwrap_or(to))?;
            copies.push(copy.clone());
            if kind.is_symlink() {
                crate::sys::platform::symlink(&fs::read_link(original)?, &copy)?
            } else {
                fs::copy(original, copy)?;
            }
        }
    }
    Ok(copies)
}

pub fn write_unsaved(buffers: &[BufferView], from: &Path, to: &Path) -> io::Result<()> {
    for buffer in buffers {
        let Ok(below) = buffer.path.strip_prefix(from) else { continue };
        let copy = to.join(below);
        if is_in_place(&copy) && !copy.is_symlink() && !below.starts_with(".git") {
            fs::create_dir_all(copy.parent().unwrap_or(to))?;
            let has_bom = read_text(&buffer.path).is_ok_and(|file| file.has_bom);
            fs::write(copy, with_bom(has_bom, &buffer.text()))?;
        }
    }
    Ok(())
}

/// Returns whether no symbolic link among the path's folders leads elsewhere.
fn is_in_place(path: &Path) -> bool {
    path.parent().is_some_and(|folder| real_path(folder).is_ok_and(|real| real == folder))
}
