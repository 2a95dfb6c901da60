//! Front matter is the YAML between `---` lines at the top of a skill, a rule, a command or an agent. People write it
//! as prose, so each key is read by itself, and a value that is not valid YAML is taken as it stands.

use std::collections::HashMap;

use serde::de::DeserializeOwned;

#[derive(Default)]
pub struct FrontMatter {
    pub name: Option<String>,
    pub description: Option<String>,
    pub when_to_use: Option<String>,
    pub argument_hint: Option<String>,
    pub paths: Vec<String>,
    pub always_applies: Option<bool>,
    pub user_invocable: Option<bool>,
    pub disable_model_invocation: bool,
    pub has_hooks: bool,
}

/// One key of the front matter, with all that follows its colon.
pub struct FrontMatterEntry {
    pub key: String,
    value: String,
}

/// Returns the entries of the front matter, and the text below them. An error completes a sentence that
/// starts with "it".
pub fn entries(text: &str) -> Result<(Vec<FrontMatterEntry>, &str), String> {
    let is_fence = |line: &str| line.trim_end() == "---";
    let mut lines = text.trim_start().split_inclusive('\n');
    let Some(opening) = lines.next().filter(|line| is_fence(line)) else {
        return Ok((Vec::new(), text.trim()));
    };
    let head: Vec<&str> = lines.take_while(|line| !is_fence(line)).collect();
    let rest = &text.trim_start()[opening.len() + head.concat().len()..];
    let body = rest.strip_prefix("---").ok_or("has no `---` line to close its front matter")?.trim();
    let entry = |lines: &[&str]| {
        let text = lines.concat();
        text.split_once(':')
            .map(|(key, value)| FrontMatterEntry { key: key.trim().to_owned(), value: value.to_owned() })
    };
    let entries = head.chunk_by(|_, next| !next.starts_with(char::is_alphabetic)).filter_map(entry);
    Ok((entries.filter(|entry| !entry.key.starts_with('#')).collect(), body))
}

/// Splits a skill, a rule or a command into its front matter and its body.
pub fn split(text: &str) -> Result<(FrontMatter, &str), String> {
    let (entries, body) = entries(text)?;
    let mut front = FrontMatter::default();
    for entry in entries {
        match &*entry.key.to_lowercase() {
            "name" => front.name = Some(entry.word()),
            "description" => front.description = Some(entry.prose()),
            "when_to_use" => front.when_to_use = Some(entry.prose()),
            "argument-hint" => front.argument_hint = Some(entry.prose()),
            "paths" | "globs" => front.paths = entry.list(),
            "alwaysapply" => front.always_applies = Some(entry.flag()?),
            "user-invocable" => front.user_invocable = Some(entry.flag()?),
            "disable-model-invocation" => front.disable_model_invocation = entry.flag()?,
            "hooks" => front.has_hooks = !entry.prose().is_empty(),
            _ => {}
        }
    }
    Ok((front, body))
}

impl FrontMatterEntry {
    /// Makes an entry from a JSON value, which works because JSON is valid YAML.
    pub fn of(key: &str, value: &serde_json::Value) -> Self {
        Self { key: key.to_owned(), value: value.to_string() }
    }

    pub fn parsed<T: DeserializeOwned>(&self) -> Option<T> {
        yaml(&self.value)
    }

    pub fn word(&self) -> String {
        self.parsed().unwrap_or_else(|| self.prose())
    }

    pub fn prose(&self) -> String {
        prose(&self.value)
    }

    pub fn list(&self) -> Vec<String> {
        self.parsed().unwrap_or_else(|| patterns(&self.value))
    }

    pub fn flag(&self) -> Result<bool, String> {
        self.parsed().ok_or_else(|| format!("has a `{}` that is neither true nor false", self.key))
    }
}

/// Parses `value`, which is all that follows a key's colon, as YAML.
fn yaml<T: DeserializeOwned>(value: &str) -> Option<T> {
    serde_saphyr::from_str::<HashMap<String, T>>(&format!("key: {value}")).ok()?.remove("key")
}

/// Reads a value as text. YAML would cut plain text at a `#`, so only quoted text and blocks are parsed as YAML.
fn prose(value: &str) -> String {
    if value.trim_start().starts_with(['"', '\'', '|', '>'])
        && let Some(text) = yaml::<String>(value)
    {
        return text.trim().to_owned();
    }
    let lines = value.lines().enumerate().filter(|&(at, line)| at == 0 || !line.starts_with('#'));
    lines.flat_map(|(_, line)| line.split_whitespace()).collect::<Vec<_>>().join(" ")
}

/// Reads a list in any of YAML's layouts. Its items may start with `*`, which YAML would take for an alias.
fn patterns(value: &str) -> Vec<String> {
    let lines = value.lines().map(|line| line.split(" #").next().unwrap_or_default().trim());
    let items = lines.filter(|line| !line.starts_with('#')).map(|line| line.trim_start_matches("- "));
    let list = items.collect::<Vec<_>>().join(",");
    let list = list.trim_matches(',');
    let mut depth = 0;
    let is_comma = |character| {
        depth += i32::from(character == '{') - i32::from(character == '}');
        character == ',' && depth == 0
    };
    let items =
        list.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(list).split(is_comma);
    items
        .map(|item| item.trim().trim_matches(['"', '\'']).to_owned())
        .filter(|item| !item.is_empty())
        .collect()
}

/// Checks for a valid name and a description, which both a skill and an agent must have.
pub fn check_identity(name: &str, description: &str) -> Result<(), String> {
    if name.is_empty()
        || !name.chars().all(|character| character.is_alphanumeric() || "_:.-".contains(character))
    {
        Err(format!("has the name {name:?}, but a name takes only letters, digits and `_:.-`"))
    } else if description.trim().is_empty() {
        Err("has no `description` in its front matter".to_owned())
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_is_read_as_its_author_meant_it() {
        for (written, meant) in [
            ("description: Use when: C# or #12 [sic]", "Use when: C# or #12 [sic]"),
            ("Description:no", "no"),
            ("description: One: a\n\n  two: b\n# comment", "One: a two: b"),
            ("description: \"In: quotes\" # comment", "In: quotes"),
            ("description:\n  'Below'", "Below"),
            ("description: \"a\" or \"b\"", "\"a\" or \"b\""),
            ("description: > # folded\n  Folded: a\n  b", "Folded: a b"),
        ] {
            let text = format!("\n--- \nname: n # comment\n{written}\nother: [\n---\n\nBody\n---\nmore\n");
            let (front, body) = split(&text).unwrap();
            assert_eq!(
                [&front.name.unwrap(), &front.description.unwrap(), body],
                ["n", meant, "Body\n---\nmore"]
            );
        }
    }

    #[test]
    fn patterns_need_no_quotes_and_faults_are_named() {
        for written in [
            "\n  - **/*.{a,b} # comment\n  - 'c'",
            "\n- '**/*.{a,b}'\n- c",
            " **/*.{a,b}, c",
            " [**/*.{a,b}, \"c\"]",
            " [\"**/*.{a,b}\",\n  c]",
        ] {
            assert_eq!(
                split(&format!("---\npaths:{written}\n---")).unwrap().0.paths,
                ["**/*.{a,b}", "c"],
                "{written}"
            );
        }
        assert_eq!(split("---\n---\nBody").unwrap().1, "Body");
        assert!(split("---\nname: a\n").err().unwrap().contains("no `---` line"));
        assert!(split("---\nuser-invocable: [\n---").err().unwrap().contains("`user-invocable`"));
    }
}
