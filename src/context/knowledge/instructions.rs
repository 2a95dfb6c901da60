//! This module loads AGENTS.md and similar instruction files, with the files that they import.

use std::path::{Path, PathBuf};

use path_clean::PathClean;

use super::reader::{Level, Reader, has_ending, top_of};
use crate::config::{config_folder, expand_home, home_folder, qwen_folder};
use crate::providers::CodeTracker;
use crate::workspace::real_path;

const USUAL_NAMES: [&str; 3] = ["AGENTS.md", "QWEN.md", "EMEND.md"];
const PRIVATE_FILES: [&str; 2] = [".qwen/QWEN.local.md", ".emend/EMEND.md"];
/// These are read only in a folder that has none of the usual files, as they mostly say the same.
const CLAUDES_FILES: [&str; 3] = ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"];
const COPILOTS_FILE: &str = ".github/copilot-instructions.md";
const MAX_IMPORT_DEPTH: usize = 5;
/// This limits the size of one file together with all that it imports.
const MAX_TOTAL_BYTES: usize = 300_000;

#[derive(Clone)]
pub struct Instructions {
    pub path: PathBuf,
    pub is_users: bool,
    pub is_import: bool,
    pub(super) name: String,
    text: String,
}

impl Instructions {
    pub(super) fn new(reader: &Reader<'_>, path: &Path, level: Level, text: &str) -> Self {
        let name = reader.name(path);
        let text = text.trim().to_owned();
        Self { path: path.to_owned(), is_users: level == Level::User, is_import: false, name, text }
    }

    pub fn render(&self) -> String {
        format!("<instructions file={:?}>\n{}\n</instructions>", self.name, self.text)
    }
}

pub fn file_names(more: &[String]) -> Vec<String> {
    let usual = USUAL_NAMES.iter().flat_map(|name| [(*name).to_owned(), name.to_lowercase()]);
    usual.chain(more.iter().cloned()).collect()
}

/// Returns the instructions that always apply, from the home folder down to each of the project's folders.
pub fn standing(reader: &mut Reader<'_>, names: &[String]) -> Vec<Instructions> {
    let home = home_folder().and_then(|home| real_path(&home).ok());
    let own = [qwen_folder(), config_folder(), home.clone()];
    let mut found: Vec<_> =
        own.iter().flatten().flat_map(|folder| in_folder(reader, folder, names, Level::User)).collect();
    if let Some(home) = home.as_ref().filter(|_| found.is_empty()) {
        found = in_folder(reader, home, &CLAUDES_FILES, Level::User);
    }
    for root in reader.workspace.roots.all() {
        let top = home.as_deref().filter(|home| root.starts_with(home)).unwrap_or_else(|| top_of(&root));
        found.extend(in_folder(reader, top_of(&root), &[COPILOTS_FILE], Level::Project));
        for folder in folders_between(top, &root) {
            // The user's own files have been read above, where one of ours in another folder also counts.
            if Some(folder) != home.as_deref() {
                found.extend(ours_or_claudes(reader, folder, names));
            }
        }
        for folder in [top_of(&root), &root] {
            found.extend(in_folder(reader, folder, &PRIVATE_FILES, Level::Project));
        }
    }
    found
}

/// Returns the instructions in the folders between the project's folder and `file`.
pub fn above(reader: &mut Reader<'_>, file: &Path, names: &[String]) -> Vec<Instructions> {
    let Some(root) = reader.workspace.roots.all().into_iter().find(|root| file.starts_with(root)) else {
        return Vec::new();
    };
    let folders = folders_between(&root, file.parent().unwrap_or(file)).skip(1);
    folders.flat_map(|folder| ours_or_claudes(reader, folder, names)).collect()
}

fn ours_or_claudes(reader: &mut Reader<'_>, folder: &Path, names: &[String]) -> Vec<Instructions> {
    let has_ours = names
        .iter()
        .map(|name| folder.join(name))
        .any(|path| path.is_file() || reader.workspace.buffers.at(&path).is_some());
    if has_ours {
        in_folder(reader, folder, names, Level::Project)
    } else {
        in_folder(reader, folder, &CLAUDES_FILES, Level::Project)
    }
}

