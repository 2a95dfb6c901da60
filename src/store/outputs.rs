//! Files for output that is too long for the model, or that comes from a command in the background.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::platform::make_private_folder;

/// Of one kind in one conversation. The oldest make room.
const MAX_FILES: usize = 50;

/// Only its owner can read it.
pub fn new_output_file(folder: &Path, kind: &str) -> io::Result<(File, PathBuf)> {
    make_private_folder(folder)?;
    let dated = |entry: fs::DirEntry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()));
    let is_of_kind = |entry: &fs::DirEntry| entry.file_name().to_string_lossy().starts_with(kind);
    let mut earlier: Vec<_> = fs::read_dir(folder)?.flatten().filter(is_of_kind).filter_map(dated).collect();
    earlier.sort();
    for (_, path) in earlier.iter().rev().skip(MAX_FILES - 1) {
        fs::remove_file(path)?;
    }
    Ok(tempfile::Builder::new().prefix(kind).suffix(".txt").tempfile_in(folder)?.keep()?)
}
