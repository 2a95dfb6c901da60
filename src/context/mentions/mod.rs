//! This module attaches what a prompt names with `@`. All of it passes the same screen as the model's own reads.

mod lookup;
pub(crate) mod parse;

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use self::lookup::{Index, Place, TOO_LARGE};
use self::parse::{Mention, mentions_in};
use super::attachments::{Attachments, describe_lines};
use super::diagnostics::describe;
use crate::api::{Location, Prompt, Quote};
use crate::permissions::Screen;
use crate::sys::blocking;
use crate::workspace::{FileError, Query, Seen, Workspace};

pub const DIFF: &str = "diff";
pub const DIAGNOSTICS: &str = "diagnostics";
/// The mentions that name no file, each with why it may have nothing to attach. A file of the same name wins.
pub const KEYWORDS: &[(&str, &str)] = &[
    (DIFF, "needs a git repository, and a prompt for which `git diff HEAD` runs and is allowed"),
    (DIAGNOSTICS, "is empty: the editor has reported none"),
    ("quickfix", "is empty, or this is not the Neovim plugin"),
    ("terminal", "is empty, or this editor has no plugin of emend's"),
];
const MAX_MENTIONS: usize = 100;
const MAX_FILES: usize = 10;
const MAX_LISTED_FILES: usize = 200;
const USE_A_TOOL: &str = "; read it with a tool if you need it";

/// Whether the prompt has `@diff`, for which git must be run before it is rendered.
pub async fn wants_diff(text: &str, workspace: &Arc<Workspace>) -> bool {
    mentions_in(text).iter().any(|mention| mention.word == DIFF) && existing(DIFF, workspace).await.is_none()
}

pub struct Mentions<'a> {
    pub prompt: &'a Prompt,
    pub workspace: &'a Arc<Workspace>,
    pub screen: &'a Screen,
    pub seen: &'a Seen,
    pub attachments: &'a mut Attachments,
}

