//! Protected files are those that run by themselves later, or that decide what runs or what the gate allows.

use std::path::{Path, PathBuf};

use crate::config::state::{CHECKPOINTS, CONVERSATIONS, DRAFTS, LOGINS, PROJECTS, SCHEDULES};
use crate::config::{config_folder, config_home, home_folder, qwen_folder, state_folder, variable};

/// A file or folder of one of these names is protected wherever it is.
pub const PROTECTED_NAMES: &[&str] = &[
    // These belong to git, and to the tools that manage its hooks.
    ".git",
    ".husky",
    ".pre-commit-config.yaml",
    ".lefthook",
    ".lefthook-local",
    "lefthook.yml",
    // These hold the settings of coding agents.
    ".emend",
    ".qwen",
    ".claude",
    ".codex",
    ".cursor",
    ".gemini",
    ".mcp.json",
    ".lsp.json",
    ".qwenignore",
    ".agentignore",
    ".aiignore",
    // These hold the settings of editors.
    ".helix",
    ".vscode",
    ".zed",
    ".idea",
    ".devcontainer",
    ".nvim.lua",
    ".nvimrc",
    ".exrc",
    ".lazy.lua",
    ".dir-locals.el",
    // A shell runs these on entering the folder, or Python runs them at every start.
    ".direnv",
    ".mise",
    "mise.toml",
    "sitecustomize.py",
    "usercustomize.py",
    // Cargo's settings can name a program, and a language server runs Cargo by itself.
    ".cargo",
];
/// Some tools read settings, in one of several formats, from a file whose name starts with one of these.
const PROTECTED_STARTS: &[&str] =
    &[".lefthook", "lefthook.", "lefthook-local.", ".lintstagedrc", "lint-staged.config.", ".mise.", "mise."];
const SETTINGS_EXTENSIONS: &[&str] = &["yml", "yaml", "toml", "json", "js", "cjs", "mjs", "lintstagedrc"];

/// Folders in `~/.config` whose files run at a login, or when their program starts.
const CONFIG_FOLDERS: &[&str] = &[
    "Code",
    "autostart",
    "direnv",
    "emacs",
    "environment.d",
    "fish",
    "git",
    "helix",
    "mise",
    "nushell",
    "nvim",
    "powershell",
    "systemd",
    "tmux",
    "zed",
    "zsh",
];

/// Places in the home folder whose files run at a login, or when their program starts.
/// Dotfiles are often links, so their targets count too.
const HOME_PLACES: &[&str] = &[
    ".bash_aliases",
    ".bash_login",
    ".bash_logout",
    ".bash_profile",
    ".bashrc",
    ".bashrc.d",
    ".cargo/config.toml",
    ".cargo/env",
    ".cshrc",
    ".emacs",
    ".emacs.d",
    ".gitconfig",
    ".inputrc",
    ".kshrc",
    ".local/bin",
    ".local/share/nvim",
    ".oh-my-zsh",
    ".profile",
    ".tcshrc",
    ".tmux.conf",
    ".vim",
    ".vimrc",
    ".xinitrc",
    ".xprofile",
    ".zlogin",
    ".zlogout",
    ".zprofile",
    ".zshenv",
    ".zshrc",
    "Library/LaunchAgents",
];
/// The shells' own start-up files, which often read more files with `source`.
const STARTUP_FILES: &[&str] = &[".bash_profile", ".bashrc", ".profile", ".zprofile", ".zshenv", ".zshrc"];

pub fn has_protected_name(below_root: &Path) -> bool {
    let name = below_root.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let extension = name.rsplit('.').next().unwrap_or_default();
    let is_in = |folder: &str| below_root.parent().is_some_and(|parent| parent.ends_with(folder));
    below_root.iter().any(|part| PROTECTED_NAMES.iter().any(|name| part.eq_ignore_ascii_case(name)))
        || (SETTINGS_EXTENSIONS.contains(&extension)
            && PROTECTED_STARTS.iter().any(|start| name.starts_with(start)))
        || (extension == "pth" && is_in("site-packages"))
        || (name.starts_with("activate") && is_in("bin"))
}

/// Whether the path is one of the hidden files in the home folder, or lies below one.
/// Nearly every program keeps its settings there, and many of those can name a program to run.
pub fn is_dotfile(path: &Path, home: &Path, roots: &[PathBuf]) -> bool {
    let Some(first) = path.strip_prefix(home).ok().and_then(|below| below.iter().next()) else {
        return false;
    };
    let dotfile = home.join(first);
    // A project may itself lie in such a folder, as `~/.dotfiles` does.
    let is_in_own_project = roots.iter().any(|root| root.starts_with(&dotfile) && path.starts_with(root));
    first.as_encoded_bytes().starts_with(b".")
        && !is_in_own_project
        && roots.iter().any(|root| home.starts_with(root))
}

/// Returns the protected places that no name gives away, with no link resolved. This function blocks.
pub fn places(roots: &[PathBuf]) -> Vec<PathBuf> {
    let home = home_folder().unwrap_or_default();
    let mut places: Vec<PathBuf> = HOME_PLACES.iter().map(|name| home.join(name)).collect();

    for folder in roots.iter().chain([&home]) {
        for name in PROTECTED_NAMES.iter().chain(&[".emend/config.toml", ".qwen/settings.json"]) {
            let path = folder.join(name);
            if path.ancestors().take(2).any(Path::is_symlink) {
                places.push(path);
            }
        }
    }

    let configs = config_home().unwrap_or_default();
    places.extend(CONFIG_FOLDERS.iter().map(|name| configs.join(name)));
    places.extend(variable("NVIM_APPNAME").map(|name| configs.join(name)));
    places.extend(config_folder().into_iter().flat_map(|folder| [folder.join("config.toml"), folder]));
    places.extend(qwen_folder().map(|folder| folder.join("settings.json")));
    if let Some(state) = state_folder() {
        places.extend(
            [PROJECTS, LOGINS, CONVERSATIONS, DRAFTS, CHECKPOINTS, SCHEDULES].map(|name| state.join(name)),
        );
    }
    places
}

/// Returns the scripts that the user's shell runs as it starts. This function blocks.
pub fn startup_scripts() -> Vec<PathBuf> {
    let Some(home) = home_folder() else { return Vec::new() };
    let folders = [Some(home.clone()), variable("ZDOTDIR").map(PathBuf::from)];
    let mut scripts = crate::config::Scripts::default();
    for folder in folders.into_iter().flatten() {
        for name in STARTUP_FILES {
            scripts.add_file(&folder.join(name), &home);
        }
    }
    for name in ["BASH_ENV", "ENV"] {
        if let Some(path) = variable(name).map(PathBuf::from).filter(|path| path.is_absolute()) {
            scripts.add_file(&path, &home);
        }
    }
    scripts.into_paths()
}

/// Returns the folders on `PATH`. A file that is put there runs in place of a program of its name.
pub fn program_folders(root: &Path) -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).map(|folder| root.join(folder)).collect()
}
