//! Output that is too long for a result goes to a file, and the model gets its two ends and the path.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;

use super::{OUTPUT_BUDGET, ToolContext};
use crate::protocol::text::{counted, head_and_tail};
use crate::{blocking, store};

/// So that `read_file` still takes the file.
pub const MAX_FILE_BYTES: usize = 12 << 20;

impl ToolContext {
    pub async fn fit(&self, text: String) -> String {
        if text.chars().nth(OUTPUT_BUDGET + 500).is_none() {
            return text;
        }
        let (folder, secrets) = (self.output_folder.clone(), self.secrets.clone());
        blocking::run(move || {
            let write = |(mut file, path): (File, PathBuf)| {
                let whole = secrets.scrub(&text);
                file.write_all(&whole.as_bytes()[..whole.floor_char_boundary(MAX_FILE_BYTES)])?;
                io::Result::Ok(path)
            };
            let size = counted(text.lines().count(), "line");
            let gap = match store::new_output_file(&folder).and_then(write) {
                Ok(path) => {
                    format!("[The middle is left out. Read or search all {size} in {}]", path.display())
                }
                Err(error) => format!("[The middle of {size} is left out, and could not be stored: {error}]"),
            };
            head_and_tail(&text, OUTPUT_BUDGET, &gap)
        })
        .await
    }
}
