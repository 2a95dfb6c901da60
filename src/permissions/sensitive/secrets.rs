//! This module tells which files may hold secrets, going by their names, and for a few kinds by what they hold.

use std::ffi::OsStr;
use std::io::Read;
use std::path::Path;

use crate::git::has_credentials;

pub const SECRET_NAMES: &[&str] = &[
    ".authinfo",
    ".boto",
    ".dev.vars",
    ".dockercfg",
    ".env",
    ".envrc",
    ".flaskenv",
    ".git-credentials",
    ".htpasswd",
    ".my.cnf",
    ".netrc",
    ".npmrc",
    ".pgpass",
    ".pypirc",
    ".s3cfg",
    ".secrets",
    ".vault-token",
    "_netrc",
    "credentials",
    "env.local",
    "kubeconfig",
];
/// These files hold what was typed at a prompt, passwords included.
/// So does any hidden file whose name ends in `history`.
pub const HISTORY_NAMES: &[&str] =
    &[".bash_history", ".zsh_history", ".histfile", ".viminfo", "fish_history", "consolehost_history.txt"];
pub const SECRET_FOLDERS: &[&str] = &[".ssh", ".aws", ".gnupg", ".kube", ".azure", ".password-store"];

/// These extensions count wherever they stand after the first dot, as in `prod.tfvars.json`.
const SECRET_EXTENSIONS: &[&str] = &["tfstate", "tfvars", "env", "kdbx", "keystore", "p12", "pfx", "jks"];
/// These endings are common words too, so they count only at the end of a name.
const SECRET_ENDINGS: &[&str] = &[".env", ".pem", ".key", ".ppk", ".p8"];
const SSH_KEY_STARTS: &[&str] = &["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"];
/// A data file whose name starts with one of these words holds what it says.
const SECRET_STEMS: &[&str] = &["secret", "secrets", "credentials", "client_secret", "kubeconfig"];
/// A JSON file with such a name holds a key, while in the YAML of Kubernetes it holds only a role.
const SECRET_JSON_STEMS: &[&str] = &["service-account", "service_account", "serviceaccount"];
/// Type declarations and a scanner's list of hashes hold no secret, whatever comes before.
const HARMLESS_ENDINGS: &[&str] = &[".d.ts", ".baseline"];
/// A file is searched for a private key if its name has one of these, or has no extension.
const KEY_HINTS: &[&str] = &["key", "rsa", "dsa", "ed25519", "priv", "admin"];
const MAX_KEY_BYTES: u64 = 32 << 10;
const DATA_EXTENSIONS: &[&str] = &["json", "toml", "yaml", "yml", "ini", "csv"];
const SOURCE_EXTENSIONS: &[&str] =
    &["c", "cc", "cpp", "go", "h", "java", "js", "md", "py", "rb", "rs", "sh", "ts", "tsx", "html"];
const TEMPLATE_WORDS: &[&str] = &["example", "sample", "template", "dist", "tmpl", "tpl"];
/// The words that people and editors put after the name of a copy.
const COPY_WORDS: &[&str] = &[
    "backup", "bak", "bk", "bkp", "copy", "local", "new", "old", "orig", "prev", "rej", "save", "swo", "swp",
    "tmp", "txt", "un",
];

/// Settings files of a project's that can carry keys, as headers or as variables.
const AGENT_SETTINGS: &[&str] =
    &[".mcp.json", ".emend/config.toml", ".qwen/settings.json", ".docker/config.json"];
const MAX_INSPECTED_BYTES: u64 = 4 << 20;

/// Whether the file has the name of a secrets file, or of a copy of one. This function blocks.
pub fn has_secret_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let mut name = name.as_str();
    loop {
        if last_word(name).is_some_and(|(_, word)| TEMPLATE_WORDS.contains(&word)) {
            return false;
        }
        if is_secret_name(name) {
            // A template's backup is as harmless as the template.
            return !is_copy_of_template(name) && !path.is_dir();
        }
        match original_of_copy(name) {
            Some(original) => name = original,
            None => return false,
        }
    }
}

/// Whether the file `name` below `root` is likely to hold a secret, by its name or its content. This function blocks.
pub fn may_hold_secrets(root: &Path, name: &Path) -> bool {
    let path = root.join(name);
    has_secret_name(&path)
        || name.iter().any(is_secret_folder)
        || holds_private_key(&path)
        || holds_credentials(&path)
}

fn is_secret_name(name: &str) -> bool {
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_variant_of =
        |stem: &str| name.strip_prefix(stem).is_some_and(|rest| !rest.starts_with(char::is_alphabetic));
    let is_source = SOURCE_EXTENSIONS.contains(&extension);
    if HARMLESS_ENDINGS.iter().any(|ending| name.ends_with(ending)) {
        return false;
    }
    SECRET_NAMES.iter().any(|known| name == *known || (known.starts_with('.') && is_variant_of(known)))
        || HISTORY_NAMES.contains(&name)
        || (name.starts_with('.') && name.ends_with("history"))
        || SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending))
        || (!is_source && name.split('.').skip(1).any(|part| SECRET_EXTENSIONS.contains(&part)))
        || (!is_source && extension != "pub" && SSH_KEY_STARTS.iter().any(|start| name.starts_with(start)))
        || (DATA_EXTENSIONS.contains(&extension) && SECRET_STEMS.iter().any(|stem| is_variant_of(stem)))
        || (extension == "json" && SECRET_JSON_STEMS.iter().any(|stem| name.starts_with(stem)))
}

/// Whether a folder of this name holds secrets, or is a copy of one that does.
pub fn is_secret_folder(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    name.starts_with('.')
        && name_and_originals(&name).any(|name| SECRET_FOLDERS.contains(&name) || name == ".env.d")
}

