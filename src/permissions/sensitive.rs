//! Files that ask by default even inside the project: secrets, and settings that can run code.

use std::path::{Path, PathBuf};

use crate::config::state::{CONVERSATIONS, LOGINS, PROJECTS, SCHEDULES};
use crate::config::{config_folder, config_home, home_folder, qwen_folder, state_folder, variable};
use crate::workspace::real_path;

/// Writing to these can run code or loosen the gate itself.
const PROTECTED_NAMES: &[&str] = &[
    ".git",
    ".emend",
    ".qwen",
    ".mcp.json",
    ".helix",
    ".vscode",
    ".zed",
    ".nvim.lua",
    ".nvimrc",
    ".exrc",
    ".lazy.lua",
];
const EDITOR_FOLDERS: &[&str] = &["nvim", "helix", "Code", "zed", "git"];

const SECRET_NAMES: &[&str] = &[
    ".env",
    ".envrc",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".git-credentials",
    ".htpasswd",
    "credentials",
    "credentials.json",
    "credentials.toml",
    "secrets.json",
    "secrets.toml",
    "secrets.yaml",
    "secrets.yml",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
];
const SECRET_ENDINGS: &[&str] =
    &[".env", ".pem", ".key", ".p12", ".pfx", ".jks", ".keystore", ".kdbx", ".tfstate", ".tfvars"];
const SECRET_FOLDERS: &[&str] = &[".ssh", ".aws", ".gnupg", ".kube", ".azure", ".password-store"];
const TEMPLATE_ENDINGS: &[&str] = &[".example", ".sample", ".template", ".dist"];
/// In the home folder, besides those above.
const CREDENTIALS: &[&str] = &[
    ".qwen",
    ".docker",
    ".config/gh",
    ".config/gcloud",
    ".config/op",
    ".cargo/credentials.toml",
    ".local/share/keyrings",
    ".terraform.d",
    ".codex",
    ".claude",
    "Library/Keychains",
];

/// Where such files really are, since dotfiles are often symlinks into a project.
#[derive(Default)]
pub struct Sensitive {
    roots: Vec<PathBuf>,
    protected: Vec<PathBuf>,
    pub credentials: Vec<PathBuf>,
}

impl Sensitive {
    /// Blocks.
    pub fn locate(roots: &[PathBuf]) -> Self {
        let home = home_folder().unwrap_or_default();
        let names =
            PROTECTED_NAMES.iter().chain(&[".emend/config.toml", ".qwen/settings.json", ".gitconfig"]);
        let in_roots =
            roots.iter().chain([&home]).flat_map(|root| names.clone().map(move |name| root.join(name)));
        let links = in_roots
            .filter(|path| path.ancestors().take(2).any(Path::is_symlink) || path.ends_with(".gitconfig"));
        let own: Vec<PathBuf> =
            config_folder().into_iter().flat_map(|folder| [folder.join("config.toml"), folder]).collect();
        let configs = config_home().unwrap_or_default();
        let app_name = variable("NVIM_APPNAME");
        let editors =
            EDITOR_FOLDERS.iter().copied().chain(app_name.as_deref()).map(|name| configs.join(name));
        let state = |name: &str| state_folder().map(|folder| folder.join(name));

        let protected = links
            .chain(own.clone())
            .chain(editors)
            .chain(qwen_folder().map(|folder| folder.join("settings.json")))
            .chain([PROJECTS, LOGINS, CONVERSATIONS, SCHEDULES].into_iter().filter_map(state));
        let in_home =
            [CREDENTIALS, SECRET_FOLDERS, SECRET_NAMES].concat().into_iter().map(|name| home.join(name));
        let linked_secrets = roots.iter().map(|root| root.join(".env")).filter(|path| path.is_symlink());
        let credentials = in_home
            .chain(qwen_folder())
            .chain(state(LOGINS))
            .chain(linked_secrets)
            .filter(|path| path.exists());
        let real = |paths: &mut dyn Iterator<Item = PathBuf>| {
            paths.filter_map(|path| real_path(&path).ok()).collect()
        };
        Self {
            roots: roots.to_vec(),
            protected: real(&mut { protected }),
            credentials: real(&mut { credentials }),
        }
    }

    pub fn is_protected(&self, path: &Path) -> bool {
        self.below_root(path)
            .iter()
            .any(|part| PROTECTED_NAMES.iter().any(|name| part.eq_ignore_ascii_case(name)))
            || self.protected.iter().any(|real| path.starts_with(real))
    }

    pub fn is_secret(&self, path: &Path) -> bool {
        // A project that lies inside such a folder, as a worktree may, is not secret for that.
        let is_credential = |place: &PathBuf| {
            path.starts_with(place)
                && !self.roots.iter().any(|root| root.starts_with(place) && path.starts_with(root))
        };
        has_secret_name(path)
            || self.below_root(path).iter().any(|part| SECRET_FOLDERS.iter().any(|folder| part == *folder))
            || self.credentials.iter().any(is_credential)
            || (path.starts_with("/proc") && path.ends_with("environ"))
    }

    /// The protected places that exist inside the project. Blocks.
    pub fn protected_in_project(&self) -> Vec<PathBuf> {
        let named = self.roots.iter().flat_map(|root| PROTECTED_NAMES.iter().map(|name| root.join(name)));
        let real = named.filter_map(|path| path.canonicalize().ok()).chain(self.protected.iter().cloned());
        real.filter(|path| path.exists() && self.roots.iter().any(|root| path.starts_with(root))).collect()
    }

    fn below_root<'a>(&self, path: &'a Path) -> &'a Path {
        self.roots.iter().find_map(|root| path.strip_prefix(root).ok()).unwrap_or(path)
    }
}

pub fn has_secret_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_named_so = SECRET_NAMES.contains(&&*name)
        || name.starts_with(".env.")
        || SECRET_ENDINGS.iter().any(|end| name.ends_with(end));
    is_named_so && !TEMPLATE_ENDINGS.iter().any(|end| name.ends_with(end)) && !path.is_dir()
}
