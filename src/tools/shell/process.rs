//! Running a command so that nothing of it outlives the call, or emend.

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use process_wrap::tokio::{CommandWrap, ProcessSession};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;
use tokio::process::{Child, Command};
use tokio::time::{sleep, timeout};

use super::output::Output;
use crate::sandbox::Launch;
use crate::tools::ToolContext;

const SIGTERM: i32 = 15;
/// For a command to remove its lock files after being asked to stop.
const GRACE: Duration = Duration::from_millis(500);
/// A daemon that left the session can hold the pipe open for ever.
const DRAIN_TIME: Duration = Duration::from_millis(200);

#[derive(Clone, Copy)]
pub enum Ending {
    Exited(ExitStatus),
    TimedOut,
    Cancelled,
}

pub async fn run(
    launch: Launch,
    script: &str,
    directory: &Path,
    limit: Duration,
    context: &ToolContext,
) -> io::Result<(Ending, String)> {
    // One pipe for both streams keeps them in the order they were written.
    let (reader, writer) = io::pipe()?;
    let mut command = Command::new(&launch.program);
    command.args(&launch.arguments).arg(script).current_dir(directory).env("PWD", directory);
    // Either would make a command that was judged read-only go elsewhere, or write.
    command.env_remove("CDPATH").env("GIT_OPTIONAL_LOCKS", "0");
    command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).kill_on_drop(true);
    for name in context.secret_variables.iter().map(OsString::from).chain(launch.withheld_variables) {
        command.env_remove(name);
    }
    // Its own session has no terminal, so a password prompt fails and cannot draw over the editor.
    let mut child = CommandWrap::from(command).wrap(ProcessSession).spawn()?;
    let watchdog = child.id().map(|group| watchdog(group, &launch.cleanup, context)).transpose()?;

    let mut output = Output::default();
    let mut reader = pipe::Receiver::from_owned_fd(reader.into())?;
    let supervise = async {
        let ending = tokio::select! {
            status = child.wait() => Ending::Exited(status?),
            () = sleep(limit) => Ending::TimedOut,
            () = context.cancel.cancelled() => Ending::Cancelled,
        };
        // Signalling fails when the whole group has already gone.
        if !matches!(ending, Ending::Exited(_)) && child.signal(SIGTERM).is_ok() {
            let _ = timeout(GRACE, child.wait()).await;
        }
        let _ = child.start_kill();
        io::Result::Ok(ending)
    };
    let ending = tokio::select! {
        ending = supervise => ending?,
        () = async { drain(&mut reader, &mut output).await; std::future::pending().await } => unreachable!(),
    };
    if let Some(mut watchdog) = watchdog {
        // Waiting closes its input.
        tokio::spawn(async move { watchdog.wait().await });
    }
    let _ = timeout(DRAIN_TIME, drain(&mut reader, &mut output)).await;
    Ok((ending, output.into_text()))
}

async fn drain(reader: &mut pipe::Receiver, output: &mut Output) {
    let mut chunk = vec![0; 16 << 10];
    while let Ok(length @ 1..) = reader.read(&mut chunk).await {
        output.push(&chunk[..length]);
    }
}

/// Kills the session once its own input closes, which happens however emend ends. Programs such as
/// `timeout` start a process group of their own within it.
fn watchdog(group: u32, cleanup: &[OsString], context: &ToolContext) -> io::Result<Child> {
    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", r#"read _; kill -s KILL -- -$0; pkill -KILL -s $0; "$@""#, &group.to_string()])
        .args(cleanup)
        .process_group(0);
    for name in &context.secret_variables {
        command.env_remove(name);
    }
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
}
