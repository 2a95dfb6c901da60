//! A server that is a program of its own, and speaks on its standard input and output.

use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::task::JoinSet;

use super::environment;
use super::process::{self, Session};
use crate::api::text::one_line;

const STDERR_BYTES: usize = 2_000;
/// A server gets this long to exit by itself once its input has closed.
const GRACE_SECONDS: u32 = 1;

pub struct Program {
    session: Session,
    /// The end of what the server has written to stderr, which is where it says why it stopped.
    stderr_tail: Arc<Mutex<Vec<u8>>>,
    listener: JoinSet<()>,
}

impl Program {
    /// An error is a phrase that is meant to follow the server's name.
    pub fn start(
        mut command: Command,
        secret_variables: &[String],
    ) -> Result<(Self, ChildStdout, ChildStdin), String> {
        let name = command.as_std().get_program().display().to_string();
        // A relative folder on `PATH` would let the project's files stand in for the user's programs.
        let has_own_path = command.as_std().get_envs().any(|(variable, _)| variable == "PATH");
        if let Some(path) = environment::absolute_path().filter(|_| !has_own_path) {
            command.env("PATH", path);
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut session = process::start_session(command, secret_variables, GRACE_SECONDS, &[])
            .map_err(|error| format!("could not start `{name}`: {error}. Check its `command` and `cwd`"))?;
        let child = &mut session.child;
        let (Some(input), Some(output), Some(errors)) =
            (child.stdin().take(), child.stdout().take(), child.stderr().take())
        else {
            return Err("has no pipes".to_owned());
        };
        let mut program = Self { session, stderr_tail: Arc::default(), listener: JoinSet::new() };
        program.listener.spawn(keep_tail(errors, program.stderr_tail.clone()));
        Ok((program, output, input))
    }

    /// Returns the line in which the server seems to have said what went wrong.
    pub async fn last_words(&mut self) -> Option<String> {
        let _ = tokio::time::timeout(Duration::from_millis(200), self.listener.join_next()).await;
        let words = String::from_utf8_lossy(&self.stderr_tail.lock()).into_owned();
        // A stack trace may follow the error, so the last line is only the fallback.
        let error_line = words.lines().rfind(|line| line.contains("rror"));
        // What a server logged before it was killed is not why it stopped.
        let status = self.session.child.try_wait().ok().flatten();
        if let Some(status) = status.filter(|status| status.code().is_none() && error_line.is_none()) {
            return Some(format!("it was ended by {status}"));
        }
        error_line.or(words.trim().lines().last()).map(|line| one_line(line, STDERR_BYTES))
    }
}

async fn keep_tail(mut errors: ChildStderr, tail: Arc<Mutex<Vec<u8>>>) {
    let mut chunk = [0; 1_024];
    while let Ok(length @ 1..) = errors.read(&mut chunk).await {
        let mut tail = tail.lock();
        tail.extend(&chunk[..length]);
        let excess = tail.len().saturating_sub(STDERR_BYTES);
        tail.drain(..excess);
    }
}
