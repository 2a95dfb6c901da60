//! This module reads the files that a prompt names as `@path` or `@"path with spaces"`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::api::Image;
use crate::permissions::Screen;
use crate::sys::blocking;
use crate::workspace::{FileError, Workspace};

const MAX_MENTIONS: usize = 10;

pub enum Mentioned {
    Text(Arc<str>),
    Image(Image),
}

/// Returns each mentioned file's path, with its content or with the reason why that is not included.
pub async fn read(
    prompt: &str,
    workspace: &Arc<Workspace>,
    screen: &Screen,
) -> Vec<(PathBuf, Result<Mentioned, String>)> {
    let mut found: Vec<(PathBuf, Result<Mentioned, String>)> = Vec::new();
    for mention in parse(prompt).take(10 * MAX_MENTIONS) {
        let Ok(path) = workspace.resolve(mention).await else { continue };

        let text = if found.iter().any(|(known, _)| *known == path) {
            continue;
        } else if !workspace.is_in_view(&path) {
            // A prompt can come from a comment in a file, so it does not stand in for an approval.
            Err("is outside the project; read it with a tool if you need it".to_owned())
        } else if let Some(reason) = reason_to_withhold(&path, mention, workspace, screen).await {
            Err(reason)
        } else {
            match content_of(&path, workspace).await {
                // The word is probably a decorator or someone's handle.
                Err(FileError::Missing) => continue,
                Ok(_) if found.len() >= MAX_MENTIONS => {
                    Err("is not included; read it with a tool if you need it".to_owned())
                }
                text => text.map_err(|error| error.to_string()),
            }
        };
        found.push((path, text));
    }
    found
}

/// Returns why the file's content must be withheld, if it must. `name` may be that of a symlink, which a rule
/// can name as well as its target.
async fn reason_to_withhold(
    path: &Path,
    name: &str,
    workspace: &Workspace,
    screen: &Screen,
) -> Option<String> {
    let screen = screen.clone();
    let paths = [workspace.roots.first().join(name), path.to_owned()];
    blocking::run(move || match paths.iter().find_map(|path| screen.denial(path)) {
        Some(rule) => Some(format!("is denied by the rule {rule}")),
        None if screen.may_quote(&paths[1]) => None,
        None => Some("needs the user's approval; read it with a tool if you need it".to_owned()),
    })
    .await
}

async fn content_of(path: &Path, workspace: &Workspace) -> Result<Mentioned, FileError> {
    match workspace.read_image(path).await? {
        Some(image) => Ok(Mentioned::Image(image)),
        None => Ok(Mentioned::Text(match workspace.read_to_show(path).await? {
            (text, None) => text,
            (text, Some(note)) => format!("{note}\n{text}").into(),
        })),
    }
}

fn parse(prompt: &str) -> impl Iterator<Item = &str> {
    let starts_word = |at: usize| {
        prompt[..at].chars().next_back().is_none_or(|before| before.is_whitespace() || "(`".contains(before))
    };
    prompt.match_indices('@').filter(move |&(at, _)| starts_word(at)).filter_map(|(at, _)| {
        let rest = &prompt[at + 1..];
        let path = match rest.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"')?.0,
            None => rest
                .split(char::is_whitespace)
                .next()?
                .trim_end_matches(['.', ',', ';', ':', '!', '?', ')', '`']),
        };
        Some(path).filter(|path| !path.is_empty())
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_mention_starts_a_word_and_leaves_punctuation_behind() {
        let found: Vec<_> = super::parse("@a.rs, (@src/é.py) me@host @\"b c.txt\" @ `@d`?").collect();
        assert_eq!(found, ["a.rs", "src/é.py", "b c.txt", "d"]);
    }
}
