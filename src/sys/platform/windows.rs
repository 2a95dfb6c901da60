//! The platform functions for Windows. They have been type-checked, and never run.

use std::ffi::OsString;
use std::fs::{self, File, FileType, Metadata, OpenOptions};
use std::io::{self, PipeReader};
use std::os::windows::io::OwnedHandle;
use std::path::Path;

use process_wrap::tokio::{ChildWrapper, CommandWrap};
use tokio::io::AsyncRead;
use tokio::process::Command;
use tokio::signal::windows::{CtrlC, CtrlClose, ctrl_c, ctrl_close};

use super::{EXIT_INTERRUPTED, EXIT_TERMINATED, Ownership};

/// Git for Windows provides this shell.
pub const SHELL: &str = "sh";
const CREATE_NO_WINDOW: u32 = 0x0800_0000;

// Files. On Windows each file has the access rules of its folder, and a user's profile is private.

pub fn make_private_folder(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)
}

pub fn private_file() -> OpenOptions {
    File::options()
}

pub fn temporary(_mode: u32) -> tempfile::Builder<'static, 'static> {
    tempfile::Builder::new()
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::windows::fs::symlink_file(target, link)
}

impl Ownership {
    pub fn of(metadata: &Metadata) -> Self {
        Self { user: 0, group: 0, mode: if metadata.permissions().readonly() { 0o444 } else { 0o666 } }
    }

    pub fn give_to(&self, file: &File) -> io::Result<()> {
        let mut permissions = file.metadata()?.permissions();
        permissions.set_readonly(self.mode & 0o200 == 0);
        file.set_permissions(permissions)
    }
}

pub fn is_private(_path: &Path) -> bool {
    false
}

pub fn unusual_permissions(_file: &Metadata, _is_for_owner_alone: bool) -> Option<u32> {
    None
}

pub fn set_runnable(_path: &Path, _is_runnable: bool) -> io::Result<()> {
    Ok(())
}

pub fn can_stand_in(_new: &File, _original: &File) -> io::Result<bool> {
    Ok(true)
}

pub fn attributes(_file: &File) -> super::Attributes {
    super::Attributes::new()
}

pub fn set_attributes(_file: &File, _attributes: &super::Attributes) -> io::Result<()> {
    Ok(())
}

// Only overlays need the four functions after `mark_in_use`, and Windows has no overlays.

/// Does nothing, because a lock on Windows would keep readers out too.
pub fn mark_in_use(_: &File) {}

pub fn open_to_owner(_folder: &Path) -> io::Result<()> {
    Ok(())
}

pub fn is_runnable(_file: &Metadata) -> bool {
    false
}

pub fn is_whiteout(_kind: FileType) -> bool {
    false
}

pub fn is_opaque(_folder: &Path) -> bool {
    false
}

// Other programs

/// Starts the command with no console.
pub fn spawn_apart(mut command: Command) -> io::Result<Box<dyn ChildWrapper>> {
    command.creation_flags(CREATE_NO_WINDOW);
    CommandWrap::from(command).spawn()
}

/// Returns a command that kills the tree of `process` once the command's own input closes, and then runs `cleanup`.
pub fn watchdog(process: u32, grace_seconds: u32, cleanup: &[OsString]) -> Command {
    let script = format!(r#"read _; sleep {grace_seconds}; taskkill -f -t -pid $0; "$@""#);
    let mut watchdog = Command::new(SHELL);
    watchdog.args(["-c", &script, &process.to_string()]).args(cleanup).creation_flags(CREATE_NO_WINDOW);
    watchdog
}

/// Returns false, because Windows has no process groups to ask.
pub fn has_processes(_leader: u32) -> bool {
    false
}

/// Returns false, because Windows has no way to ask a process to stop.
pub fn ask_to_stop(_child: &dyn ChildWrapper) -> bool {
    false
}

pub fn async_reader(pipe: PipeReader) -> io::Result<impl AsyncRead + Unpin> {
    Ok(tokio::fs::File::from_std(OwnedHandle::from(pipe).into()))
}

// This process

/// Does nothing, because Windows has no `/proc`.
pub fn erase_variables(_names: &[&str]) -> io::Result<()> {
    Ok(())
}

/// Never finishes, because on Windows only a write shows that stdout has closed.
pub async fn output_closed() {
    std::future::pending().await
}

/// Does nothing, because there is no safe call that discards typed input on Windows.
pub fn discard_typing() {}

pub struct Signals {
    interrupt: CtrlC,
    close: CtrlClose,
}

impl Signals {
    pub fn new() -> io::Result<Self> {
        Ok(Self { interrupt: ctrl_c()?, close: ctrl_close()? })
    }

    pub async fn next(&mut self) -> u8 {
        tokio::select! {
            _ = self.interrupt.recv() => EXIT_INTERRUPTED,
            _ = self.close.recv() => EXIT_TERMINATED,
        }
    }
}
