//! A file that is written in full before it takes its place.

use std::fs::File;
use std::io;
use std::path::Path;

use tempfile::{NamedTempFile, TempPath};

const PREFIX: &str = ".emend-";

pub enum Draft {
    /// Linux can make a file that has no name yet, which leaves nothing behind if the process is killed.
    #[cfg(target_os = "linux")]
    Unnamed {
        file: File,
        folder: std::path::PathBuf,
    },
    Named(NamedTempFile),
}

impl Draft {
    /// Makes an empty draft in `folder` with the permissions `mode`, to which the umask applies.
    pub fn new(folder: &Path, mode: u32) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        if let Some(file) = linux::unnamed_file(folder, mode) {
            return Ok(Self::Unnamed { file, folder: folder.to_owned() });
        }
        super::temporary(mode).prefix(PREFIX).tempfile_in(folder).map(Self::Named)
    }

    pub fn file(&self) -> &File {
        match self {
            #[cfg(target_os = "linux")]
            Self::Unnamed { file, .. } => file,
            Self::Named(named) => named.as_file(),
        }
    }

    /// Returns a temporary name of the draft, by which it can be moved into place.
    pub fn into_named(self) -> io::Result<TempPath> {
        match self {
            Self::Named(named) => Ok(named.into_temp_path()),
            #[cfg(target_os = "linux")]
            Self::Unnamed { file, folder } => {
                let named = tempfile::Builder::new()
                    .prefix(PREFIX)
                    .make_in(folder, |name| linux::link(&file, name))?;
                Ok(named.into_temp_path())
            }
        }
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::path::{Path, PathBuf};

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    /// Returns `None` if the file system has no such files, or if `/proc` is not there to name one by.
    pub fn unnamed_file(folder: &Path, mode: u32) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(folder, flags, Mode::from_raw_mode(mode)).ok()?);
        path_of(&file).exists().then_some(file)
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, path_of(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }

    fn path_of(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }
}