impl Mentions<'_> {
    pub async fn attach_all(mut self, text: &str) {
        self.attach_picture_files().await;
        let mut words = HashSet::new();
        let mut mentions = mentions_in(text);
        mentions.retain(|mention| words.insert(mention.word.clone()));
        let mut index = None;
        let mut taken: Vec<Place> = Vec::new();
        for mention in mentions.iter().take(MAX_MENTIONS) {
            let (name, place) = match self.as_path(mention).await {
                Some(found) => found,
                None if self.attach_keyword(&mention.word).await => continue,
                None if mention.looks_like_code => continue,
                None => match self.look_up(mention, &mut index).await {
                    Ok(place) => (self.workspace.name(&place.0), place),
                    Err(problem) => {
                        self.attachments.problems.push(format!("@{} {problem}", mention.word));
                        continue;
                    }
                },
            };
            if taken.contains(&place) {
                continue;
            }
            if let Err(reason) = self.attach(&name, &place, taken.len()).await {
                let name = self.workspace.name(&place.0);
                self.attachments.sections.push(format!("Mentioned path {name} {reason}."));
                self.attachments.problems.push(format!("{name} {}", reason.trim_end_matches(USE_A_TOOL)));
            }
            taken.push(place);
        }
        if let Some(first) = mentions.iter().skip(MAX_MENTIONS).find(|mention| !mention.looks_like_code) {
            let problem =
                format!("@{} and those after it are past the limit of {MAX_MENTIONS} mentions", first.word);
            // The list may be cut where it is shown.
            self.attachments.problems.insert(0, problem);
        }
    }

    async fn attach_picture_files(&mut self) {
        for (earlier, given) in self.prompt.picture_files.iter().enumerate() {
            let path =
                self.workspace.resolve(&given.to_string_lossy()).await.unwrap_or_else(|_| given.clone());
            let (screen, paths) = (self.screen.clone(), [given.clone(), path.clone()]);
            let picture = match blocking::run(move || paths.iter().find_map(|path| screen.denial(path))).await
            {
                Some(rule) => Err(format!("is denied by the rule {rule}")),
                None if earlier >= MAX_FILES => Err(format!("is past the limit of {MAX_FILES} pictures")),
                None => self.workspace.read_image(&path).await.map_err(|error| error.to_string()),
            };
            let name = self.workspace.name(given);
            match picture.and_then(|image| image.ok_or_else(|| "is no picture".to_owned())) {
                Ok(image) => self.attachments.add_image(&name, image),
                Err(reason) => self.attachments.problems.push(format!("{name} {reason}")),
            }
        }
    }

    async fn as_path(&self, mention: &Mention) -> Option<(String, Place)> {
        for (name, lines) in mention.readings() {
            if let Some(path) = existing(name, self.workspace).await {
                return Some((name.to_owned(), (path, lines)));
            }
        }
        None
    }

    /// An error completes a sentence that starts with the mention.
    async fn look_up(&self, mention: &Mention, index: &mut Option<Arc<Index>>) -> Result<Place, String> {
        let (name, lines) = mention.readings().pop().unwrap_or_default();
        let (name, workspace, screen, known) =
            (name.to_owned(), self.workspace.clone(), self.screen.clone(), index.take());
        let (made, found) = blocking::run(move || {
            let index = known.unwrap_or_else(|| Arc::new(Index::of(&workspace, &screen)));
            let mut places: Vec<Place> =
                index.files_named(&name).into_iter().map(|path| (path, lines.clone())).collect();
            let mut gap = index.gap.clone();
            if places.is_empty() {
                places = index.definitions_of(&name, &workspace, &screen);
                gap = gap.or_else(|| index.is_late().then(|| TOO_LARGE.to_owned()));
            }
            if let Some(cause) = gap {
                return (index, Err(format!("could not be looked for, so give its path: {cause}")));
            }
            let found = match &places[..] {
                [only] => Ok(only.clone()),
                [] => Err(index.nearest_to(&name).map_or("was not found".to_owned(), |near| {
                    format!("was not found (the nearest is {})", workspace.name(near))
                })),
                several => {
                    let named = several.iter().take(3).map(|(path, lines)| {
                        workspace.name(path)
                            + &lines
                                .as_ref()
                                .map(|lines| format!(":{}", describe_lines(lines)))
                                .unwrap_or_default()
                    });
                    Err(format!(
                        "fits {} places, such as {}",
                        several.len(),
                        named.collect::<Vec<_>>().join(" and ")
                    ))
                }
            };
            (index, found)
        })
        .await;
        *index = Some(made);
        found
    }

    /// Returns whether the word is a keyword.
    async fn attach_keyword(&mut self, word: &str) -> bool {
        let Some((_, lack)) = KEYWORDS.iter().find(|(keyword, _)| *keyword == word) else { return false };
        let mut quotes = self.prompt.offered.get(word).cloned().unwrap_or_default();
        let query = Query::Diagnostics { path: None, wait: Default::default() };
        if word == DIAGNOSTICS
            && let Some(findings) = self.workspace.query(&query).await
        {
            let findings = findings.with_real_paths().await;
            let serious = findings.items.iter().filter(|found| ["error", "warning"].contains(&&*found.kind));
            let quote = |found| Quote {
                text: describe(found, self.workspace),
                at: Some(Location { path: found.path.clone(), line: found.line }),
            };
            quotes = serious.map(quote).collect();
        }
        let screen = self.screen.clone();
        let count = quotes.len();
        let may_quote = move |quote: &Quote| quote.at.as_ref().is_none_or(|at| screen.may_quote(&at.path));
        let texts: Vec<String> =
            blocking::run(move || quotes.into_iter().filter(may_quote).map(|quote| quote.text).collect())
                .await;
        if texts.len() < count {
            self.attachments.problems.push(format!("the part of @{word} about files that may not be read"));
        }
        if count == 0 {
            self.attachments.problems.push(format!("@{word} {lack}"));
        } else if !texts.is_empty() {
            self.attachments.add(&format!("@{word}"), &format!("Mentioned as @{word}"), &texts.join("\n"));
        }
        true
    }

    /// `name` may be that of a symlink, which a rule can name as well as its target. An error follows the file's name.
    async fn attach(&mut self, name: &str, (path, lines): &Place, earlier: usize) -> Result<(), String> {
        let workspace = self.workspace;
        if !workspace.is_in_view(path) {
            // A prompt can come from a comment in a file, so it does not stand in for an approval.
            return Err(format!("is outside the project{USE_A_TOOL}"));
        }
        let screen = self.screen.clone();
        let paths = [workspace.roots.first().join(name), path.to_owned()];
        blocking::run(move || match paths.iter().find_map(|path| screen.denial(path)) {
            Some(rule) => Err(format!("is denied by the rule {rule}")),
            None if screen.may_quote(&paths[1]) => Ok(()),
            None => Err(format!("needs the user's approval{USE_A_TOOL}")),
        })
        .await?;
        if earlier >= MAX_FILES {
            return Err(format!("is not included, as a prompt takes {MAX_FILES} files{USE_A_TOOL}"));
        }
        if tokio::fs::metadata(path).await.is_ok_and(|found| found.is_dir()) {
            return self.attach_folder(path).await;
        }
        self.attach_file(path, lines.as_ref()).await?;
        self.seen.touch(path);
        Ok(())
    }

    async fn attach_folder(&mut self, folder: &Path) -> Result<(), String> {
        let (walk, screen) = (self.workspace.walk(Some(folder)), self.screen.clone());
        let listed = blocking::run(move || {
            walk.collect(
                50 * MAX_LISTED_FILES,
                || false,
                |entry| !entry.is_folder && screen.shows_name("glob", &entry.path),
            )
        });
        let mut entries = listed.await.map_err(|error| format!("could not be listed: {error}"))?;
        let is_cut = entries.len() > MAX_LISTED_FILES;
        entries.sort_by_key(|entry| entry.path.components().count());
        let mut names: Vec<String> =
            entries.iter().take(MAX_LISTED_FILES).map(|entry| self.workspace.name(&entry.path)).collect();
        names.sort();
        let which =
            if is_cut { format!("the first {MAX_LISTED_FILES} names") } else { "the names".to_owned() };
        let name = self.workspace.name(folder);
        self.attachments.add(
            &format!("{which} in {name}/"),
            &format!("Mentioned folder {name}, {which} of its files"),
            &names.join("\n"),
        );
        Ok(())
    }

    async fn attach_file(
        &mut self,
        path: &Path,
        lines: Option<&RangeInclusive<usize>>,
    ) -> Result<(), String> {
        let name = self.workspace.name(path);
        let failed = |error: FileError| error.to_string();
        if let Some(image) = self.workspace.read_image(path).await.map_err(failed)? {
            self.attachments.add_image(&name, image);
            return Ok(());
        }
        let (text, note) = self.workspace.read_to_show(path).await.map_err(failed)?;
        let Some(lines) = lines else {
            let shown = note.map_or_else(|| text.to_string(), |note| format!("{note}\n{text}"));
            if self.attachments.add(&name, &format!("Mentioned file {name}"), &shown) {
                self.seen.note_whole(path, &shown);
            }
            return Ok(());
        };
        let part: Vec<&str> = text.lines().take(lines.end() + 1).skip(*lines.start()).collect();
        if part.is_empty() {
            return Err(format!("has no line {}", lines.start() + 1));
        }
        let lines = describe_lines(&(*lines.start()..=lines.start() + part.len() - 1));
        self.attachments.add(
            &format!("{name}:{lines}"),
            &format!("Mentioned file {name}, at {lines}"),
            &part.join("\n"),
        );
        Ok(())
    }
}

/// Returns the real path of the file, the folder or the buffer that has this name in one of the project's folders.
async fn existing(name: &str, workspace: &Arc<Workspace>) -> Option<std::path::PathBuf> {
    let path = workspace.resolve(name).await.ok()?;
    (workspace.buffers.at(&path).is_some() || tokio::fs::try_exists(&path).await.unwrap_or(false))
        .then_some(path)
}
