//! This module tries an undo out on copies of the files, so that its conflicts are known before anything changes.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::{DirEntry, WalkBuilder};

use super::steps::{CHANGED_SINCE, EXISTS_AGAIN, IS_GONE, WITHHELD};
use super::written::{NOT_STORED, Plan, plan};
use crate::config::digest;
use crate::edits::{LineIds, Patch, TrackedText, lines};
use crate::git::TreeChange;
use crate::sys::blocking;
use crate::workspace::disk::Snapshot;
use crate::workspace::journal::{Reversible, Step};
use crate::workspace::versions::{Checkpointed, Version};
use crate::workspace::{BufferKind, FileError, Workspace};

/// What an undo would run into.
#[derive(Default)]
pub struct Forecast {
    /// Each line names a part that cannot be taken back.
    pub conflicts: Vec<String>,
    /// Whether any other part can.
    pub changes_anything: bool,
}

/// A file as the steps so far would leave it.
#[derive(Clone, Default)]
struct FileCopy {
    on_disk: Option<Version>,
    buffer: Option<TrackedText>,
    /// The text that the disk must have for the buffer not to be behind it.
    outdated: Option<String>,
    /// This completes a sentence about why the file cannot be used.
    problem: Option<String>,
    is_read_only: bool,
}

struct Trial {
    workspace: Arc<Workspace>,
    files: HashMap<PathBuf, FileCopy>,
    /// How many steps are still to come for each file. A copy is kept no longer than that.
    uses: HashMap<PathBuf, usize>,
    /// The files that the steps so far would remove.
    removed: HashSet<PathBuf>,
    reverted_lines: HashSet<String>,
    forecast: Forecast,
}

/// Returns a digest that ignores what an editor changes by loading or saving a text.
pub(super) fn digest_of(version: &Version) -> String {
    match version.text() {
        Some(text) => digest(lines::content(&lines::with_line_feeds(text)).as_bytes(), 16),
        None => digest(&version.content, 16),
    }
}

impl Workspace {
    pub async fn forecast(self: &Arc<Self>, run: &Reversible) -> Forecast {
        let steps: Vec<Step> = run.steps().cloned().collect();
        let mut trial = Trial {
            workspace: self.clone(),
            files: HashMap::new(),
            uses: HashMap::new(),
            removed: HashSet::new(),
            reverted_lines: self.review.reverted_lines(),
            forecast: Forecast::default(),
        };
        for path in steps.iter().flat_map(Step::paths) {
            *trial.uses.entry(path.to_owned()).or_default() += 1;
        }
        // A remote editor has to be asked for its unsaved text.
        for path in trial.uses.keys().filter(|path| self.remote_for(path).is_some()) {
            if let Err(error @ FileError::Editor(_)) = self.read(path).await {
                trial.files.insert(
                    path.clone(),
                    FileCopy { problem: Some(error.to_string()), ..FileCopy::default() },
                );
            }
        }
        blocking::run(move || {
            for step in &steps {
                trial.reverse(step);
            }
            trial.forecast.conflicts.dedup();
            trial.forecast
        })
        .await
    }
}

impl FileCopy {
    fn read(workspace: &Workspace, path: &Path) -> Self {
        let mut copy = Self::default();
        if path.is_absolute() {
            match Version::on_disk(path) {
                Ok(version) => copy.on_disk = version,
                Err(error) => copy.problem = Some(error.to_string()),
            }
            copy.is_read_only =
                path.symlink_metadata().is_ok_and(|file| file.is_file() && file.permissions().readonly());
        }
        if let Some(buffer) = workspace.buffers.at(path) {
            copy.problem = (buffer.kind == BufferKind::OutOfStep).then(|| FileError::OutOfStep.to_string());
            copy.outdated = workspace.buffers.outdated_text(&buffer);
            copy.buffer = Some(buffer.tracked_text());
        }
        copy
    }

