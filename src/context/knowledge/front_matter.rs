//! The YAML between `---` lines at the top of a skill, a rule or a command.

use serde::Deserialize;
use serde_json::Value;

/// People write these as prose, with colons, brackets and `#` that YAML would refuse or cut at.
const PROSE_KEYS: [&str; 4] = ["name", "description", "when_to_use", "argument-hint"];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct FrontMatter {
    pub name: Option<String>,
    pub description: Option<String>,
    #[serde(rename = "when_to_use")]
    pub when_to_use: Option<String>,
    pub argument_hint: Option<String>,
    pub paths: Value,
    pub user_invocable: Option<bool>,
    pub disable_model_invocation: bool,
}

/// With the text below it. An error follows "it".
pub fn split(text: &str) -> Result<(FrontMatter, &str), String> {
    let is_fence = |line: &str| line.trim_end() == "---";
    let mut lines = text.trim_start().split_inclusive('\n');
    let Some(opening) = lines.next().filter(|line| is_fence(line)) else {
        return Ok((FrontMatter::default(), text.trim()));
    };
    let head: Vec<&str> = lines.take_while(|line| !is_fence(line)).collect();
    let rest = &text.trim_start()[opening.len() + head.concat().len()..];
    let body = rest.strip_prefix("---").ok_or("has no `---` line to close its front matter")?.trim();
    let yaml = with_prose_quoted(&head);
    let parsed = serde_saphyr::from_str::<Option<FrontMatter>>(&yaml).map_err(|error| {
        format!(
            "has front matter that is not valid YAML: {}",
            error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: ")
        )
    })?;
    Ok((parsed.unwrap_or_default(), body))
}

/// Starts with an empty line for the fence, so that an error's line is the file's.
fn with_prose_quoted(lines: &[&str]) -> String {
    let (mut yaml, mut lines) = ("\n".to_owned(), lines.iter().map(|line| line.trim_end()).peekable());
    let quoted = |text: &str| Value::from(text).to_string();
    while let Some(line) = lines.next() {
        let pair = line.split_once(':').filter(|_| line.starts_with(char::is_alphabetic));
        yaml += &match pair.map(|(key, value)| (key.trim().to_lowercase(), value.trim())) {
            Some((key, value)) if PROSE_KEYS.contains(&&*key) && !is_marked_up(value) => {
                let more: Vec<&str> =
                    std::iter::from_fn(|| lines.next_if(|next| next.starts_with([' ', '\t']))).collect();
                let whole = more.iter().fold(value.to_owned(), |whole, next| whole + " " + next.trim());
                format!("{key}: {}{}", quoted(whole.trim()), "\n".repeat(more.len()))
            }
            // To YAML, a pattern that starts with `*` is an alias.
            Some((key, value)) if value.starts_with('*') => format!("{key}: {}", quoted(value)),
            Some((key, value)) => format!("{key}: {value}"),
            None => match line
                .split_once("- ")
                .filter(|(indent, item)| indent.trim().is_empty() && item.starts_with('*'))
            {
                Some((indent, item)) if !yaml.contains(": |") && !yaml.contains(": >") => {
                    format!("{indent}- {}", quoted(item))
                }
                _ => line.to_owned(),
            },
        };
        yaml.push('\n');
    }
    yaml
}

/// Whether it is a block, or a string in quotes.
fn is_marked_up(value: &str) -> bool {
    let is_quoted =
        |mark: char| value.starts_with(mark) && (value.ends_with(mark) || value.matches(mark).count() == 1);
    (value.starts_with(['|', '>']) && value.len() <= 3) || is_quoted('"') || is_quoted('\'')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_is_read_as_its_author_meant_it() {
        for (written, meant) in [
            ("description: Use when: C# or #12 [sic]", "Use when: C# or #12 [sic]"),
            ("Description:no", "no"),
            ("description: One: a\n  two: b", "One: a two: b"),
            ("description: \"In: quotes\"", "In: quotes"),
            ("description: \"Quoted\" start", "\"Quoted\" start"),
            ("description: >-\n  Folded: a\n  b", "Folded: a b"),
        ] {
            let text = format!("\n--- \n{written}\nother: [1]\n---\n\nBody\n---\nmore\n");
            let (front, body) = split(&text).unwrap();
            assert_eq!((front.description.as_deref(), body), (Some(meant), "Body\n---\nmore"));
        }
    }

    #[test]
    fn patterns_need_no_quotes_and_faults_are_named() {
        assert_eq!(split("---\npaths:\n  - **/*.rs\n---").unwrap().0.paths[0], "**/*.rs");
        assert_eq!(split("---\npaths: *.rs\n---").unwrap().0.paths, "*.rs");
        assert_eq!(split("---\n---\nBody").unwrap().1, "Body");
        assert!(split("---\nname: a\n").err().unwrap().contains("no `---` line"));
        assert!(split("---\nname: a\nuser-invocable: [\n---").err().unwrap().contains("line 3"));
    }
}
