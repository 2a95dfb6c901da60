//! The journal is stored on disk, a file for each step, so that undo outlasts a restart. Everything here blocks.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::delta::Reference;
use super::{Delta, Entry, Journal, Origin, Reversal, State, Step};
use crate::config::write_private;
use crate::edits::{Change, LineIds, Patch};

const VERSION: u32 = 2;
/// This folder, beside the steps, holds their reference texts.
const TEXTS: &str = "texts";

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct StoredEntry {
    version: u32,
    run: u64,
    #[serde(default)]
    prompt: Option<Origin>,
    #[serde(default)]
    process: Option<u64>,
    #[serde(default)]
    has_command: bool,
    #[serde(default)]
    is_undone: bool,
    #[serde(default)]
    reversal: Vec<Step<StoredPatch>>,
    #[serde(default)]
    saved: Vec<PathBuf>,
    #[serde(flatten)]
    step: Step<StoredPatch>,
}

#[derive(Deserialize, Serialize)]
#[serde(untagged)]
enum StoredPatch {
    Changes {
        text: String,
        before: Arc<[Change]>,
        after: Arc<[Change]>,
    },
    /// Version 1 stored whole texts.
    Whole {
        before: Arc<str>,
        after: String,
    },
}

/// This turns stored patches into deltas that share their reference texts.
struct Loader<'a> {
    folder: &'a Path,
    references: HashMap<String, Arc<Reference>>,
    latest: HashMap<PathBuf, Delta>,
}

fn file_of(folder: &Path, number: u64) -> PathBuf {
    folder.join(format!("{number}.json"))
}

impl Loader<'_> {
    fn entry(&mut self, number: u64) -> Option<Entry> {
        let stored: StoredEntry =
            serde_json::from_slice(&fs::read(file_of(self.folder, number)).ok()?).ok()?;
        if stored.version > VERSION {
            return None;
        }
        let StoredEntry { run, prompt, process, has_command, is_undone, reversal, saved, step, .. } = stored;
        let mut load = |step: Step<StoredPatch>| step.try_map(|path, patch| self.delta(path, patch));
        let step = load(step)?;
        let reversal = Reversal { steps: reversal.into_iter().map(load).collect::<Option<_>>()?, saved };
        Some(Entry { run, number, step, is_stored: true, prompt, process, has_command, is_undone, reversal })
    }

    fn delta(&mut self, path: &Path, patch: StoredPatch) -> Option<Delta> {
        match patch {
            StoredPatch::Whole { before, after } => {
                let delta =
                    Delta::new(&Patch::between(before, &after), LineIds::default(), self.latest.get(path));
                self.latest.insert(path.to_owned(), delta.clone());
                Some(delta)
            }
            StoredPatch::Changes { text, before, after } => {
                let reference = self.reference(text)?;
                let fits =
                    Change::all_fit(&reference.text, &before) && Change::all_fit(&reference.text, &after);
                fits.then(|| Delta { reference, before, after, result_ids: LineIds::default() })
            }
        }
    }

    fn reference(&mut self, name: String) -> Option<Arc<Reference>> {
        if !self.references.contains_key(&name) {
            let reference =
                Reference::new(fs::read_to_string(self.folder.join(TEXTS).join(&name)).ok()?.into());
            if reference.name() != name {
                return None;
            }
            self.references.insert(name.clone(), reference);
        }
        self.references.get(&name).cloned()
    }
}

impl Journal {
    /// Returns the stored journal, and how many of its steps could not be read.
    pub fn load(folder: &Path) -> (Self, usize) {
        let files = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
        let numbers: BTreeSet<u64> =
            files.filter_map(|path| path.file_stem()?.to_str()?.parse().ok()).collect();
        let mut loader = Loader { folder, references: HashMap::new(), latest: HashMap::new() };
        let mut state = State { has_files: true, ..State::default() };
        let mut unreadable = 0;
        for number in numbers {
            state.last_number = number;
            match loader.entry(number) {
                Some(entry) => state.entries.push(entry),
                None => unreadable += 1,
            }
        }
        (Self { state: state.into(), ..Self::default() }, unreadable)
    }

