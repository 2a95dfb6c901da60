//! The platform functions for Linux and macOS.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File, FileType, Metadata, OpenOptions, Permissions};
use std::io::{self, PipeReader};
use std::os::fd::AsFd;
use std::os::unix::fs::{
    DirBuilderExt, FileExt, FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt, fchown,
};
use std::path::Path;

use process_wrap::tokio::{ChildWrapper, CommandWrap, ProcessSession};
use tokio::io::{AsyncRead, Interest};
use tokio::net::unix::pipe;
use tokio::process::Command;
use tokio::signal::unix::{Signal, SignalKind, signal};
use xattr::FileExt as _;

use super::{Attributes, EXIT_INTERRUPTED, EXIT_TERMINATED, IS_LINUX, Ownership};

pub const SHELL: &str = "/bin/sh";

// Files

pub fn make_private_folder(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Returns the options for creating a file that only its owner may read.
pub fn private_file() -> OpenOptions {
    let mut options = File::options();
    options.mode(0o600);
    options
}

/// Returns a builder for temporary files with the permissions `mode`, to which the umask applies.
pub fn temporary(mode: u32) -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.permissions(Permissions::from_mode(mode));
    builder
}

/// Locks the file, so that `try_lock` fails for others until the file is closed.
pub fn mark_in_use(file: &File) {
    let _ = file.try_lock();
}

pub fn open_to_owner(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, Permissions::from_mode(0o700))
}

pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

pub fn is_runnable(file: &Metadata) -> bool {
    file.is_file() && file.mode() & 0o100 != 0
}

/// Returns the file's permissions, unless they are those that a new file or program usually gets.
pub fn unusual_permissions(file: &Metadata, is_for_owner_alone: bool) -> Option<u32> {
    let permissions = file.mode() & if is_for_owner_alone { 0o700 } else { 0o777 };
    (file.is_file() && ![0o644, 0o664, 0o755, 0o775].contains(&permissions)).then_some(permissions)
}

/// Whether only its owner has any access to the file or folder.
pub fn is_private(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| found.mode() & 0o077 == 0)
}

/// Lets whoever may read the file run it, or lets nobody.
pub fn set_runnable(path: &Path, is_runnable: bool) -> io::Result<()> {
    let mode = fs::metadata(path)?.mode() & !0o111;
    let runners = if is_runnable { (mode & 0o444) >> 2 } else { 0 };
    fs::set_permissions(path, Permissions::from_mode(mode | runners))
}

/// Returns whether this is the mark that an overlay leaves for a file that was removed.
pub fn is_whiteout(kind: FileType) -> bool {
    kind.is_char_device()
}

/// Returns whether an overlay has marked the folder as removed and made again.
pub fn is_opaque(folder: &Path) -> bool {
    let is_marked = |name| xattr::get(folder, name).is_ok_and(|mark| mark.is_some_and(|mark| mark == b"y"));
    ["user.overlay.opaque", "trusted.overlay.opaque"].into_iter().any(is_marked)
}

impl Ownership {
    pub fn of(metadata: &Metadata) -> Self {
        Self { user: metadata.uid(), group: metadata.gid(), mode: metadata.mode() }
    }

    pub fn give_to(&self, file: &File) -> io::Result<()> {
        // Only root can give a file away; anyone else's edit makes it theirs, as in an editor.
        let _ = fchown(file, Some(self.user), Some(self.group));
        file.set_permissions(Permissions::from_mode(self.mode))
    }
}

/// Returns whether `original` can be replaced by `new` without the loss of a hard link, an owner, an access
/// control list or another extended attribute.
pub fn can_stand_in(new: &File, original: &File) -> io::Result<bool> {
    let identity = |file: &Metadata| (file.dev(), file.uid(), file.gid());
    let metadata = original.metadata()?;
    let is_alike = metadata.nlink() == 1 && identity(&metadata) == identity(&new.metadata()?);
    // The new file may have inherited an access control list from its folder.
    Ok(is_alike && attributes(original) == attributes(new))
}

/// Returns no attributes where the file system has none.
pub fn attributes(file: &File) -> Attributes {
    let with_value = |name: OsString| Some((name.to_str()?.to_owned(), file.get_xattr(&name).ok()??));
    file.list_xattr().into_iter().flatten().filter_map(with_value).collect()
}

pub fn set_attributes(file: &File, attributes: &Attributes) -> io::Result<()> {
    for (name, value) in attributes {
        // Only root may set most labels for security, and the system gives a new file its own.
        if let Err(error) = file.set_xattr(name, value)
            && !name.starts_with("security.")
        {
            return Err(error);
        }
    }
    Ok(())
}

