//! This module reads git's configuration, and finds the programs that the repository's own part of it names.

use std::path::PathBuf;

use super::GitError;

/// The arguments whose output `Config::parse` reads. Listing the configuration runs nothing.
pub(super) const LIST_ARGUMENTS: [&str; 5] = ["config", "--list", "-z", "--show-scope", "--show-origin"];

/// The commands that `git lfs install` writes. They run the user's own `git-lfs`, and no program of the repository's.
const LFS_COMMANDS: &[&str] = &[
    "git-lfs clean -- %f",
    "git-lfs clean %f",
    "git-lfs smudge -- %f",
    "git-lfs smudge %f",
    "git-lfs smudge --skip -- %f",
    "git-lfs filter-process",
    "git-lfs filter-process --skip",
];
/// A user name in an address that is this long is taken for a token.
const SHORTEST_TOKEN: usize = 20;

pub(super) struct Config {
    pub settings: Vec<Setting>,
}

pub(super) struct Setting {
    pub key: String,
    pub value: String,
    /// The file that holds the setting. A relative path starts at the top of the work tree.
    pub file: Option<PathBuf>,
    /// Whether the setting came with the repository, and not from the user or the system.
    pub is_local: bool,
}

/// A setting of a repository's that names a program.
#[derive(Clone, Debug)]
pub struct Program {
    pub key: String,
    pub trigger: Trigger,
}

/// What makes git run a program.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trigger {
    /// Git compares the work tree with the index, or fills the work tree.
    WorkTree,
    /// Git compares the text of two versions of a file.
    Diff,
    /// Git LFS downloads a file.
    Download,
}

impl Config {
    pub fn parse(listing: &str) -> Result<Self, GitError> {
        let fields: Vec<&str> = listing.split('\0').collect();
        let mut settings = Vec::new();
        for entry in fields.chunks_exact(3) {
            let (key, value) = entry[2].split_once('\n').unwrap_or((entry[2], ""));
            settings.push(Setting {
                key: key.to_owned(),
                value: value.to_owned(),
                file: entry[1].strip_prefix("file:").map(PathBuf::from),
                is_local: !["system", "global", "command"].contains(&entry[0]),
            });
        }
        // A name that was changed in decoding could not be overridden.
        if settings.iter().any(|setting| setting.trigger().is_some() && setting.key.contains('\u{fffd}')) {
            let message = "a program's setting has a name that is not UTF-8".to_owned();
            return Err(GitError::Failed { verb: "config".to_owned(), message });
        }
        Ok(Self { settings })
    }

    pub fn programs(&self) -> Vec<Program> {
        let local_settings = self.settings.iter().filter(|setting| setting.is_local);
        local_settings
            .filter_map(|setting| Some(Program { key: setting.key.clone(), trigger: setting.trigger()? }))
            .collect()
    }
}

impl Setting {
    /// Returns the first and the last part of the key, which git lists in lower case.
    pub fn section_and_name(&self) -> (&str, &str) {
        (self.key.split('.').next().unwrap_or_default(), self.key.rsplit('.').next().unwrap_or_default())
    }

    pub fn trigger(&self) -> Option<Trigger> {
        let value = self.value.as_str();
        match self.section_and_name() {
            _ if value.is_empty() => None,
            ("filter", "clean" | "smudge" | "process") if LFS_COMMANDS.contains(&value) => None,
            ("filter" | "lfs", "clean" | "smudge" | "process") => Some(Trigger::WorkTree),
            ("hook", "event") if ["post-index-change", "reference-transaction"].contains(&value) => {
                Some(Trigger::WorkTree)
            }
            ("diff", "external" | "command" | "textconv") => Some(Trigger::Diff),
            ("lfs", "path") | ("credential", "helper") | ("core", "sshcommand" | "askpass") => {
                Some(Trigger::Download)
            }
            _ => None,
        }
    }
}

impl Program {
    /// Returns the name of the filter through which git would come to run this program.
    pub fn filter_name(&self) -> Option<&str> {
        if self.trigger == Trigger::Download || self.key.starts_with("lfs.") {
            return Some("lfs");
        }
        Some(self.key.strip_prefix("filter.")?.rsplit_once('.')?.0)
    }
}

/// Whether text from git's files or output holds a password or a token, in an address or as a header.
pub fn has_credentials(text: &str) -> bool {
    let is_secret_login = |(before, after): (&str, &str)| {
        let server = after.split(|character: char| character == '/' || character.is_whitespace()).next();
        let Some((login, _)) = server.unwrap_or_default().rsplit_once('@') else { return false };
        let is_web = before.ends_with("http") || before.ends_with("https");
        let is_name = login.len() < SHORTEST_TOKEN
            && login.chars().all(|letter| letter.is_alphabetic() || ".-".contains(letter));
        // Azure DevOps repeats the organisation's name as the login.
        let is_plain_name = is_name || after.split('/').nth(1) == Some(login);
        login.contains(':') || (is_web && !is_plain_name)
    };
    let text = text.to_lowercase();
    let mut addresses = text.match_indices("://").map(|(at, mark)| (&text[..at], &text[at + mark.len()..]));
    let is_secret_setting = |line: &str| {
        let name = line.split_once('=').unwrap_or_default().0.trim();
        let is_key = name.chars().all(char::is_alphanumeric);
        is_key && ["extraheader", "password", "pass", "token"].iter().any(|ending| name.ends_with(ending))
    };
    // A query or a credential helper can spell a secret out, unless it takes it from a variable.
    let is_spelled_out =
        |name: &&str| text.split(name).skip(1).any(|value| value.starts_with(char::is_alphanumeric));
    addresses.any(is_secret_login)
        || ["token=", "password="].iter().any(is_spelled_out)
        || text.lines().any(is_secret_setting)
}

#[cfg(test)]
mod tests {
    use super::has_credentials;

    #[test]
    fn a_password_or_a_token_counts_and_a_plain_user_name_does_not() {
        for text in [
            "https://bot:pw@a.test/r",
            "url = HTTP://ghp_12@a.test",
            "extraHeader = Authorization: x",
            "https://a.test/r?private_token=a",
            "helper = !echo password=a",
        ] {
            assert!(has_credentials(text), "{text}");
        }
        for text in [
            "https://a.test/r@v1",
            "ssh://git@a.test:22/r",
            "git@a.test:r",
            "https://j.o-e@a.test/r",
            "https://org42@a.test/org42/r",
            "helper = !echo password=$A",
        ] {
            assert!(!has_credentials(text), "{text}");
        }
    }
}
