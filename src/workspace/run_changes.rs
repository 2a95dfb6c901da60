//! This module sums up what a run's steps did to each file, and leaves out what the user did in between.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::journal::Step;
use super::versions::Checkpointed;
use super::{Journal, Workspace};
use crate::api::text::counted;
use crate::api::{ChangeSet, ComparedFile, Direction, describe_size};
use crate::edits::{LineIds, Patch};
use crate::sys::blocking;

/// Past this much text from checkpoints, further files are only named.
const MAX_COMPARED_BYTES: usize = 64 << 20;

pub(super) struct FileChange {
    pub path: PathBuf,
    pub moved_from: Option<PathBuf>,
    pub is_new: bool,
    pub is_gone: bool,
    /// This is `None` if the change is not one of text.
    pub patch: Option<Patch>,
}

impl Workspace {
    /// Returns the agent's own changes in the run that an undo would take back.
    pub async fn last_run_changes(self: &Arc<Self>, journal: &Journal) -> Option<ChangeSet> {
        let steps: Vec<Step> = journal.next(Direction::Undo)?.steps().rev().cloned().collect();
        let workspace = self.clone();
        Some(blocking::run(move || workspace.change_set(&sum_up(&steps))).await)
    }

    /// Returns a line such as `4 files, +20 −20, 3 unsaved`, if the open run has changed anything.
    pub async fn describe_open_run(&self, journal: &Journal) -> Option<String> {
        let steps = journal.open_steps();
        if steps.is_empty() {
            return None;
        }
        let (mut paths, added, removed) = blocking::run(move || {
            let changes = sum_up(&steps);
            let sizes = || changes.iter().filter_map(|change| change.patch.as_ref()).map(Patch::size);
            let paths: Vec<PathBuf> = changes.iter().map(|change| change.path.clone()).collect();
            (paths, sizes().map(|size| size.0).sum(), sizes().map(|size| size.1).sum())
        })
        .await;
        paths.sort();
        paths.dedup();
        if paths.is_empty() {
            return None;
        }
        let mut line = format!("{}, {}", counted(paths.len(), "file"), describe_size(added, removed));
        let unsaved = self.unsaved_edits().await.iter().filter(|buffer| paths.contains(&buffer.path)).count();
        if unsaved > 0 {
            line += &format!(", {unsaved} unsaved");
        }
        Some(line)
    }

    pub(super) fn change_set(&self, changes: &[FileChange]) -> ChangeSet {
        let mut set = ChangeSet::default();
        for change in changes {
            let name = self.name(&change.path);
            let old_name = change.moved_from.as_ref().map_or(name.clone(), |from| self.name(from));
            if change.moved_from.is_some() {
                set.diff += &format!("rename from {old_name}\nrename to {name}\n");
            }
            let old = if change.is_new { "/dev/null".to_owned() } else { format!("a/{old_name}") };
            let new = if change.is_gone { "/dev/null".to_owned() } else { format!("b/{name}") };
            match &change.patch {
                Some(patch) if patch.is_empty() && change.moved_from.is_some() => {}
                Some(patch) => {
                    set.diff += &format!("--- {old}\n+++ {new}\n{}", patch.diff());
                    set.files.push(ComparedFile {
                        path: change.path.clone(),
                        before: (!change.is_new).then(|| patch.base().clone()),
                        after: (!change.is_gone).then(|| patch.result().into()),
                    });
                }
                None => set.diff += &format!("Files {old} and {new} differ\n"),
            }
        }
        set
    }
}

impl FileChange {
    pub fn new(path: &Path, patch: Option<Patch>) -> Self {
        Self { path: path.to_owned(), moved_from: None, is_new: false, is_gone: false, patch }
    }

    /// Returns the two changes of one file as one, unless the user changed the first one's lines in between.
    fn followed_by(&self, later: &Self) -> Option<Self> {
        let patch = match (&self.patch, &later.patch) {
            (Some(first), Some(_)) if later.moved_from.is_some() => Some(first.clone()),
            (Some(first), Some(second)) if first.is_empty() => Some(second.clone()),
            (Some(first), Some(second)) => {
                Some(first.followed_by(&LineIds::default(), second, &LineIds::default())?)
            }
            _ => None,
        };
        let moved_from = self
            .moved_from
            .clone()
            .or(later.moved_from.clone())
            .filter(|from| !self.is_new && *from != later.path);
        if later.is_gone
            && let Some(from) = moved_from
        {
            return Some(Self { is_gone: true, ..Self::new(&from, patch) });
        }
        Some(Self {
            path: later.path.clone(),
            moved_from,
            is_new: self.is_new,
            is_gone: later.is_gone,
            patch,
        })
    }

    fn amounts_to_nothing(&self) -> bool {
        let is_same = self.moved_from.is_none() && self.patch.as_ref().is_some_and(Patch::is_empty);
        self.is_new == self.is_gone && (self.is_new || is_same)
    }
}

/// This function blocks.
fn sum_up(steps: &[Step]) -> Vec<FileChange> {
    let mut sum: Vec<FileChange> = Vec::new();
    let mut latest: HashMap<PathBuf, usize> = HashMap::new();
    let mut budget = MAX_COMPARED_BYTES;
    for step in steps {
        for change in changes_in(step, &mut budget) {
            let earlier = latest.remove(change.moved_from.as_ref().unwrap_or(&change.path));
            let merged = earlier.and_then(|at| Some((at, sum[at].followed_by(&change)?)));
            match merged {
                Some((at, both)) => {
                    latest.insert(both.path.clone(), at);
                    sum[at] = both;
                }
                None => {
                    latest.insert(change.path.clone(), sum.len());
                    sum.push(change);
                }
            }
        }
    }
    sum.retain(|change| !change.amounts_to_nothing());
    sum
}

fn changes_in(step: &Step, budget: &mut usize) -> Vec<FileChange> {
    let change = |patch: Option<Patch>| FileChange::new(step.path(), patch);
    match step {
        Step::Edited { patch, .. } => vec![change(Some(patch.patch()))],
        Step::Created { patch, .. } => {
            let whole = Patch::between("".into(), &patch.patch().result());
            vec![FileChange { is_new: true, ..change(Some(whole)) }]
        }
        Step::Moved { from, .. } => {
            vec![FileChange { moved_from: Some(from.clone()), ..change(Some(Patch::between("".into(), ""))) }]
        }
        Step::Deleted { text, .. } => {
            vec![FileChange { is_gone: true, ..change(text.clone().map(|text| Patch::between(text, ""))) }]
        }
        Step::Restored { .. } | Step::Withheld { .. } => vec![change(None)],
        Step::Written { root, files } => {
            let mut store = Checkpointed::of(root);
            let mut changes = Vec::new();
            for file in files.iter() {
                let sides = if *budget > 0 { store.sides(file) } else { None };
                *budget = budget.saturating_sub(sides.as_ref().map_or(0, |sides| sides.length()));
                // A change of permissions alone has no lines to show.
                let patch = sides.filter(|sides| sides.before != sides.after).and_then(|sides| sides.patch());
                let is_second_part = changes.last().is_some_and(|last: &FileChange| last.path == file.path);
                if !is_second_part {
                    changes.push(FileChange {
                        is_new: file.before.is_none(),
                        is_gone: file.after.is_none(),
                        ..FileChange::new(&file.path, patch)
                    });
                }
            }
            changes
        }
    }
}