    pub fn has_news(&self) -> bool {
        let state = self.state.lock();
        !state.dropped.is_empty() || state.entries.iter().any(|entry| !entry.is_stored)
    }

    /// Writes what has changed. A step that holds an API key is stored as one that cannot be undone.
    pub fn store(&self, folder: &Path, holds_key: impl Fn(&str) -> bool) -> io::Result<()> {
        let _storing = self.storing.lock();
        self.state.lock().has_files = true;
        while let Some(entry) = self.next_unstored() {
            let number = entry.number;
            if let Err(error) = self.write(folder, entry, &holds_key) {
                self.state.lock().entry_mut(number);
                return Err(error);
            }
        }
        let dropped = std::mem::take(&mut self.state.lock().dropped);
        for &number in &dropped {
            // The step's file may never have been written.
            let _ = fs::remove_file(file_of(folder, number));
        }
        if !dropped.is_empty() {
            self.remove_unused_texts(folder);
        }
        Ok(())
    }

    /// Has the system write out all that has been stored, so that it outlasts a power cut.
    pub fn sync(&self) {
        let mut paths = std::mem::take(&mut self.state.lock().unsynced);
        let folders: Vec<PathBuf> = paths.iter().filter_map(|path| Some(path.parent()?.to_owned())).collect();
        paths.extend(folders);
        for path in HashSet::<PathBuf>::from_iter(paths) {
            // A file may have been packed or dropped since, and Windows opens no folder.
            let _ = File::open(path).and_then(|file| file.sync_all());
        }
    }

    fn write(&self, folder: &Path, entry: Entry, holds_key: impl Fn(&str) -> bool) -> io::Result<()> {
        let Entry { run, number, step, prompt, process, has_command, is_undone, reversal, .. } = entry;
        // Such a step is all that is left of a deleted file.
        let must_outlast_power_cut = matches!(step, Step::Deleted { .. });
        let mut references = Vec::new();
        let mut to_stored = |step: Step| {
            let withheld = Step::Withheld { path: step.path().to_owned() };
            if step.texts().iter().any(|text| holds_key(text)) {
                return withheld;
            }
            let stored = step.try_map(|_, Delta { reference, before, after, .. }| {
                let text = reference.name().to_owned();
                references.push(reference);
                Some(StoredPatch::Changes { text, before, after })
            });
            stored.unwrap_or(withheld)
        };
        let step = to_stored(step);
        let Reversal { steps, saved } = reversal;
        let reversal = steps.into_iter().map(to_stored).collect();
        let stored = StoredEntry {
            version: VERSION,
            run,
            prompt,
            process,
            has_command,
            is_undone,
            reversal,
            saved,
            step,
        };

        for reference in references {
            let path = folder.join(TEXTS).join(reference.name());
            if !path.metadata().is_ok_and(|file| file.len() == reference.text.len() as u64) {
                write_private(&path, reference.text.as_bytes(), false)?;
                self.state.lock().unsynced.push(path);
            }
        }
        write_private(&file_of(folder, number), &serde_json::to_vec(&stored)?, must_outlast_power_cut)?;
        self.state.lock().unsynced.push(file_of(folder, number));
        Ok(())
    }

    fn remove_unused_texts(&self, folder: &Path) {
        let entries = self.state.lock().entries.clone();
        let steps = entries.iter().flat_map(|entry| entry.reversal.steps.iter().chain([&entry.step]));
        let used: HashSet<&str> = steps.filter_map(Step::patch).map(|delta| delta.reference.name()).collect();
        for file in fs::read_dir(folder.join(TEXTS)).into_iter().flatten().flatten() {
            if file.file_name().to_str().is_none_or(|name| !used.contains(name)) {
                let _ = fs::remove_file(file.path());
            }
        }
    }

    /// Returns the next entry to write. It counts as stored from now, so that a change made while it is
    /// written is not missed.
    fn next_unstored(&self) -> Option<Entry> {
        let mut state = self.state.lock();
        let next = state.entries.iter_mut().find(|entry| !entry.is_stored)?;
        next.is_stored = true;
        Some(next.clone())
    }
}
