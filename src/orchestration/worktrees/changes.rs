//! What was done in a worktree, and bringing it back as edits that pass the gate.

use std::path::Path;
use std::sync::Arc;

use super::{Worktree, branch};
use crate::agent::{Caller, Errand};
use crate::blocking;
use crate::edits::Patch;
use crate::edits::lines::{BOM, same_but_for_endings};
use crate::orchestration::crew::Crew;
use crate::protocol::CallStatus;
use crate::protocol::text::{counted, shorten};
use crate::sandbox::Alteration;
use crate::tools::{self, ToolContext};
use crate::workspace::read_text;

/// More are better merged with git than reviewed one by one.
const MAX_FILES: usize = 200;
const ABSENT: &str = "000000";
const PLAIN: &str = "100644";
const RUNNABLE: &str = "100755";

#[derive(Default)]
pub struct Changes {
    /// With the paths of the originals.
    pub alterations: Vec<Alteration>,
    /// What no edit can carry, in words.
    pub leftovers: Vec<String>,
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.alterations.is_empty() && self.leftovers.is_empty()
    }

    /// A unified diff, and the lines added and removed. Blocks.
    pub fn diff(&self, name: impl Fn(&Path) -> String) -> (String, usize, usize) {
        let (mut diff, mut added, mut removed) = (String::new(), 0, 0);
        for Alteration { path, before, after } in &self.alterations {
            let side = |text: &Option<_>, prefix| {
                text.as_ref().map_or("/dev/null".to_owned(), |_| format!("{prefix}/{}", name(path)))
            };
            let patch =
                Patch::between(before.clone().unwrap_or_default(), after.as_deref().unwrap_or_default());
            diff += &format!("--- {}\n+++ {}\n{}", side(before, 'a'), side(after, 'b'), patch.diff());
            (added, removed) = (added + patch.size().0, removed + patch.size().1);
        }
        (diff, added, removed)
    }
}

impl Worktree {
    pub async fn changes(&self) -> Result<Changes, String> {
        self.git.run("add --all", &[]).await?;
        // A file that the agent wrote by name is work, even if git ignores it.
        let mirror = self.mirror.clone();
        let written = blocking::run(move || mirror.files_written()).await;
        for paths in written.chunks(100) {
            self.git
                .run("add --force --", &paths.iter().map(|path| path.as_os_str()).collect::<Vec<_>>())
                .await?;
        }
        let listing =
            self.git.run(&format!("diff-index --cached --raw -z --no-renames {}", self.base), &[]).await?;
        let (fields, mut changes) = (listing.split('\0').collect::<Vec<_>>(), Changes::default());
        if fields.len() / 2 > MAX_FILES {
            return Err(format!(
                "it has changes in over {MAX_FILES} files, which are better merged with git"
            ));
        }
        for entry in fields.chunks_exact(2) {
            let (mut modes, name) = (entry[0].trim_start_matches(':').split(' '), entry[1]);
            let (old, new) = (modes.next().unwrap_or_default(), modes.next().unwrap_or_default());
            let Some(alteration) = self.alteration(name, old, new).await else {
                changes.leftovers.push(format!("{name} is no text file"));
                continue;
            };
            if new != ABSENT && (old == RUNNABLE) != (new == RUNNABLE) {
                changes.leftovers.push(format!("{name} has new permissions"));
            }
            match (&alteration.before, &alteration.after) {
                (Some(before), Some(after)) if same_but_for_endings(before, after) => {
                    changes.leftovers.extend((old == new).then(|| format!("{name} has new line endings")))
                }
                _ => changes.alterations.push(alteration),
            }
        }
        let heads = self.git.name(&format!("rev-parse HEAD {}", branch(&self.name))).await;
        if !heads.is_ok_and(|heads| heads.lines().all(|head| head == self.start)) {
            changes.leftovers.push("it has commits of its own".to_owned());
        }
        Ok(changes)
    }

    /// `None` unless it is text on each side. `old` and `new` are git's modes.
    async fn alteration(&self, name: &str, old: &str, new: &str) -> Option<Alteration> {
        let before = match old {
            ABSENT => None,
            PLAIN | RUNNABLE => {
                let text = self
                    .git
                    .run("cat-file --filters", &[format!("{}:{name}", self.base).as_ref()])
                    .await
                    .ok();
                let text = text.filter(|text| !text.contains('\0'))?;
                Some(text.strip_prefix(BOM).unwrap_or(&text).into())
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

    /// Removes the worktree if all of its work is then in the project. Returns what the model is to know.
    pub async fn bring_back(
        self: Arc<Self>,
        changes: Changes,
        is_chosen: bool,
        crew: &Crew,
        context: &ToolContext,
    ) -> String {
        let Changes { alterations, mut leftovers } = changes;
        let (mut lines, count) = (Vec::new(), alterations.len());
        for alteration in alterations {
            let name = context.workspace.name(&alteration.path);
            let (is_in, line) = apply(alteration, is_chosen, context).await;
            lines.push(format!("{name}: {}", shorten(&line, 300)));
            leftovers.extend((!is_in).then(|| format!("{name} was not taken over")));
        }
        let removed =
            if leftovers.is_empty() { self.remove().await } else { Err(shorten(&leftovers.join(", "), 200)) };
        let ending = match removed {
            Err(reason) => self.keep(&reason, crew, context).await,
            Ok(()) => {
                crew.let_go(&self);
                match count {
                    0 => "It changed no file, and its worktree is removed.".to_owned(),
                    _ => format!(
                        "Its changes to {} are in the project, and its worktree is removed.",
                        counted(count, "file")
                    ),
                }
            }
        };
        lines.into_iter().fold(ending, |all, line| all + "\n" + &line)
    }
}

/// Whether all of it is in the project now, and what happened.
async fn apply(alteration: Alteration, is_chosen: bool, context: &ToolContext) -> (bool, String) {
    let (path, workspace) = (alteration.path.clone(), &context.workspace);
    let is_there = match &alteration.after {
        Some(after) => workspace.read(&path).await.is_ok_and(|text| same_but_for_endings(&text, after)),
        None => !workspace.is_taken(&path).await,
    };
    let caller = match Caller::of(context) {
        _ if is_there => return (true, "It was so already.".to_owned()),
        Ok(caller) if !context.cancel.is_cancelled() => caller,
        _ => return (false, "Cancelled.".to_owned()),
    };
    // A folder on the way may be a link here, and not in the worktree.
    if workspace.resolve(&path.to_string_lossy()).await.ok().as_ref() != Some(&path) {
        return (false, "It is behind a symbolic link.".to_owned());
    }
    let proposed = tools::propose_alteration(alteration, context).await;
    let errand =
        proposed.map(|(tool, arguments, invocation)| Errand { tool, arguments, invocation, is_chosen });
    let answered = caller.carry_out(&format!("Edit {}", workspace.name(&path)), errand, context).await;
    (answered.status == CallStatus::Done && !answered.is_partial, answered.output.text)
}
