//! The manual's links lead somewhere, and its settings and commands exist.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use regex::Regex;

use super::schema::schema;
use crate::support::*;

fn pages() -> Vec<(PathBuf, String)> {
    let files = ["*.md", "docs/**/*.md"].into_iter();
    let files =
        files.flat_map(|pattern| glob::glob(&format!("{}/{pattern}", env!("CARGO_MANIFEST_DIR"))).unwrap());
    files.flatten().map(|file| (file.clone(), std::fs::read_to_string(file).unwrap())).collect()
}

/// Returns the first group of each match, with its page.
fn found(pattern: &str) -> Vec<(PathBuf, String)> {
    let (pattern, mut all) = (Regex::new(pattern).unwrap(), Vec::new());
    for (page, text) in pages() {
        all.extend(pattern.captures_iter(&text).map(|found| (page.clone(), found[1].to_owned())));
    }
    assert!(all.len() > 5, "{pattern}");
    all
}

fn has_heading(page: &Path, anchor: &str) -> bool {
    let is_kept = |character: &char| character.is_alphanumeric() || "-_ ".contains(*character);
    let text = std::fs::read_to_string(page).unwrap();
    text.lines().filter(|line| line.starts_with('#')).any(|heading| {
        let words: String =
            heading.trim_start_matches('#').trim().to_lowercase().chars().filter(is_kept).collect();
        words.replace(' ', "-") == anchor
    })
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = found(r"\]\(([^):\s]+)\)");
    broken.retain(|(page, link)| {
        let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
        let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
        !(target.exists() && (anchor.is_empty() || has_heading(&target, anchor)))
    });
    assert_eq!(broken, []);
}

#[test]
fn every_lsp_command_is_served_and_every_served_one_is_in_the_manual() {
    let project = Project::new(vec![]);
    let editor = Editor::start(&project, Profile::Neovim, json!({}));
    let served: BTreeSet<String> =
        serde_json::from_value(editor.capabilities["executeCommandProvider"]["commands"].clone()).unwrap();
    let mut named: BTreeSet<String> =
        found(r"[` '](emend\.[a-zA-Z]+)[` ']").into_iter().map(|found| found.1).collect();
    // VS Code's settings have names of the same form.
    let extension: Value =
        serde_json::from_str(include_str!("../../../editors/vscode/package.json")).unwrap();
    named.retain(|name| {
        served.contains(name) || extension["contributes"]["configuration"]["properties"][name].is_null()
    });
    assert_eq!(named.symmetric_difference(&served).collect::<Vec<_>>(), [] as [&String; 0]);
}

#[test]
fn every_command_line_has_a_real_command_and_real_flags() {
    let project = Project::new(vec![]);
    let mut lines = found(r"`emend ([a-z][^`]*)`");
    for (page, block) in found(r"(?s)```(?:sh|yaml)\n(.*?)```") {
        let commands = block.lines().filter_map(|line| line.split('#').next()?.split_once("emend "));
        let is_command = |before: &str| before.trim().is_empty() || before.ends_with("| ");
        lines.extend(
            commands
                .filter(|(before, _)| is_command(before))
                .map(|(_, line)| (page.clone(), line.to_owned())),
        );
    }
    for (page, line) in lines {
        let words = shlex::split(line.split(['|', '>', '&']).next().unwrap()).unwrap_or_default();
        let Some(command) = words.first().filter(|word| !word.starts_with('-')) else { continue };
        for flag in
            words.iter().map(|word| word.split('=').next().unwrap()).filter(|word| word.starts_with("--"))
        {
            // A second flag that is surely unknown keeps the command from running.
            let refusal = project.invoke(&[command, &format!("{flag}=1"), "--no-such-flag"]).stderr;
            assert!(!refusal.contains(&format!("unexpected argument '{flag}")), "{}: {line}", page.display());
        }
        assert_eq!(project.invoke(&[command, "--help"]).code, Some(0), "{}: {line}", page.display());
    }
}

#[test]
fn the_settings_in_the_docs_fit_the_schema_and_a_slip_does_not() {
    let mut compiler = boon::Compiler::new();
    let mut schemas = boon::Schemas::new();
    compiler.add_resource("urn:settings", schema()).unwrap();
    let compiled = compiler.compile("urn:settings", &mut schemas).unwrap();
    let check = |text: &str| {
        schemas.validate(&toml::from_str(text).unwrap(), compiled).map_err(|error| format!("{error:#}"))
    };
    for (page, example) in found(r"(?s)```toml\n(.*?)```") {
        assert_eq!(check(&example), Ok(()), "{}: {example}", page.display());
    }
    assert!(
        ["mdoe = 'plan'", "models.a.baseUrl = 1", "sandbox.network = 'no'"]
            .iter()
            .all(|slip| check(slip).is_err())
    );
}
