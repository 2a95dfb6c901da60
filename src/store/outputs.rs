//! Files for output that is too long for the model, or that comes from a command in the background.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::sys::platform::{self, make_private_folder};

/// One conversation keeps this many files of each kind. The oldest are removed to make room.
const MAX_FILES: usize = 50;

/// Creates a file that only its owner can read. The file stays at least as long as it is open.
pub fn new_output_file(folder: &Path, kind: &str) -> io::Result<(File, PathBuf)> {
    make_private_folder(folder)?;
    let dated = |entry: fs::DirEntry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()));
    let is_of_kind = |entry: &fs::DirEntry| entry.file_name().to_string_lossy().starts_with(kind);
    let mut earlier: Vec<_> = fs::read_dir(folder)?.flatten().filter(is_of_kind).filter_map(dated).collect();
    earlier.sort();
    for (_, path) in earlier.iter().rev().skip(MAX_FILES - 1) {
        // A quiet command may still be writing to it.
        if File::open(path).is_ok_and(|file| file.try_lock().is_ok()) {
            fs::remove_file(path)?;
        }
    }
    let (file, path) = tempfile::Builder::new().prefix(kind).suffix(".txt").tempfile_in(folder)?.keep()?;
    platform::mark_in_use(&file);
    Ok((file, path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_files_make_room_unless_they_are_open() {
        let folder = tempfile::tempdir().unwrap();
        let (open, path) = new_output_file(folder.path(), "task-").unwrap();
        open.set_modified(std::time::UNIX_EPOCH).unwrap();
        for _ in 0..2 * MAX_FILES {
            drop(new_output_file(folder.path(), "task-").unwrap());
        }
        assert!(path.exists());
        assert!(fs::read_dir(folder.path()).unwrap().count() < 2 * MAX_FILES);
    }
}
