//! Imports point down the layers of `docs/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// A module may use those after it, which also rules out cycles within a layer.
const ORDER: &[&str] = &[
    "fuzzing",
    "cli",
    "lsp",
    "acp",
    "headless",
    "orchestration",
    "agent",
    "predict",
    "tools",
    "hooks",
    "context",
    "language_servers",
    "mcp",
    "store",
    "checkpoints",
    "permissions",
    "providers",
    "sandbox",
    "workspace",
    "git",
    "config",
    "sys",
    "syntax",
    "edits",
    "api",
];

/// The module, path and text of each source file below the crate's root.
fn sources() -> Vec<(String, String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = ignore::Walk::new(&root)
        .flatten()
        .filter(|entry| entry.path().extension().is_some_and(|extension| extension == "rs"));
    let source = |path: &Path| {
        let name = path.strip_prefix(&root).unwrap().display().to_string();
        (name.split(['/', '.']).next().unwrap().to_owned(), name, std::fs::read_to_string(path).unwrap())
    };
    files
        .map(|entry| source(entry.path()))
        .filter(|(module, ..)| module != "lib" && module != "main")
        .collect()
}

fn modules_used(text: &str) -> impl Iterator<Item = &str> {
    let paths = text.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => list.split('}').next().unwrap().split(',').collect(),
        None => vec![rest],
    });
    paths.map(|path| {
        path.trim().split(|character: char| !character.is_alphanumeric() && character != '_').next().unwrap()
    })
}

#[test]
fn no_module_uses_one_above_it() {
    let rank = |module: &str| {
        ORDER.iter().position(|known| *known == module).unwrap_or_else(|| panic!("`{module}` has no layer"))
    };
    for (module, name, text) in sources() {
        for used in modules_used(&text) {
            assert!(rank(used) >= rank(&module), "{name} uses `{used}`");
        }
    }
}

#[test]
fn protocols_and_platforms_stay_in_their_modules_and_the_pure_ones_do_no_io() {
    for (module, name, text) in sources() {
        assert!(
            ["lsp", "language_servers"].contains(&&*module) || !text.contains("tower_lsp"),
            "{name} uses LSP types"
        );
        assert!(module == "acp" || !text.contains("agent_client_protocol"), "{name} uses ACP types");
        let is_specific =
            ["::unix", "::windows::", "xattr::", "rustix::"].iter().any(|path| text.contains(path));
        assert!(name.starts_with("sys/platform") || !is_specific, "{name} is for one platform");
        let does_io = ["std::fs", "std::io", "std::env", "std::process", "tokio"]
            .iter()
            .any(|path| text.contains(path));
        assert!(!(does_io && ["edits", "syntax", "api"].contains(&module.as_str())), "{name} does I/O");
    }
}

/// Returns each path that a `use` names, such as `a::b` and `a::c::d` for `a::{b, c::d}`.
fn paths_in(tree: &str) -> Vec<String> {
    let Some((start, list)) = tree.split_once('{') else { return vec![tree.trim().to_owned()] };
    let mut depth = 0;
    let items = list.trim_end().strip_suffix('}').unwrap().split(|character| {
        depth += i32::from(character == '{') - i32::from(character == '}');
        character == ',' && depth == 0
    });
    items
        .flat_map(paths_in)
        .filter(|path| !path.is_empty())
        .map(|path| format!("{}{path}", start.trim()))
        .collect()
}

/// Each file under its module's path, such as `agent::run`.
struct Modules(BTreeMap<String, String>);

impl Modules {
    /// Returns the paths, from the crate's root, of the file's top-level statements that start with `keyword`.
    fn named_by(&self, module: &str, keyword: &str) -> Vec<String> {
        let statements = self.0[module].split(keyword).skip(1).map(|rest| rest.split(';').next().unwrap());
        let parent = module.rsplit_once("::").map_or("", |(parent, _)| parent);
        let from_root = |path: String| match path.split_once("::")? {
            ("crate", rest) => Some(rest.to_owned()),
            ("super", rest) => Some(format!("{parent}::{rest}")),
            ("self", rest) => Some(format!("{module}::{rest}")),
            _ => Some(format!("{module}::{path}")),
        };
        statements.flat_map(paths_in).filter_map(from_root).collect()
    }

    /// Returns the module that defines the item, which is not one that only re-exports it.
    fn defining(&self, path: &str) -> Option<String> {
        let path = path.trim_end_matches("::self");
        if self.0.contains_key(path) {
            return Some(path.to_owned());
        }
        let (module, item) = path.rsplit_once("::").filter(|(module, _)| self.0.contains_key(*module))?;
        let is_it = |exported: &String| exported.rsplit([':', ' ']).next() == Some(item);
        match self.named_by(module, "\npub use ").into_iter().find(is_it) {
            Some(exported) => self.defining(exported.split(' ').next().unwrap()),
            None => Some(module.to_owned()),
        }
    }
}

#[test]
fn the_files_of_the_upper_layers_import_each_other_in_no_circle() {
    let module_of = |name: &str| name.trim_end_matches(".rs").trim_end_matches("/mod").replace('/', "::");
    let modules = Modules(sources().into_iter().map(|(_, name, text)| (module_of(&name), text)).collect());
    let mut imports: BTreeMap<&String, Vec<String>> = BTreeMap::new();
    for module in modules
        .0
        .keys()
        .filter(|name| ["agent", "lsp", "orchestration"].iter().any(|top| name.starts_with(top)))
    {
        let used = modules.named_by(module, "\nuse ");
        imports.insert(
            module,
            used.iter().filter_map(|path| modules.defining(path)).filter(|other| other != module).collect(),
        );
    }
    assert!(imports[&"agent::run".to_owned()].contains(&"agent::conversation".to_owned()));

    // A file is in no circle if it imports none of the others that are left, or none of them imports it.
    loop {
        let left = imports.clone();
        imports.retain(|module, used| {
            used.iter().any(|other| left.contains_key(other))
                && left.values().any(|used| used.contains(module))
        });
        if imports.len() == left.len() {
            break;
        }
    }
    let circles: Vec<_> = imports
        .iter()
        .map(|(module, used)| {
            (module, used.iter().filter(|other| imports.contains_key(other)).collect::<BTreeSet<_>>())
        })
        .collect();
    assert!(circles.is_empty(), "{circles:?}");
}
