//! Other programs are run here, so that none of them gets a key or the terminal.

use std::ffi::OsString;
use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use process_wrap::tokio::ChildWrapper;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};
use tokio::time::timeout;

use super::{blocking, environment, platform};

pub const MAX_OUTPUT_BYTES: u64 = 4 << 20;
/// Pipes are read for only this long after a program exits, because something that it leaves running can hold
/// them open for ever.
pub const DRAIN_TIME: Duration = Duration::from_millis(200);

pub struct Captured {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

/// A guard that ends the program's whole group on drop, unless the child was taken out because it had finished.
struct Running(Option<Box<dyn ChildWrapper>>);

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0 {
            drop(child.start_kill());
        }
    }
}

/// Returns a command for a program that emend itself needs, such as bash or git.
pub async fn trusted_command(name: &'static str) -> io::Result<Command> {
    let program = blocking::run(move || environment::find_program(name)).await;
    let missing = || io::Error::new(io::ErrorKind::NotFound, format!("{name} is not on PATH"));
    program.map(Command::new).ok_or_else(missing)
}

/// Runs the program and returns its output. Dropping the future ends the program. The program's own session
/// has no terminal, so it cannot draw over the editor.
pub async fn capture(
    mut command: Command,
    input: &[u8],
    withheld_variables: &[String],
) -> io::Result<Captured> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    withhold(&mut command, withheld_variables);
    let mut running = Running(None);
    let child = running.0.insert(platform::spawn_apart(command)?);
    let captured = communicate(child, input).await?;
    running.0.take();
    Ok(captured)
}

/// Works like `capture`, but no process of the program outlives the call, or emend.
pub async fn capture_in_session(
    mut command: Command,
    input: &[u8],
    withheld_variables: &[String],
) -> io::Result<Captured> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    communicate(&mut start_session(command, withheld_variables, 0, &[])?.child, input).await
}

async fn communicate(child: &mut Box<dyn ChildWrapper>, input: &[u8]) -> io::Result<Captured> {
    let stdin = child.stdin().take();
    let stdout = child.stdout().take();
    let stderr = child.stderr().take();
    let write = async {
        if let Some(mut stdin) = stdin {
            // The program need not read its input.
            let _ = stdin.write_all(input).await;
        }
    };
    let mut output = Vec::new();
    let mut errors = Vec::new();
    let status = {
        let mut pipes =
            Box::pin(futures::future::join3(write, read(stdout, &mut output), read(stderr, &mut errors)));
        tokio::select! {
            _ = &mut pipes => child.inner_mut().wait().await?,
            status = child.inner_mut().wait() => {
                let _ = timeout(DRAIN_TIME, pipes).await;
                status?
            }
        }
    };
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Ok(Captured { status, stdout: text(&output), stderr: text(&errors) })
}

/// A program in a session of its own, which has no terminal, so it cannot draw over the editor.
pub struct Session {
    pub child: Box<dyn ChildWrapper>,
    /// The watchdog kills the session once its own input closes, which happens on a drop, and however emend ends.
    _watchdog: Child,
}

/// Starts a program in a session that is killed `grace_seconds` after it is dropped. `cleanup` runs after that.
pub fn start_session(
    mut command: Command,
    withheld_variables: &[String],
    grace_seconds: u32,
    cleanup: &[OsString],
) -> io::Result<Session> {
    withhold(&mut command, withheld_variables);
    let child = platform::spawn_apart(command)?;
    let session = child.id().ok_or(io::ErrorKind::NotFound)?;
    let mut watchdog = platform::watchdog(session, grace_seconds, cleanup);
    withhold(&mut watchdog, withheld_variables);
    if let Some(path) = environment::absolute_path() {
        watchdog.env("PATH", path);
    }
    Ok(Session {
        child,
        _watchdog: watchdog.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?,
    })
}

/// Keeps these variables from the program. A variable that the user has set for this very program stays.
fn withhold(command: &mut Command, withheld_variables: &[String]) {
    let given: Vec<_> = command.as_std().get_envs().map(|(name, _)| name.to_owned()).collect();
    for name in withheld_variables.iter().filter(|name| given.iter().all(|given| given != name.as_str())) {
        command.env_remove(name);
    }
}

/// Reads the pipe into `bytes`. What is past the limit is read and dropped, so that the program can still finish.
async fn read(pipe: Option<impl AsyncRead + Unpin>, bytes: &mut Vec<u8>) {
    if let Some(mut pipe) = pipe {
        let _ = (&mut pipe).take(MAX_OUTPUT_BYTES).read_to_end(bytes).await;
        let _ = tokio::io::copy(&mut pipe, &mut tokio::io::sink()).await;
    }
}

/// Returns a path that starts this very program. On Linux that holds even after an upgrade has replaced its file.
pub fn own_program() -> std::io::Result<std::path::PathBuf> {
    match std::env::consts::OS {
        "linux" => Ok(format!("/proc/{}/exe", std::process::id()).into()),
        _ => std::env::current_exe(),
    }
}
