//! This module asks git a short question from a worker thread. Everything here blocks.

use std::io::{self, Read};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use super::GitError;
use crate::sys::environment;

/// A limit is needed because a configuration can include a named pipe, on which git would wait for ever.
const TIME_LIMIT: Duration = Duration::from_secs(10);
const OUTPUT_LIMIT_MIB: u64 = 64;

pub struct Answer {
    /// Git's exit code, which is 1 for "no match" and "they differ", and 128 or more for an error.
    pub code: Option<i32>,
    pub text: String,
}

impl Answer {
    pub fn is_error(&self) -> bool {
        !matches!(self.code, Some(0 | 1))
    }
}

pub(super) fn ask(
    folder: &Path,
    arguments: &[&str],
    variables: &[(&str, String)],
) -> Result<Answer, GitError> {
    let program = environment::find_program("git").ok_or(io::Error::from(io::ErrorKind::NotFound))?;
    let mut command = Command::new(program);
    command.args(arguments).current_dir(folder).envs(variables.iter().cloned());
    for name in environment::hidden_names() {
        command.env_remove(name);
    }
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;

    let output = child.stdout.take().ok_or(io::Error::from(io::ErrorKind::BrokenPipe))?;
    let (sender, receiver) = mpsc::sync_channel(1);
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        let read = output.take(OUTPUT_LIMIT_MIB << 20).read_to_end(&mut bytes);
        sender.send(read.map(|_| bytes))
    });
    let verb = arguments.first().copied().unwrap_or_default().to_owned();
    let error = match receiver.recv_timeout(TIME_LIMIT) {
        Ok(Ok(bytes)) if (bytes.len() as u64) < OUTPUT_LIMIT_MIB << 20 => {
            return Ok(Answer {
                code: child.wait()?.code(),
                text: String::from_utf8_lossy(&bytes).into_owned(),
            });
        }
        Ok(Ok(_)) => GitError::TooMuchOutput { verb, limit_mib: OUTPUT_LIMIT_MIB },
        Ok(Err(error)) => error.into(),
        Err(_) => GitError::TimedOut { verb, limit: TIME_LIMIT },
    };
    child.kill()?;
    child.wait()?;
    Err(error)
}
