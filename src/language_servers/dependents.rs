//! Most servers check only the files that are open, and an edit breaks the files that import the edited one. This
//! module finds those by their import lines.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use regex::bytes::Regex;

use crate::syntax::Language;
use crate::sys::blocking;
use crate::workspace::{Walk, WalkEntry, Workspace};

const SEARCH_TIME: Duration = Duration::from_secs(2);
const MAX_SEARCHED_BYTES: u64 = 4 << 20;
/// A file with one of these names is also known by its folder's.
const FOLDER_MODULES: &[&str] = &["__init__", "index", "mod", "init"];

pub struct Dependents {
    /// The nearest come first.
    pub files: Vec<PathBuf>,
    /// Whether an error that the edit causes in an importer is sure to be seen once those are open.
    pub is_complete: bool,
}

/// Returns up to `limit` files under `root` that import `path`, directly or through files that export it again.
pub async fn find(workspace: &Workspace, root: &Path, path: &Path, limit: usize) -> Dependents {
    let (walk, path) = (workspace.walk(Some(root)), path.to_owned());
    blocking::run(move || {
        let deadline = Instant::now() + SEARCH_TIME;
        let mut found = BTreeSet::from([path.clone()]);
        let mut modules = vec![path.clone()];
        let mut is_complete = true;
        while is_complete && !modules.is_empty() {
            let (importers, is_whole) = importers_of(&modules, &walk, deadline);
            modules.clear();
            for Importer { path, exports_again } in importers {
                if found.insert(path.clone()) && exports_again {
                    modules.push(path);
                }
            }
            is_complete = is_whole && found.len() <= limit + 1;
        }
        found.remove(&path);
        let mut files = Vec::from_iter(found);
        let shared_folders =
            |other: &Path| other.iter().zip(&path).take_while(|(one, own)| one == own).count();
        files.sort_by_key(|other| std::cmp::Reverse(shared_folders(other)));
        files.truncate(limit);
        // The servers for these check files that are not open too.
        is_complete |= matches!(Language::of(&path), Some(Language::Rust | Language::Go));
        Dependents { files, is_complete }
    })
    .await
}

struct Importer {
    path: PathBuf,
    exports_again: bool,
}

/// Also returns whether every file was searched. This function blocks.
fn importers_of(modules: &[PathBuf], walk: &Walk, deadline: Instant) -> (Vec<Importer>, bool) {
    let Some(import) = import_line(modules) else { return (Vec::new(), false) };
    let (importers, is_whole) = (Mutex::new(Vec::new()), AtomicBool::new(true));
    let visit = |WalkEntry { path, buffer, is_folder, is_symlink, .. }| {
        if is_folder || is_symlink || !can_import(&path, &modules[0]) {
            return true;
        }
        let text = match buffer {
            Some(buffer) => Some(buffer.rope.to_string().into_bytes()),
            None if path.metadata().is_ok_and(|file| file.len() > MAX_SEARCHED_BYTES) => None,
            None => std::fs::read(&path).ok(),
        };
        let lines: Vec<&[u8]> =
            import.find_iter(text.as_deref().unwrap_or_default()).map(|line| line.as_bytes()).collect();
        if !lines.is_empty() {
            let is_export = |line: &&[u8]| line.starts_with(b"export") || line.contains(&b'*');
            let exports_again = is_folder_module(&path) || lines.iter().any(is_export);
            importers.lock().push(Importer { path, exports_again });
        }
        is_whole.fetch_and(text.is_some() && Instant::now() < deadline, Ordering::Relaxed);
        Instant::now() < deadline
    };
    let was_walked = walk.run(|| visit).is_ok();
    (importers.into_inner(), was_walked && is_whole.into_inner())
}

/// Matches a line that imports one of the modules, or that has only its name, as in a list of imports.
fn import_line(modules: &[PathBuf]) -> Option<Regex> {
    let mut names = Vec::new();
    let mut by_dots = "";
    for module in modules {
        names.extend(module.file_stem());
        if is_folder_module(module) {
            names.extend(module.parent().and_then(Path::file_name));
            by_dots = r#"|\bfrom ['"]?[./]+['" ]"#;
        }
    }
    let names: Vec<String> = names.iter().map(|name| regex::escape(&name.to_string_lossy())).collect();
    let name = format!(r"\b{{start-half}}(?:{})\b{{end-half}}", names.join("|"));
    let keyword = r"\b(?:import|from|require|include|use)\b";
    Regex::new(&format!(r"(?m)^.*(?:{keyword}.*{name}{by_dots}).*$|^\s*{name},?\s*$")).ok()
}

fn is_folder_module(path: &Path) -> bool {
    path.file_stem().is_some_and(|stem| FOLDER_MODULES.iter().any(|name| stem == *name))
}

fn can_import(file: &Path, module: &Path) -> bool {
    use Language::{C, Cpp, JavaScript, Tsx, TypeScript};
    match (Language::of(file), Language::of(module)) {
        (Some(JavaScript | TypeScript | Tsx), Some(JavaScript | TypeScript | Tsx)) => true,
        (Some(C | Cpp), Some(C | Cpp)) => true,
        (Some(one), Some(other)) => one == other,
        _ => file.extension() == module.extension(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_import_is_told_from_another_use_of_the_name() {
        let import = import_line(&["/p/pkg/index.ts".into(), "/p/core.py".into()]).unwrap();
        let imports = [
            "import { a } from './index'\r\n",
            "} from \"..\";",
            "from . import a",
            "from pkg import a",
            "    core,\r\n",
            "local a = require('b.core')",
        ];
        assert_eq!(imports.map(|line| import.is_match(line.as_bytes())), [true; 6]);
        let others = ["for (let index = 0;;)", "import score", "core(1)", "from .other import a"];
        assert_eq!(others.map(|line| import.is_match(line.as_bytes())), [false; 4]);
    }
}
