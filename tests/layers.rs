//! Imports point down the layers of `docs/architecture.md`.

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
    "tools",
    "hooks",
    "context",
    "mcp",
    "store",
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
        assert!(module == "lsp" || !text.contains("tower_lsp"), "{name} uses LSP types");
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
