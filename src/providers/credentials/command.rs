//! A key that a command prints, such as `pass show openai`.

use std::io;
use std::process::Stdio;
use std::time::Duration;

use process_wrap::tokio::{ChildWrapper, CommandWrap, ProcessSession};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;
use tokio::time::timeout;

use super::Secrets;
use crate::config::{Model, Secret, home_folder};
use crate::providers::ProviderError;

/// Enough to type a passphrase.
const PATIENCE: Duration = Duration::from_secs(120);
const MAX_OUTPUT_BYTES: u64 = 64 << 10;
/// An agent that the command starts can hold its pipes open for ever.
const DRAIN_TIME: Duration = Duration::from_millis(200);

/// Ends the command's whole group, unless it was taken out because the command had finished.
struct Running(Option<Box<dyn ChildWrapper>>);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.iter_mut().for_each(|child| drop(child.start_kill()));
    }
}

/// The key is the first line of the output.
pub async fn run(line: &str, model: &Model) -> Result<Secret, ProviderError> {
    let failed = |cause: String| {
        ProviderError::Setup(format!(
            "{}.keyCommand gave no key: {cause}. Try it in a terminal.",
            model.table
        ))
    };
    let ran = timeout(PATIENCE, output_of(line, model)).await;
    let ran = ran.map_err(|_| failed(format!("it ran for {} s", PATIENCE.as_secs())))?;
    let (status, output, errors) = ran.map_err(|error| failed(error.to_string()))?;
    let key = output.lines().next().unwrap_or_default().trim();
    if status.success() && !key.is_empty() {
        return Ok(Secret::new(key));
    }
    let secrets = Secrets::of(model);
    secrets.add(key);
    let ending = if status.success() { "it printed nothing".to_owned() } else { status.to_string() };
    let errors = secrets.scrub_line(&errors);
    Err(failed(if errors.is_empty() { ending } else { format!("{ending}: {errors}") }))
}

async fn output_of(line: &str, model: &Model) -> io::Result<(std::process::ExitStatus, String, String)> {
    let mut command = Command::new("/bin/sh");
    // Not in the project, whose files must not decide what a relative path runs.
    command.args(["-c", "--", line]).current_dir(home_folder().unwrap_or_else(|| "/".into()));
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    for name in &model.secret_variables {
        command.env_remove(name);
    }
    // Its own session has no terminal, so it cannot draw over the editor.
    let mut running = Running(None);
    let child = running.0.insert(CommandWrap::from(command).wrap(ProcessSession).spawn()?);
    let (stdout, stderr, mut output, mut errors) =
        (child.stdout().take(), child.stderr().take(), vec![], vec![]);
    let status = {
        let mut reading =
            Box::pin(futures::future::join(read(stdout, &mut output), read(stderr, &mut errors)));
        tokio::select! {
            _ = &mut reading => child.inner_mut().wait().await?,
            status = child.inner_mut().wait() => {
                let _ = timeout(DRAIN_TIME, reading).await;
                status?
            }
        }
    };
    running.0.take();
    Ok((status, String::from_utf8_lossy(&output).into_owned(), String::from_utf8_lossy(&errors).into_owned()))
}

async fn read(pipe: Option<impl AsyncRead + Unpin>, bytes: &mut Vec<u8>) {
    if let Some(pipe) = pipe {
        // What could not be read shows as a missing key.
        let _ = pipe.take(MAX_OUTPUT_BYTES).read_to_end(bytes).await;
    }
}
