//! A message that was written and not sent is kept for the project's next editor. These functions block.

use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::config::state::{DRAFTS, StateFile};

const VERSION: u32 = 1;

#[derive(Deserialize, Serialize)]
struct Draft {
    version: u32,
    text: String,
}

fn file_of(project: &Path) -> io::Result<StateFile> {
    StateFile::new(DRAFTS, project.as_os_str().as_encoded_bytes())
}

pub fn load(project: &Path) -> io::Result<String> {
    Ok(file_of(project)?.load::<Draft>(VERSION)?.map(|draft| draft.text).unwrap_or_default())
}

pub fn save(project: &Path, text: String) -> io::Result<()> {
    let file = file_of(project)?;
    if text.is_empty() { file.remove().map(drop) } else { file.store(&Draft { version: VERSION, text }) }
}
