//! The changes that were made in a worktree.

use std::path::Path;

use super::{Worktree, branch};
use crate::edits::Patch;
use crate::edits::lines::{same_but_for_endings, without_bom};
use crate::sandbox::Alteration;
use crate::sys::blocking;
use crate::workspace::read_text;

/// Changes to more files than this are better merged with git than reviewed one by one.
const MAX_FILES: usize = 200;
const ABSENT: &str = "000000";
const PLAIN: &str = "100644";
const RUNNABLE: &str = "100755";

#[derive(Default)]
pub struct Changes {
    /// The changed text files. Their paths are those of the originals, not of the worktree's copies.
    pub alterations: Vec<Alteration>,
    /// Descriptions of the changes that no edit can carry.
    pub leftovers: Vec<String>,
    /// The worktree's state when these changes were read. If its state differs later, it holds more than these changes.
    pub state: String,
    /// Each alteration has an entry here with its file's name, and with its mode and object for git's index.
    /// The mode and object are missing if an edit cannot reproduce them.
    pub entries: Vec<(String, Option<String>)>,
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.alterations.is_empty() && self.leftovers.is_empty()
    }

    /// Returns a unified diff, and the numbers of lines added and removed. This function blocks.
    pub fn diff(&self, name: impl Fn(&Path) -> String) -> (String, usize, usize) {
        let mut diff = String::new();
        let mut added = 0;
        let mut removed = 0;
        for Alteration { path, before, after } in &self.alterations {
            let side = |text: &Option<_>, prefix| {
                text.as_ref().map_or("/dev/null".to_owned(), |_| format!("{prefix}/{}", name(path)))
            };
            let patch =
                Patch::between(before.clone().unwrap_or_default(), after.as_deref().unwrap_or_default());
            diff += &format!("--- {}\n+++ {}\n{}", side(before, 'a'), side(after, 'b'), patch.diff());
            added += patch.size().0;
            removed += patch.size().1;
        }
        (diff, added, removed)
    }
}

impl Worktree {
    /// Returns git's ids for the worktree's files and commits, which change whenever the worktree does.
    pub async fn state(&self) -> Result<String, String> {
        self.git.run("add --all", &[]).await?;
        // A file that was written by name is work, even if git ignores it.
        let mirror = self.mirror.clone();
        self.git.add_by_name(&blocking::run(move || mirror.files_written()).await).await?;
        let heads =
            self.git.name(&format!("rev-parse HEAD {}", branch(&self.name))).await.unwrap_or_default();
        Ok(format!("{}\n{heads}", self.git.name("write-tree").await?))
    }

    pub async fn changes(&self) -> Result<Changes, String> {
        let state = self.state().await?;
        let base = self.base.lock().clone();
        let listing = self.git.run(&format!("diff-index --cached --raw -z --no-renames {base}"), &[]).await?;
        let fields = listing.split('\0').collect::<Vec<_>>();
        let mut changes = Changes::default();
        if fields.len() / 2 > MAX_FILES {
            return Err(format!(
                "it has changes in over {MAX_FILES} files, which are better merged with git"
            ));
        }
        for entry in fields.chunks_exact(2) {
            if let [old, new, _, object, _] =
                entry[0].trim_start_matches(':').split(' ').collect::<Vec<_>>()[..]
            {
                self.add_change(entry[1], [old, new, object], &mut changes).await;
            }
        }
        if !state.lines().skip(1).eq([&self.start; 2]) {
            changes.leftovers.push("it has commits of its own".to_owned());
        }
        for name in self.filled_submodules().await {
            changes.leftovers.push(format!("the submodule {name} has files"));
        }
        Ok(Changes { state, ..changes })
    }

    /// Adds one changed file to `changes`. `old` and `new` are git's file modes.
    async fn add_change(&self, name: &str, [old, new, object]: [&str; 3], changes: &mut Changes) {
        let mut leave = |reason: &str| changes.leftovers.push(format!("{name} {reason}"));
        if self.half_returned.lock().iter().any(|known| known == name) {
            return leave("has come back in part");
        }
        let Some(alteration) = self.alteration(name, old, new).await else { return leave("is no text file") };
        if new != ABSENT && (old == RUNNABLE) != (new == RUNNABLE) {
            leave("has new permissions");
        }
        let mut is_exact = true;
        if let (Some(before), Some(after)) = (&alteration.before, &alteration.after) {
            let path = alteration.path.clone();
            let is_same = same_but_for_endings(before, after);
            let original = blocking::run(move || read_text(&path)).await;
            let has_other_endings = |text: &str| {
                after.contains('\n') && text.contains('\n') && text.contains("\r\n") != after.contains("\r\n")
            };
            if (is_same && old == new)
                || (has_other_endings(before) && original.is_ok_and(|file| has_other_endings(&file.text)))
            {
                is_exact = false;
                leave("has new line endings");
            }
            if is_same {
                return;
            }
        }
        // An edit leaves the permissions as they were.
        let mode = if new == ABSENT {
            "0"
        } else if old == RUNNABLE {
            RUNNABLE
        } else {
            PLAIN
        };
        changes.entries.push((name.to_owned(), is_exact.then(|| format!("{mode},{object}"))));
        changes.alterations.push(alteration);
    }

    /// Returns the submodules that have files. Their folders start empty, and git sees nothing that is written there.
    async fn filled_submodules(&self) -> Vec<String> {
        let listing =
            self.git.run(r"config -z --file .gitmodules --get-regexp \.path$", &[]).await.unwrap_or_default();
        let top = self.mirror.top.clone();
        blocking::run(move || {
            let names = listing.split('\0').filter_map(|entry| Some(entry.split_once('\n')?.1));
            let has_files =
                |name: &&str| top.join(name).read_dir().is_ok_and(|mut files| files.next().is_some());
            names.filter(has_files).map(str::to_owned).collect()
        })
        .await
    }

    /// Returns the file's text before and after, or `None` if a side that exists is not a text file.
    async fn alteration(&self, name: &str, old: &str, new: &str) -> Option<Alteration> {
        let before = match old {
            ABSENT => None,
            PLAIN | RUNNABLE => {
                let object = format!("{}:{name}", self.base.lock());
                let text = self.git.run("cat-file --filters", &[object.as_ref()]).await.ok();
                let text = text.filter(|text| !text.contains('\0'))?;
                Some(without_bom(&text).into())
            }
            _ => return None,
        };
        let copy = self.mirror.top.join(name);
        let after = match new {
            ABSENT => None,
            PLAIN | RUNNABLE => Some(blocking::run(move || read_text(&copy)).await.ok()?.text),
            _ => return None,
        };
        Some(Alteration { path: self.source.folder.join(name), before, after })
    }
}
