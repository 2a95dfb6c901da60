//! This module runs a command so that none of its processes outlives the call, or emend.

use std::io;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::time::{sleep, timeout};

use crate::sandbox::Launch;
use crate::sys::{environment, platform, process};
use crate::tools::ToolContext;

/// The command waits for its watchdog, or a kill between their two starts would leave it running.
const WHEN_WATCHED: &str = r#"read -r _ && exec "$@" </dev/null"#;
/// A command gets this long to remove its lock files after being asked to stop.
const GRACE: Duration = Duration::from_millis(500);
/// Processes that are still there when the command exits get this long, as a pipeline's last parts may be ending.
const SETTLING_TIME: Duration = Duration::from_millis(50);

/// Nobody can see an editor, a pager or a prompt for a password, so a program must not wait on one. `true` leaves a
/// text as it is, which accepts a prepared message.
const NOTHING_INTERACTIVE: &[(&str, &str)] = &[
    ("EDITOR", "true"),
    ("VISUAL", "true"),
    ("GIT_EDITOR", "true"),
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("GH_PAGER", "cat"),
    ("MANPAGER", "cat"),
    ("AWS_PAGER", ""),
    ("GIT_ASKPASS", ""),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GCM_INTERACTIVE", "never"),
    ("GH_PROMPT_DISABLED", "1"),
    ("SSH_ASKPASS_REQUIRE", "never"),
];

#[derive(Clone, Copy)]
pub enum Ending {
    Exited {
        status: ExitStatus,
        /// Whether processes that the command started were still running, and were ended with it.
        left_processes: bool,
    },
    TimedOut,
    Cancelled,
}

pub async fn run(
    launch: Launch,
    script: &str,
    directory: &Path,
    limit: Duration,
    context: &ToolContext,
    mut output: impl FnMut(&[u8]),
) -> io::Result<Ending> {
    // One pipe for both streams keeps them in the order they were written.
    let (reader, writer) = io::pipe()?;
    let mut command = process::trusted_command("bash").await?;
    command.args(["-p", "-c", WHEN_WATCHED, "bash"]).arg(&launch.program);
    command.args(&launch.arguments).arg(script).current_dir(directory).env("PWD", directory);
    // `CDPATH` could send a command that was judged read-only elsewhere, and Git's optional locks would make it write.
    command.env_remove("CDPATH").env("GIT_OPTIONAL_LOCKS", "0");
    command.envs(NOTHING_INTERACTIVE.iter().copied());
    // The editor for `rebase -i` is set as configuration, because a variable would override a command's own `git -c`.
    let inherited =
        environment::get("GIT_CONFIG_PARAMETERS").map(|settings| settings + " ").unwrap_or_default();
    command
        .env_remove("GIT_SEQUENCE_EDITOR")
        .env("GIT_CONFIG_PARAMETERS", inherited + "'sequence.editor=true'");
    command.stdin(Stdio::piped()).stdout(writer.try_clone()?).stderr(writer).kill_on_drop(true);
    for name in launch.withheld_variables {
        command.env_remove(name);
    }
    let mut session = process::start_session(command, &context.secret_variables, 0, &launch.cleanup)?;
    let child = &mut session.child;
    let session_id = child.id().ok_or(io::ErrorKind::NotFound)?;
    if let Some(mut input) = child.stdin().take() {
        input.write_all(b"\n").await?;
    }

    let mut reader = platform::async_reader(reader)?;
    let supervise = async {
        let mut ending = tokio::select! {
            status = child.wait() => Ending::Exited { status: status?, left_processes: false },
            () = sleep(limit) => Ending::TimedOut,
            () = context.cancel.cancelled() => Ending::Cancelled,
        };
        if let Ending::Exited { left_processes, .. } = &mut ending {
            if platform::has_processes(session_id) {
                sleep(SETTLING_TIME).await;
                *left_processes = platform::has_processes(session_id);
            }
        } else if platform::ask_to_stop(&**child) {
            let _ = timeout(GRACE, child.wait()).await;
        }
        let _ = child.start_kill();
        io::Result::Ok(ending)
    };
    let ending = tokio::select! {
        ending = supervise => ending?,
        () = async { drain(&mut reader, &mut output).await; std::future::pending().await } => unreachable!(),
    };
    drop(session);
    let _ = timeout(process::DRAIN_TIME, drain(&mut reader, &mut output)).await;
    Ok(ending)
}

async fn drain(reader: &mut (impl AsyncRead + Unpin), output: &mut impl FnMut(&[u8])) {
    let mut chunk = vec![0; 16 << 10];
    while let Ok(length @ 1..) = reader.read(&mut chunk).await {
        output(&chunk[..length]);
    }
}