fn folders_between<'a>(top: &Path, bottom: &'a Path) -> impl Iterator<Item = &'a Path> + use<'a> {
    bottom.ancestors().take_while(|folder| folder.starts_with(top)).collect::<Vec<_>>().into_iter().rev()
}

fn in_folder(
    reader: &mut Reader<'_>,
    folder: &Path,
    names: &[impl AsRef<Path>],
    level: Level,
) -> Vec<Instructions> {
    let mut found = Vec::new();
    for path in names.iter().map(|name| folder.join(name)) {
        let Some(text) = reader.read(&path, level) else { continue };
        // The user's own files are often links into a folder of dotfiles.
        let real_folder = real_path(folder).ok();
        let linked_folder = real_path(&path).ok().and_then(|real| Some(real.parent()?.to_owned()));
        let import_folders = [real_folder, linked_folder].into_iter().flatten().collect();
        let mut tree = Tree { level, import_folders, bytes: 0, found: &mut found };
        tree.add(reader, &path, &text, 0);
    }
    found.retain(|instructions| !instructions.text.is_empty());
    found
}

/// One instruction file and its imports.
struct Tree<'a> {
    level: Level,
    /// Imports may come from these folders, as well as from the project.
    import_folders: Vec<PathBuf>,
    bytes: usize,
    found: &'a mut Vec<Instructions>,
}

impl Tree<'_> {
    fn add(&mut self, reader: &mut Reader<'_>, path: &Path, text: &str, depth: usize) {
        self.bytes += text.len();
        self.found
            .push(Instructions { is_import: depth > 0, ..Instructions::new(reader, path, self.level, text) });
        for name in imports(text) {
            let Some((target, real)) = locate(name, path) else {
                // A name that does not end in `.md` is more likely a package or someone's handle.
                if has_ending(Path::new(name), "md") {
                    reader.complain(path, format!("imports {name}, which does not exist"));
                }
                continue;
            };
            if reader.taken.contains(&real) {
                continue;
            }
            let is_allowed = reader.is_in_project(&real)
                || self.import_folders.iter().any(|folder| real.starts_with(folder));
            let refusal = if !is_allowed && self.level == Level::User {
                "is outside its own folder".to_owned()
            } else if !is_allowed {
                "is outside the project".to_owned()
            } else if depth == MAX_IMPORT_DEPTH {
                format!("is more than {MAX_IMPORT_DEPTH} imports deep")
            } else if self.bytes > MAX_TOTAL_BYTES {
                format!("is past the limit of {} kB", MAX_TOTAL_BYTES / 1_000)
            } else {
                if let Some(imported) = reader.read(&target, self.level) {
                    self.add(reader, &target, &imported, depth + 1);
                }
                continue;
            };
            reader.complain(path, format!("imports {name}, which {refusal} and is left out"));
        }
    }
}

/// Finds an import beside the importing file, or beside the file that it links to. Returns the import's path
/// and its real path.
fn locate(name: &str, importer: &Path) -> Option<(PathBuf, PathBuf)> {
    let beside =
        |file: PathBuf| Some(file.parent()?.join(expand_home(name)).clean()).filter(|path| path.is_file());
    let target = beside(importer.to_owned()).or_else(|| beside(real_path(importer).ok()?))?;
    let real = real_path(&target).ok()?;
    Some((target, real))
}

fn imports(text: &str) -> Vec<&str> {
    let mut code = CodeTracker::default();
    let mut read = 0;
    let mut names = Vec::new();
    for (at, _) in text.match_indices('@') {
        code.read(&text[read..at]);
        read = at;
        let name = text[at + 1..].split(char::is_whitespace).next().unwrap_or_default();
        if !code.is_in_code()
            && text[..at].chars().next_back().is_none_or(char::is_whitespace)
            && name.starts_with(|first: char| first.is_alphabetic() || "./~".contains(first))
        {
            names.push(name.trim_end_matches(['.', ',', ';', ':', '!', '?', ')']));
        }
    }
    names
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_import_starts_a_word_outside_code() {
        let text = "@a.md, me@b.md `x @c.md` @1.md\n```\n@d.md\n```\nSee @../é.md.";
        assert_eq!(super::imports(text), ["a.md", "../é.md"]);
    }
}
