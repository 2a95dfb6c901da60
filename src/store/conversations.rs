//! The conversations of one project.

use std::cmp::Reverse;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde_json::Value;

use super::log::{self, Branch};
use crate::api::text::{counted, one_line};
use crate::config::{digest, state, state_failure, state_folder};

const MAX_ID_BYTES: usize = 64;
const MAX_FIRST_LINE_BYTES: u64 = 16 << 10;

#[derive(Clone)]
pub struct ConversationStore {
    /// The folder of the project's conversations. It is `None` if the user has no home folder.
    folder: Option<PathBuf>,
}

pub struct Listed {
    pub id: String,
    pub title: String,
    pub changed: SystemTime,
}

pub fn new_id() -> String {
    format!("{:012x}", fastrand::u64(..1 << 48))
}

/// Returns whether the id is safe to use as a file's name, which every id becomes.
pub fn is_valid_id(id: &str) -> bool {
    (1..=MAX_ID_BYTES).contains(&id.len())
        && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'))
}

impl ConversationStore {
    /// Returns the project's store without touching any file.
    pub fn of(project: &Path) -> Self {
        let name = digest(project.as_os_str().as_encoded_bytes(), 16);
        Self { folder: state_folder().map(|folder| folder.join(state::CONVERSATIONS).join(name)) }
    }

    pub fn path(&self, id: &str) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(format!("{id}.jsonl")))
    }

    /// Returns the folder that holds what undo needs.
    pub fn undo_folder(&self, id: &str) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(id).join("undo"))
    }

    /// Returns the folder that holds output that was too long for the model.
    pub fn output_folder(&self, id: &str) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(id).join("output"))
    }

    /// Returns the folder that holds the subagents' transcripts, and the calls that workflows have finished.
    pub fn agents_folder(&self, id: &str) -> Option<PathBuf> {
        Some(self.folder.as_ref()?.join(id).join("agents"))
    }

    /// Lists the stored conversations, with the most recently changed first.
    pub fn list(&self) -> Vec<Listed> {
        self.by_recency().filter_map(describe).collect()
    }

    pub fn latest(&self, other_than: &str) -> Option<Listed> {
        self.by_recency().filter_map(describe).find(|listed| listed.id != other_than)
    }

    pub fn has(&self, id: &str) -> bool {
        is_valid_id(id) && self.path(id).is_some_and(|path| path.is_file())
    }

    /// Returns the one id that is `start` or starts with it.
    pub fn find(&self, start: &str) -> io::Result<String> {
        if self.has(start) {
            return Ok(start.to_owned());
        }
        let ids = self.by_recency().filter_map(|(_, path)| id_of(&path));
        let mut found: Vec<String> = ids.filter(|id| !start.is_empty() && id.starts_with(start)).collect();
        let start = one_line(start, MAX_ID_BYTES);
        let problem = match found.len() {
            1 => return Ok(found.remove(0)),
            0 => format!("This project has no conversation `{start}`"),
            count => format!("{} start with `{start}`", counted(count, "conversation")),
        };
        Err(io::Error::other(format!("{problem}. `emend conversations` lists them.")))
    }

    pub fn read(&self, id: &str) -> io::Result<Branch> {
        let path = self.path(id).filter(|path| path.exists());
        Branch::read(&path.ok_or_else(|| io::Error::other("Nothing of this conversation is stored."))?)
    }

    pub fn delete(&self, id: &str) -> io::Result<()> {
        let Some(path) = self.path(id) else { return Ok(()) };
        let remove = || {
            let _lock = log::lock(&path)?;
            if path.with_extension("").exists() {
                fs::remove_dir_all(path.with_extension(""))?;
            }
            fs::remove_file(&path)
        };
        remove().map_err(|error| match error.kind() {
            ErrorKind::WouldBlock => {
                io::Error::other(format!("{id} is open in another emend. Leave it there first."))
            }
            _ => state_failure("delete", &path, &error),
        })
    }

    fn by_recency(&self) -> impl Iterator<Item = (SystemTime, PathBuf)> {
        let entries = self.folder.iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
        let logs = entries.filter(|entry| entry.path().extension().is_some_and(|ending| ending == "jsonl"));
        let mut dated: Vec<_> =
            logs.filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path()))).collect();
        dated.sort_by_key(|&(changed, _)| Reverse(changed));
        dated.into_iter()
    }
}

fn id_of(path: &Path) -> Option<String> {
    path.file_stem()?.to_str().filter(|id| is_valid_id(id)).map(str::to_owned)
}

fn describe((changed, path): (SystemTime, PathBuf)) -> Option<Listed> {
    let file = File::open(&path).ok()?;
    let mut lines = BufReader::new(file.take(MAX_FIRST_LINE_BYTES)).split(b'\n');
    let first = lines.next()?.ok()?;
    let begin: Value = serde_json::from_slice(&first).unwrap_or_default();
    Some(Listed {
        id: id_of(&path)?,
        title: one_line(begin["title"].as_str().unwrap_or("(untitled)"), 100),
        changed,
    })
}

impl Listed {
    /// Returns how long ago the conversation changed, such as `3 hours ago`.
    pub fn age(&self) -> String {
        let (count, unit) = match self.changed.elapsed().unwrap_or_default().as_secs() / 60 {
            0 => return "just now".to_owned(),
            minutes @ ..60 => (minutes, "minute"),
            minutes @ ..2_880 => (minutes / 60, "hour"),
            minutes => (minutes / 1_440, "day"),
        };
        format!("{} ago", counted(count as usize, unit))
    }

    pub fn line(&self) -> String {
        format!("{}  {} ({})", self.id, self.title, self.age())
    }
}
