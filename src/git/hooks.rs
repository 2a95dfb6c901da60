//! This module finds the files that decide what git runs when the user next commits, pulls or looks at the status.

use std::path::{Path, PathBuf};

use super::GitError;
use super::repository::read_config;
use crate::config::{Scripts, expand_home};

/// The settings of pre-commit and Lefthook, which name commands under `entry` and `run`.
const HOOK_MANAGER_FILES: &[&str] =
    &[".pre-commit-config.yaml", "lefthook.yml", "lefthook.yaml", ".lefthook.yml", "lefthook-local.yml"];

/// Returns the hooks' folder, the configuration files, and the scripts that either of them calls.
/// `top` is the top of a work tree. This function blocks.
pub fn files_run_by_git(top: &Path) -> Result<Vec<PathBuf>, GitError> {
    let mut scripts = Scripts::default();
    let mut hooks_folder = top.join(".git/hooks");
    let mut places = Vec::new();
    for setting in read_config(top)?.settings {
        let file = setting.file.as_ref().map(|file| top.join(file));
        match setting.section_and_name() {
            ("core", "hookspath") => hooks_folder = top.join(expand_home(&setting.value)),
            // An included file that is not there yet would count as soon as it is written.
            ("include" | "includeif", "path") => {
                let folder = file.as_deref().and_then(Path::parent).unwrap_or(top);
                places.push(folder.join(expand_home(&setting.value)));
            }
            ("core", "fsmonitor" | "pager" | "editor") | ("merge", "driver") | ("hook", "command") => {
                scripts.add_command(&setting.value, top)
            }
            _ if setting.trigger().is_some() => {
                scripts.add_command(setting.value.trim_start_matches('!'), top)
            }
            _ => {}
        }
        places.extend(file);
    }

    // Husky's hooks in `.husky/_` only pass on to those in the folder above.
    let folders = [hooks_folder.clone(), top.join(".husky")];
    for hook in folders.iter().flat_map(|folder| folder.read_dir()).flatten().flatten() {
        if hook.path().extension().is_none_or(|extension| extension != "sample") {
            scripts.add_file(&hook.path(), top);
        }
    }
    for name in HOOK_MANAGER_FILES.iter().map(|name| top.join(name)).filter(|file| file.is_file()) {
        for line in std::fs::read_to_string(name).unwrap_or_default().lines() {
            let line = line.trim_start_matches([' ', '-']);
            if let Some(command) = line.strip_prefix("entry:").or_else(|| line.strip_prefix("run:")) {
                scripts.add_command(command.trim().trim_matches(['"', '\'']), top);
            }
        }
    }
    // If the hooks lie in the top folder itself, the rest of the project is no hook.
    if hooks_folder.canonicalize().is_ok_and(|folder| top.starts_with(folder)) {
        let names =
            ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit", "pre-push", "post-checkout"];
        places.extend(names.map(|name| hooks_folder.join(name)));
    } else {
        places.push(hooks_folder);
    }
    places.extend(scripts.into_paths());
    places.dedup();
    Ok(places)
}
