//! This module reads files out of a private store, with one git process for any number of them. It blocks.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use super::{Blob, PrivateStore};

pub struct BlobReader {
    child: Child,
    requests: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl BlobReader {
    /// Starts reading the store of the folder `work_tree`.
    pub fn open(work_tree: &Path) -> io::Result<Self> {
        let store = PrivateStore::of(work_tree)?;
        let mut command = store.command(&["cat-file", "--batch"])?;
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (requests, answers) = pipes.ok_or(io::Error::from(io::ErrorKind::BrokenPipe))?;
        Ok(Self { child, requests, answers: BufReader::new(answers) })
    }

    /// Returns the file's content, or `None` if the store does not have it whole.
    pub fn read(&mut self, blob: &Blob) -> Option<Vec<u8>> {
        if !blob.id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return None;
        }
        writeln!(self.requests, "{}", blob.id).ok()?;
        let mut header = String::new();
        self.answers.read_line(&mut header).ok()?;
        let length: usize = header.trim_end().split(' ').nth(2)?.parse().ok()?;
        // A line feed follows the content.
        let mut content = vec![0; length + 1];
        self.answers.read_exact(&mut content).ok()?;
        content.pop();
        Some(content)
    }
}

impl Drop for BlobReader {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