// Other programs

/// Starts the command in a session of its own, which has no terminal.
pub fn spawn_apart(command: Command) -> io::Result<Box<dyn ChildWrapper>> {
    CommandWrap::from(command).wrap(ProcessSession).spawn()
}

/// Returns a command that kills `session` once the command's own input closes, and then runs `cleanup`.
pub fn watchdog(session: u32, grace_seconds: u32, cleanup: &[OsString]) -> Command {
    let wait = if grace_seconds == 0 { String::new() } else { format!("sleep {grace_seconds};") };
    // Programs such as `timeout` start a process group of their own within the session.
    let script = format!(r#"read _; {wait} kill -s KILL -- -$0; pkill -KILL -s $0; "$@""#);
    let mut watchdog = Command::new(SHELL);
    watchdog.args(["-c", &script, &session.to_string()]).args(cleanup).process_group(0);
    watchdog
}

/// Returns whether any process is left in the group that this process led.
pub fn has_processes(leader: u32) -> bool {
    let group = i32::try_from(leader).ok().and_then(rustix::process::Pid::from_raw);
    group.is_some_and(|group| rustix::process::test_kill_process_group(group).is_ok())
}

/// Sends SIGTERM to the child, and returns whether any process was there to receive it.
pub fn ask_to_stop(child: &dyn ChildWrapper) -> bool {
    child.signal(SignalKind::terminate().as_raw_value()).is_ok()
}

pub fn async_reader(pipe: PipeReader) -> io::Result<impl AsyncRead + Unpin> {
    pipe::Receiver::from_owned_fd(pipe.into())
}

// This process

/// Overwrites these variables in the block of memory that Linux shows as `/proc/PID/environ`.
/// Removing a variable in the usual way would leave that block as it is.
pub fn erase_variables(names: &[&str]) -> io::Result<()> {
    /// The position of `env_start` among the fields of `/proc/PID/stat` that follow the program's name.
    const ENV_START_FIELD: usize = 47;

    if !IS_LINUX {
        return Ok(());
    }
    let status = fs::read_to_string("/proc/self/stat")?;
    let fields = status.rsplit(')').next().unwrap_or_default();
    let start = fields.split_whitespace().nth(ENV_START_FIELD).and_then(|field| field.parse::<u64>().ok());
    let mut address = start.ok_or(io::ErrorKind::Unsupported)?;

    let memory = File::options().write(true).open("/proc/self/mem")?;
    for entry in fs::read("/proc/self/environ")?.split(|&byte| byte == 0) {
        let name = entry.split(|&byte| byte == b'=').next().unwrap_or_default();
        if names.iter().any(|secret| secret.as_bytes() == name) {
            memory.write_all_at(&vec![0; entry.len()], address)?;
        }
        address += entry.len() as u64 + 1;
    }
    Ok(())
}

/// Finishes once nobody reads stdout, even if nothing is being written. If stdout is a file, it never finishes.
pub async fn output_closed() {
    // The copy is only watched, so it need not be a pipe, and it stays in the mode that it has.
    let copy = io::stdout().as_fd().try_clone_to_owned();
    if let Ok(watched) = copy.and_then(pipe::Sender::from_owned_fd_unchecked) {
        while let Ok(state) = watched.ready(Interest::WRITABLE).await {
            if state.is_write_closed() {
                return;
            }
            // This clears the writable state, so that the loop waits for the next change.
            let _ = watched.try_io(|| io::Result::<()>::Err(io::ErrorKind::WouldBlock.into()));
        }
    }
    std::future::pending().await
}

/// Discards what has been typed at the terminal and not yet read.
pub fn discard_typing() {
    let _ = rustix::termios::tcflush(io::stdin(), rustix::termios::QueueSelector::IFlush);
}

/// The signals that ask emend to stop. SIGHUP is left as it is, for the sake of `nohup`.
pub struct Signals {
    interrupt: Signal,
    terminate: Signal,
}

impl Signals {
    pub fn new() -> io::Result<Self> {
        Ok(Self { interrupt: signal(SignalKind::interrupt())?, terminate: signal(SignalKind::terminate())? })
    }

    /// Waits for the next signal, and returns the exit code that stands for it.
    pub async fn next(&mut self) -> u8 {
        tokio::select! {
            _ = self.interrupt.recv() => EXIT_INTERRUPTED,
            _ = self.terminate.recv() => EXIT_TERMINATED,
        }
    }
}