fn name_and_originals(name: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(name), |name| original_of_copy(name))
}

fn is_copy_of_template(name: &str) -> bool {
    let mut originals = name_and_originals(name).skip(1);
    originals.any(|original| last_word(original).is_some_and(|(_, word)| TEMPLATE_WORDS.contains(&word)))
}

/// Takes one mark of a copy off the name: `~`, `#…#`, `.bak`, ` (2)`, a date, or the dot of a swap file.
fn original_of_copy(name: &str) -> Option<&str> {
    let without_marks = name.trim_matches(['~', '#']).trim_end_matches([')', ' ']);
    if without_marks != name {
        return Some(without_marks);
    }
    let (rest, word) = last_word(name)?;
    if word.starts_with("sw") && COPY_WORDS.contains(&word) {
        // Vim hides its swap file with a dot, unless the name has one already.
        return Some(rest.strip_prefix('.').filter(|visible| is_secret_name(visible)).unwrap_or(rest));
    }
    (COPY_WORDS.contains(&word) || word.chars().all(|character| character.is_ascii_digit())).then_some(rest)
}

/// Splits the name at its last separator.
fn last_word(name: &str) -> Option<(&str, &str)> {
    name.rsplit_once(['.', '-', '_', ' ', '(']).filter(|(rest, _)| !rest.is_empty())
}

/// Whether the path is a settings file, of git's or of an agent's, that holds a key. This function blocks.
pub fn holds_credentials(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let has_part = |wanted: &str| path.iter().any(|part| part == wanted);
    let may_hold_address = name.starts_with("config") || name == "FETCH_HEAD" || has_part("logs");
    let is_git_file = [".gitconfig", ".gitmodules", ".lfsconfig"].contains(&&*name)
        || path.ends_with("git/config")
        || (may_hold_address && has_part(".git"));
    if is_git_file {
        return has_credentials(&start_of(path));
    }
    let is_settings =
        |name: &str| AGENT_SETTINGS.iter().any(|settings| path.with_file_name(name).ends_with(settings));
    if !name_and_originals(&name).any(is_settings) {
        return false;
    }
    // A rule about the file `.env` sets no variable.
    let text = start_of(path).to_lowercase().replace("(.env", "").replace("/.env", "");
    let mut words = text.split(|character: char| !character.is_alphanumeric());
    words.any(|word| ["headers", "customheaders", "apikey", "env", "auths"].contains(&word))
        || has_credentials(&text)
}

/// Whether the file holds a private key under a name that does not say so. This function blocks.
pub fn holds_private_key(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let may_be_key = match name.rsplit_once('.') {
        Some((_, extension)) => {
            !SOURCE_EXTENSIONS.contains(&extension) && KEY_HINTS.iter().any(|hint| name.contains(hint))
        }
        None => true,
    };
    may_be_key
        && path.metadata().is_ok_and(|file| file.len() <= MAX_KEY_BYTES)
        && start_of(path).contains("PRIVATE KEY-----")
}

/// Whether the file is a certificate with no private key, or npm's settings with no login. Builds need such
/// files, and they are no secret. This function blocks.
pub fn is_plainly_public(path: &Path) -> bool {
    if path.ends_with(".npmrc") {
        let text = start_of(path).to_lowercase();
        return !["auth", "password", "key"].iter().any(|word| text.contains(word))
            && !has_credentials(&text);
    }
    if path.extension().is_none_or(|extension| extension != "pem") {
        return false;
    }
    let text = start_of(path);
    text.contains("BEGIN CERTIFICATE") && !text.contains("PRIVATE KEY")
}

/// Returns the start of a file's text.
/// It is empty unless the file is a regular one, since opening a named pipe would wait for ever.
fn start_of(path: &Path) -> String {
    let mut bytes = Vec::new();
    if path.is_file()
        && let Ok(file) = std::fs::File::open(path)
    {
        // What cannot be read here cannot be read for the model either.
        let _ = file.take(MAX_INSPECTED_BYTES).read_to_end(&mut bytes);
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn misjudged(names: &str, is_secret: bool) -> Vec<&str> {
        names.split(',').map(str::trim).filter(|name| has_secret_name(Path::new(name)) != is_secret).collect()
    }

    #[test]
    fn copies_and_relatives_of_secrets_files_are_secret() {
        let names = ".env, .ENV, .env~, #.env#, .env-prod, .env_local, .env2, .env.swp, .env copy, .env (1), \
            prod.env.bak, .envrc.local, .npmrc.old, terraform.tfstate.backup, a.tfstate.1700.backup, \
            prod.tfvars.json, id_ed25519_deploy, id_rsa.old, .id_rsa.swp, server.key.orig, key.pem~, \
            .bash_history, .psql_history, .zsh_history.1, fish_history, secrets.prod.yaml, \
            credentials.json.bak, credentials-2026-01-02, client_secret_12.json, secret.yaml, \
            prod.env.json, env.local, kubeconfig.yaml, serviceAccountKey.json";
        assert_eq!(misjudged(names, true), [""; 0]);
    }

    #[test]
    fn templates_and_source_files_are_not() {
        let names = ".env.example, .env-sample, .env.local.template, .env.example~, .env.example.bak, \
            id_generator.py, id_rsa.pub, id_rsa_test.go, .environment, env.py, history.py, HISTORY, \
            secrets.py, credentials.rs, keys.txt, a.key.ts, parse.tfstate.go, terraform.tfvars.example, \
            .env.d.ts, .secrets.baseline, service-account.yaml, secretary.json";
        assert_eq!(misjudged(names, false), [""; 0]);
    }
}