    fn exists(&self) -> bool {
        self.on_disk.is_some() || self.buffer.is_some() || self.problem.is_some()
    }

    fn is_behind_disk(&self) -> bool {
        let Some((known, on_disk)) = self.outdated.as_ref().zip(self.on_disk.as_ref()) else { return false };
        !on_disk.text().is_some_and(|text| lines::same_but_for_endings(known, text))
    }

    /// An error completes a sentence about why the text cannot be changed.
    fn text(&self) -> Result<TrackedText, String> {
        if let Some(problem) = &self.problem {
            return Err(problem.clone());
        }
        let error = match (&self.buffer, &self.on_disk) {
            _ if self.is_behind_disk() => FileError::BehindDisk,
            (Some(buffer), _) => return Ok(buffer.clone()),
            (None, None) => return Err(IS_GONE.to_owned()),
            (None, Some(_)) if self.is_read_only => FileError::ReadOnly,
            (None, Some(version)) => match version.text() {
                Some(text) => return Ok(TrackedText::untracked(text.into())),
                None => FileError::NotText,
            },
        };
        Err(error.to_string())
    }

    fn set_text(&mut self, text: TrackedText) {
        if self.buffer.is_some() {
            self.buffer = Some(text);
        } else {
            let has_bom =
                self.on_disk.as_ref().is_some_and(|file| file.content.starts_with(lines::BOM.as_bytes()));
            self.on_disk = Some(Version::of_text(&lines::with_bom(has_bom, &text.text)));
        }
    }
}

impl Trial {
    fn reverse(&mut self, step: &Step) {
        if let Step::Written { root, files } = step {
            let mut store = Checkpointed::of(root);
            for file in files.iter().rev() {
                self.with_copy(&file.path, |trial, copy| trial.reverse_written(file, &mut store, copy));
            }
            return;
        }
        self.with_copy(step.path(), |trial, copy| match step {
            Step::Edited { patch, .. } => trial.revert(copy, &patch.patch(), &patch.result_ids),
            Step::Created { patch, .. } => trial.undo_creation(copy, &patch.patch(), &patch.result_ids),
            Step::Moved { .. } if !copy.exists() => Err(IS_GONE.to_owned()),
            Step::Moved { from, .. } => {
                trial.with_copy(from, |trial, destination| trial.move_into(destination, copy));
                Ok(())
            }
            Step::Deleted { on_disk, text, .. } => trial.restore(copy, on_disk.as_deref(), text.as_deref()),
            Step::Restored { digest, .. } => trial.delete_again(copy, digest),
            Step::Withheld { .. } => Err(WITHHELD.to_owned()),
            Step::Written { .. } => Ok(()),
        });
    }

    /// Lets `change` work on the file's copy. Its error follows the file's name.
    fn with_copy(
        &mut self,
        path: &Path,
        change: impl FnOnce(&mut Self, &mut FileCopy) -> Result<(), String>,
    ) {
        let mut copy = self.files.remove(path).unwrap_or_else(|| FileCopy::read(&self.workspace, path));
        if let Err(problem) = change(self, &mut copy) {
            self.forecast.conflicts.push(format!("{} {problem}", self.workspace.name(path)));
        }
        if copy.exists() {
            self.removed.remove(path);
        } else {
            self.removed.insert(path.to_owned());
        }
        if let Some(uses) = self.uses.get_mut(path).filter(|uses| **uses > 1) {
            *uses -= 1;
            self.files.insert(path.to_owned(), copy);
        }
    }

    fn move_into(&mut self, destination: &mut FileCopy, file: &mut FileCopy) -> Result<(), String> {
        if destination.exists() {
            return Err(EXISTS_AGAIN.to_owned());
        }
        *destination = std::mem::take(file);
        self.forecast.changes_anything = true;
        Ok(())
    }

