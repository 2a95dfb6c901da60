//! The journal is stored on disk, a file for each step, so that undo outlasts a restart. Loading and storing block.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Journal, Numbered, Origin, State, Step};
use crate::config::write_private;

const VERSION: u32 = 1;

#[derive(Deserialize, Serialize)]
struct StoredStep {
    version: u32,
    run: u64,
    #[serde(default)]
    prompt: Option<Origin>,
    #[serde(default)]
    process: Option<u64>,
    #[serde(flatten)]
    step: Step,
}

fn file_of(folder: &Path, number: u64) -> PathBuf {
    folder.join(format!("{number}.json"))
}

impl Journal {
    /// Returns the stored journal, and how many of its steps could not be read.
    pub fn load(folder: &Path) -> (Self, usize) {
        let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let numbered: BTreeMap<u64, PathBuf> =
            files.filter_map(|path| Some((path.file_stem()?.to_str()?.parse().ok()?, path))).collect();
        let mut state = State { has_files: true, ..State::default() };
        let mut unreadable = 0;
        for (number, path) in numbered {
            state.last_number = number;
            let stored =
                fs::read(path).ok().and_then(|bytes| serde_json::from_slice::<StoredStep>(&bytes).ok());
            match stored.filter(|stored| stored.version == VERSION) {
                Some(StoredStep { run, step, prompt, process, .. }) => {
                    state.steps.push(Numbered { run, number, step, is_stored: true, prompt, process })
                }
                None => unreadable += 1,
            }
        }
        (Self { state: state.into(), ..Self::default() }, unreadable)
    }

    pub fn has_news(&self) -> bool {
        let state = self.state.lock();
        !state.dropped.is_empty() || state.steps.iter().any(|numbered| !numbered.is_stored)
    }

    /// Writes what has changed. A step that holds an API key is stored as one that cannot be undone.
    pub fn store(&self, folder: &Path, holds_key: impl Fn(&str) -> bool) -> io::Result<()> {
        let _storing = self.storing.lock();
        self.state.lock().has_files = true;
        let dropped = std::mem::take(&mut self.state.lock().dropped);
        for number in dropped {
            // The step's file may never have been written.
            let _ = fs::remove_file(file_of(folder, number));
        }
        while let Some(Numbered { run, number, step, prompt, process, .. }) = self.next_unstored() {
            let step = if step.texts().iter().any(|text| holds_key(text)) {
                Step::Withheld { path: step.path().to_owned() }
            } else {
                step
            };
            // The step is all that is left of a deleted file.
            let must_outlast_power_cut = matches!(step, Step::Deleted { .. });
            let write = || {
                let stored =
                    serde_json::to_vec(&StoredStep { version: VERSION, run, prompt, process, step })?;
                write_private(&file_of(folder, number), &stored, must_outlast_power_cut)
            };
            if let Err(error) = write() {
                let steps = &mut self.state.lock().steps;
                for known in steps.iter_mut().filter(|known| known.number == number) {
                    known.is_stored = false;
                }
                return Err(error);
            }
        }
        Ok(())
    }

    /// Returns the next step to write. It counts as stored from now, so that a change made while it is
    /// written is not missed.
    fn next_unstored(&self) -> Option<Numbered> {
        let mut state = self.state.lock();
        let next = state.steps.iter_mut().find(|numbered| !numbered.is_stored)?;
        next.is_stored = true;
        Some(next.clone())
    }
}

impl Step {
    pub(in crate::workspace) fn texts(&self) -> Vec<Arc<str>> {
        match self {
            Self::Edited { patch, .. } | Self::Created { patch, .. } => {
                vec![patch.base().clone(), patch.result().into()]
            }
            Self::Deleted { on_disk, text, .. } => {
                let saved = on_disk.iter().map(|snapshot| String::from_utf8_lossy(snapshot.content()).into());
                saved.chain(text.clone()).collect()
            }
            Self::Moved { .. } | Self::Withheld { .. } => Vec::new(),
        }
    }
}
