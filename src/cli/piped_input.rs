//! This module reads what is piped into `emend run`, without hanging on a pipe that never sends anything.

use std::borrow::Cow;
use std::io::{self, BufRead, Read};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use crate::api::Prompt;
use crate::edits::lines::without_bom;

/// The wait for the first byte is limited, because a program that starts emend often leaves stdin open and sends
/// nothing.
const FIRST_BYTE_TIME: Duration = Duration::from_secs(3);

/// Returns all of stdin. Unless `must_wait` is set, it gives up if nothing comes at first, and says so.
pub fn read(must_wait: bool) -> io::Result<String> {
    let (started, has_started) = mpsc::sync_channel(1);
    let reader = std::thread::spawn(move || {
        let mut stdin = io::stdin().lock();
        stdin.fill_buf()?;
        // Nobody listens any more if the wait was given up.
        let _ = started.send(());
        let mut bytes = Vec::new();
        stdin.take(Prompt::MAX_BYTES as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
    });
    if !must_wait && has_started.recv_timeout(FIRST_BYTE_TIME) == Err(RecvTimeoutError::Timeout) {
        eprintln!(
            "emend: nothing came on stdin within {} s, so it is not used. Add `-` to wait for it, or `</dev/null` to skip it.",
            FIRST_BYTE_TIME.as_secs()
        );
        return Ok(String::new());
    }

    let bytes = reader.join().map_err(|_| io::Error::other("stdin could not be read"))??;
    if bytes.len() > Prompt::MAX_BYTES {
        return Err(io::Error::other(Prompt::TOO_LONG));
    }
    if bytes.contains(&0) {
        return Err(io::Error::other("stdin is not UTF-8 text. Convert it first."));
    }
    // A diff may hold a few lines of a file in another encoding.
    let text = String::from_utf8_lossy(&bytes);
    if matches!(text, Cow::Owned(_)) {
        eprintln!("emend: some bytes on stdin are not UTF-8 text, and were replaced with \u{fffd}.");
    }
    Ok(without_bom(&text).replace("\r\n", "\n"))
}