    /// The editor may have kept the deleted file's buffer, which then stays as it is.
    fn restore(
        &mut self,
        copy: &mut FileCopy,
        saved: Option<&Snapshot>,
        text: Option<&str>,
    ) -> Result<(), String> {
        if copy.on_disk.is_some() || copy.problem.is_some() {
            return Err(EXISTS_AGAIN.to_owned());
        }
        let saved = saved.map(|file| Version { content: file.content().into(), is_link: false });
        let unsaved = text.filter(|&text| Some(text) != saved.as_ref().and_then(Version::text));
        copy.on_disk = unsaved.map(Version::of_text).or(saved);
        copy.buffer.take_if(|buffer| buffer.text.trim().is_empty());
        self.forecast.changes_anything = true;
        Ok(())
    }

    fn revert(&mut self, copy: &mut FileCopy, patch: &Patch, ids: &LineIds) -> Result<(), String> {
        let text = copy.text()?;
        let mut reverted = patch.reverted_with_ids(ids, &text);
        reverted.excuse(&mut self.reverted_lines);
        self.forecast.changes_anything |= !reverted.patch.is_empty();
        copy.set_text(text.after(&reverted.patch));
        match reverted.conflicts.first() {
            Some(line) => Err(format!("{CHANGED_SINCE}, at line {}", line + 1)),
            None => Ok(()),
        }
    }

    fn undo_creation(&mut self, copy: &mut FileCopy, patch: &Patch, ids: &LineIds) -> Result<(), String> {
        if !copy.exists() {
            return Ok(());
        }
        // Removing a file takes no permission to write it.
        copy.is_read_only = false;
        self.revert(copy, patch, ids)?;
        if copy.text()?.text.trim().is_empty() {
            *copy = FileCopy::default();
            self.forecast.changes_anything = true;
        }
        Ok(())
    }

    fn delete_again(&mut self, copy: &mut FileCopy, digest: &str) -> Result<(), String> {
        if copy.is_behind_disk() {
            return Err(FileError::BehindDisk.to_string());
        }
        let shown = copy.buffer.as_ref().map(|buffer| Version::of_text(&buffer.text));
        let Some(now) = shown.or(copy.on_disk.clone()) else { return Ok(()) };
        if digest_of(&now) != digest {
            return Err(CHANGED_SINCE.to_owned());
        }
        *copy = FileCopy::default();
        self.forecast.changes_anything = true;
        Ok(())
    }

    fn stays_a_folder(&self, path: &Path) -> bool {
        let is_left = |entry: DirEntry| {
            entry.file_type().is_some_and(|kind| !kind.is_dir()) && !self.removed.contains(entry.path())
        };
        path.symlink_metadata().is_ok_and(|found| found.is_dir())
            && WalkBuilder::new(path).standard_filters(false).build().flatten().any(is_left)
    }

    fn reverse_written(
        &mut self,
        file: &TreeChange,
        store: &mut Checkpointed,
        copy: &mut FileCopy,
    ) -> Result<(), String> {
        let sides = store.sides(file).ok_or(NOT_STORED)?;
        if let Some(problem) = &copy.problem {
            return Err(problem.clone());
        }
        let no_ids = LineIds::default();
        match plan(&sides, copy.on_disk.as_ref(), copy.buffer.is_some() && !copy.is_behind_disk()) {
            Plan::Nothing => return Ok(()),
            Plan::Conflict(problem) => return Err(problem.to_owned()),
            Plan::Revert(patch) if sides.before.is_none() => {
                return self.undo_creation(copy, &patch, &no_ids);
            }
            Plan::Revert(patch) => return self.revert(copy, &patch, &no_ids),
            Plan::Replace if copy.is_read_only && sides.before.is_some() => {
                return Err(FileError::ReadOnly.to_string());
            }
            Plan::Replace if sides.before.is_some() && self.stays_a_folder(&file.path) => {
                return Err("is a folder now, with files in it that undo does not cover".to_owned());
            }
            Plan::Replace => copy.on_disk = sides.before,
            Plan::Permissions => {}
        }
        self.forecast.changes_anything = true;
        Ok(())
    }
}
