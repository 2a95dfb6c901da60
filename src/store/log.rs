//! This module appends to a conversation's file, and reads back the branch that ends at its latest record.

use std::fs::{File, TryLockError};
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::record::{Record, VERSION};
use super::upgrade::upgrade;
use crate::config::{short_name, state_failure};
use crate::sys::Secrets;
use crate::sys::platform::{make_private_folder, private_file};

/// Records that a full disk cannot take wait in memory, up to this many bytes.
const MAX_BACKLOG_BYTES: usize = 64 << 20;

pub struct Log {
    pub path: PathBuf,
    /// The file is locked, so that no other process appends to it. A new log opens it at the first write.
    file: Option<File>,
    backlog: Vec<u8>,
}

#[derive(Default)]
pub struct Branch {
    /// The records from the first to the latest, along the chain of their parents.
    pub records: Vec<Record>,
    pub last_id: u64,
    /// Whether a record in the middle of the branch was unreadable.
    pub has_gap: bool,
}

impl Log {
    /// Returns the log for a new conversation without touching any file.
    pub fn new(path: PathBuf) -> Self {
        Self { path, file: None, backlog: Vec::new() }
    }

    /// Opens a stored conversation and reads its branch. Returns `None` if another process has it open.
    pub fn reopen(path: PathBuf) -> io::Result<Option<(Self, Branch)>> {
        let file = match lock(&path) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(None),
            file => file.map_err(|error| state_failure("open", &path, &error))?,
        };
        let (branch, is_cut) = Branch::parse(&path)?;
        // A line that was cut short must not swallow the next record.
        let backlog = if is_cut { vec![b'\n'] } else { Vec::new() };
        Ok(Some((Self { path, file: Some(file), backlog }, branch)))
    }

    /// Appends the records. What cannot be written now is written by a later call.
    pub fn append(&mut self, records: &[Record], secrets: &Secrets) -> io::Result<()> {
        for record in records {
            if self.backlog.len() < MAX_BACKLOG_BYTES {
                self.backlog.extend(line_of(record, secrets)?.bytes().chain([b'\n']));
            }
        }
        self.write_backlog().map_err(|error| state_failure("write", &self.path, &error))
    }

    /// Releases the file's lock, so that the conversation can be opened again or deleted.
    pub fn close(&mut self) {
        self.file = None;
    }

    fn write_backlog(&mut self) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(create(&self.path)?),
        };
        while !self.backlog.is_empty() {
            match file.write(&self.backlog)? {
                0 => return Err(ErrorKind::WriteZero.into()),
                written => {
                    self.backlog.drain(..written);
                }
            }
        }
        Ok(())
    }
}

fn create(path: &Path) -> io::Result<File> {
    make_private_folder(path.parent().unwrap_or(path))?;
    private_file().write(true).create_new(true).open(path)?;
    lock(path)
}

/// Opens the file for appending and locks it. This fails with `WouldBlock` if another process holds the lock.
pub(super) fn lock(path: &Path) -> io::Result<File> {
    let file = File::options().append(true).open(path)?;
    file.try_lock().map_err(<io::Error as From<TryLockError>>::from)?;
    Ok(file)
}

fn line_of(record: &Record, secrets: &Secrets) -> io::Result<String> {
    let line = serde_json::to_string(record)?;
    if !secrets.are_in_json(&line) {
        return Ok(line);
    }
    let mut tree = serde_json::to_value(record)?;
    secrets.scrub_json(&mut tree);
    Ok(tree.to_string())
}

impl Branch {
    pub fn read(path: &Path) -> io::Result<Self> {
        Self::parse(path).map(|(branch, _)| branch)
    }

    /// Returns the branch, and whether the file's last line lacks its newline.
    fn parse(path: &Path) -> io::Result<(Self, bool)> {
        let (mut all, is_cut) = read_records(path)?;
        all.sort_by_key(|record| record.id);
        all.reverse();
        all.dedup_by_key(|record| record.id);
        let last_id = all.first().map_or(0, |record| record.id);
        let mut wanted = Some(last_id);
        let mut has_gap = false;
        all.retain(|record| {
            // Where a parent is missing, the record before it stands in.
            let Some(parent) = wanted.filter(|&parent| record.id <= parent) else { return false };
            has_gap |= record.id < parent;
            wanted = record.parent;
            true
        });
        all.reverse();
        Ok((Self { records: all, last_id, has_gap }, is_cut))
    }
}

/// Returns the records that can be read, and whether the last line lacks its newline.
fn read_records(path: &Path) -> io::Result<(Vec<Record>, bool)> {
    let failure = |error| state_failure("read", path, &error);
    let mut lines = BufReader::new(File::open(path).map_err(failure)?);
    let mut records = Vec::new();
    let mut line = Vec::new();
    let mut is_cut = false;
    while lines.read_until(b'\n', &mut line).map_err(failure)? > 0 {
        is_cut = !line.ends_with(b"\n");
        let record = serde_json::from_slice::<Record>(&line).ok();
        let version = record.as_ref().map(|record| u64::from(record.version));
        let version = version.or_else(|| serde_json::from_slice::<Value>(&line).ok()?["version"].as_u64());
        if version.is_some_and(|version| version > VERSION.into()) {
            let name = short_name(path);
            return Err(io::Error::other(format!("{name} is from a newer emend. Upgrade to open it.")));
        }
        if let Some(record) = record {
            records.push(upgrade(record));
        }
        line.clear();
    }
    Ok((records, is_cut))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::RecordBody;

    fn note(id: u64, parent: Option<u64>) -> Record {
        Record::new(id, parent, RecordBody::Note { text: "é".into(), plan_mode: None })
    }

    fn branch(path: &Path) -> Vec<u64> {
        Branch::read(path).unwrap().records.iter().map(|record| record.id).collect()
    }

    #[test]
    fn what_a_full_disk_held_back_is_written_later() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.jsonl");
        let secrets = Secrets::default();
        let mut log = Log::new(path.clone());
        log.append(&[note(1, None)], &secrets).unwrap();
        let Ok(full) = File::options().append(true).open("/dev/full") else {
            return eprintln!("SKIPPED: there is no /dev/full");
        };
        let real = log.file.replace(full);
        assert!(log.append(&[note(2, Some(1))], &secrets).unwrap_err().to_string().contains("No space"));
        log.file = real;
        log.append(&[note(3, Some(2))], &secrets).unwrap();
        assert_eq!(branch(&path), [1, 2, 3]);
    }

    #[test]
    fn a_file_cut_at_any_byte_gives_its_whole_records() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.jsonl");
        let records = [note(1, None), note(2, Some(1)), note(3, Some(2))];
        Log::new(path.clone()).append(&records, &Secrets::default()).unwrap();
        let whole = std::fs::read(&path).unwrap();
        for kept in (0..=whole.len()).map(|length| &whole[..length]) {
            std::fs::write(&path, kept).unwrap();
            let (branch, is_cut) = Branch::parse(&path).unwrap();
            assert_eq!(branch.records.len(), kept.iter().filter(|&&byte| byte == b'}').count());
            assert_eq!(is_cut, kept.last().is_some_and(|&byte| byte != b'\n'));
        }
    }

    #[test]
    fn only_the_last_branch_counts_and_a_lost_parent_is_bridged() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.jsonl");
        let records = [note(1, None), note(2, Some(1)), note(3, Some(1)), note(5, Some(4)), note(6, Some(6))];
        Log::new(path.clone()).append(&records, &Secrets::default()).unwrap();
        assert_eq!(branch(&path), [1, 3, 5, 6]);
        assert!(Branch::read(&path).unwrap().has_gap);
    }
}
