//! Output that is too long for a result goes to a file, and the model gets its two ends and the path.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use super::{OUTPUT_BUDGET, ToolContext};
use crate::api::text::{counted, head_and_tail};
use crate::store;
use crate::sys::blocking;

/// A stored file is cut to this size, so that `read_file` can still read it.
const MAX_FILE_BYTES: usize = 12 << 20;

const LONGEST_WHOLE_LINE: usize = 10_000;
const WRAPPED_LINE: usize = 280;

const STORED: &str = "[The middle is left out. Read or search";
const FILE_PREFIX: &str = "result-";

/// Returns the file that has the whole of a result that was cut.
pub fn stored_path(result: &str) -> Option<PathBuf> {
    let note = result.lines().find_map(|line| line.strip_prefix(STORED)?.strip_suffix(']'))?;
    let path = PathBuf::from(note.split_once(" in ")?.1);
    path.file_name()?.to_str()?.starts_with(FILE_PREFIX).then_some(path)
}

impl ToolContext {
    pub async fn fit(&self, text: String) -> String {
        if text.chars().nth(OUTPUT_BUDGET + 500).is_none() {
            return text;
        }
        let folder = self.output_folder.clone();
        let secrets = self.secrets.clone();
        blocking::run(move || {
            // Secrets are scrubbed before the text is cut, because half of an API key would not be recognised.
            let text = secrets.scrub(&text);
            let whole = wrapped(&text);
            let stored = &whole[..whole.floor_char_boundary(MAX_FILE_BYTES)];
            let write = |(mut file, path): (File, PathBuf)| file.write_all(stored.as_bytes()).map(|()| path);
            let part = if stored.len() == whole.len() { "all" } else { "the first" };
            let size = counted(stored.lines().count(), "line");
            let gap = match store::new_output_file(&folder, FILE_PREFIX).and_then(write) {
                Ok(path) => {
                    format!("{STORED} {part} {size} in {}]", path.display())
                }
                Err(error) => format!("[The middle is left out, and could not be stored: {error}]"),
            };
            head_and_tail(&text, OUTPUT_BUDGET, &gap)
        })
        .await
    }
}

/// Reading and searching cut a long line, such as one of JSON, so it is stored as many short lines.
fn wrapped(text: &str) -> String {
    let mut lines = String::with_capacity(text.len());
    for mut line in text.split_inclusive('\n') {
        let is_long = line.len() > LONGEST_WHOLE_LINE;
        while is_long && line.len() > WRAPPED_LINE {
            let most = line.floor_char_boundary(WRAPPED_LINE);
            let (start, rest) = line.split_at(line[..most].rfind([',', ' ']).map_or(most, |at| at + 1));
            lines.extend([start, "\n"]);
            line = rest;
        }
        lines.push_str(line);
    }
    lines
}
