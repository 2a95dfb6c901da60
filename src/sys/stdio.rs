//! Standard input and output for the front ends that speak in lines.

use std::io::{self, Write};

use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::sync::mpsc;

use super::blocking;
use crate::edits::lines::without_bom;

const MAX_LINE_BYTES: usize = 32 << 20;

/// A line of input, or the reason why a line was skipped.
pub type Line = Result<String, &'static str>;

/// Returns a channel that gets each line of stdin that is not blank, until stdin ends.
pub fn lines() -> mpsc::Receiver<Line> {
    let (sender, lines) = mpsc::channel(1);
    tokio::spawn(async move {
        let mut input = BufReader::new(tokio::io::stdin());
        while let Some(line) = read_line(&mut input).await {
            if !line.as_ref().is_ok_and(String::is_empty) && sender.send(line).await.is_err() {
                return;
            }
        }
    });
    lines
}

/// Reads one line, without a BOM or the space around it. Returns `None` at the end of the input.
pub async fn read_line(input: &mut (impl AsyncBufRead + Unpin)) -> Option<Line> {
    let mut bytes = Vec::new();
    let mut is_too_long = false;
    loop {
        let length = input.take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut bytes).await.ok()?;
        if length < MAX_LINE_BYTES || bytes.ends_with(b"\n") {
            break;
        }
        is_too_long = true;
        bytes.clear();
    }
    if is_too_long {
        return Some(Err("The line is over the limit of 32 MiB"));
    }
    if bytes.is_empty() {
        return None;
    }
    let text = String::from_utf8(bytes);
    Some(text.map(|text| without_bom(&text).trim().to_owned()).map_err(|_| "The line is not UTF-8"))
}

pub async fn print(text: &str) -> io::Result<()> {
    let mut stdout = tokio::io::stdout();
    let written = async {
        stdout.write_all(text.as_bytes()).await?;
        stdout.flush().await
    };
    written.await.map_err(|error| io::Error::other(format!("cannot write to stdout: {error}")))
}

/// Writes to stderr and ignores a failure, because a closed stderr is no reason to stop.
pub async fn log(text: &str) {
    let text = text.to_owned();
    let _ = blocking::run(move || io::stderr().write_all(text.as_bytes())).await;
}
