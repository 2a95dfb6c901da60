//! This module reads the entries of `allow`, `ask` and `deny`. A mistake whose meaning is plain is accepted. Any other
//! is an error, because a rule that matches nothing would protect nothing.

use serde_json::Value;

use super::values::{Outcome, one_or_many};
use super::{Permissions, Rule};
use crate::api::tool_names::{self, SHELL};

#[derive(Clone, Copy, PartialEq)]
pub enum RuleKind {
    Allow,
    Ask,
    Deny,
}

impl Permissions {
    /// Adds the rules that can be read, and returns an error about the first entry that cannot.
    pub(super) fn add_rules(&mut self, kind: RuleKind, value: &Value) -> Outcome {
        let mut outcome = Ok(());
        for entry in one_or_many(value) {
            let parsed = match entry.as_str() {
                Some(text) => parse_rules(text, kind, self.has_discovered_tools),
                None => Err("is not text".to_owned()),
            };
            match (parsed, kind) {
                (Ok(rules), RuleKind::Allow) => self.allow.extend(rules),
                (Ok(rules), RuleKind::Ask) => self.ask.extend(rules),
                (Ok(rules), RuleKind::Deny) => self.deny.extend(rules),
                (Err(problem), _) => {
                    self.is_in_doubt |= kind != RuleKind::Allow;
                    if outcome.is_ok() {
                        outcome = Err(format!("holds {entry}, which {problem}"));
                    }
                }
            }
        }
        outcome
    }
}

/// Reads one entry, which may hold several rules. An error is a phrase such as "has no closing bracket".
/// With `takes_any_tool`, a name that emend does not know is taken for a discovered tool's.
pub fn parse_rules(entry: &str, kind: RuleKind, takes_any_tool: bool) -> Outcome<Vec<Rule>> {
    let texts = split_rules(entry)?;
    let mut rules = Vec::new();
    for text in &texts {
        // In `Read secret.txt` the path is no rule by itself, and `Read` alone is not what was meant.
        let stands_alone = texts.len() == 1 || entry.split(',').any(|part| part.trim() == text);
        if kind != RuleKind::Allow && stands_alone && is_bare_path(text) {
            for tool in ["Read", "Edit"] {
                let rule = Rule::parse(&format!("{tool}({text})"))?;
                rules.extend(other_readings(&rule));
                rules.push(rule);
            }
            if looks_like_program(text) {
                rules.push(Rule::parse(&format!("Bash({text} *)"))?);
            }
            continue;
        }
        let rule = Rule::parse(text)?;
        if !rule.tools.iter().all(|tool| is_known(tool) || (takes_any_tool && texts.len() == 1)) {
            return Err(
                "names no tool. Write a command as Bash(git push), a file as Read(PATH), and a server's tool as mcp__SERVER__TOOL".to_owned()
            );
        }
        if kind != RuleKind::Allow {
            let starts_with_variable =
                |pattern: &str| as_path(pattern).starts_with('$') && pattern.contains('/');
            if rule.path_pattern().is_some_and(starts_with_variable) {
                return Err("starts with a variable, which is not expanded. Write the path out".to_owned());
            }
            rules.extend(other_readings(&rule));
        }
        rules.push(rule);
    }
    Ok(rules)
}

/// Splits the text at the commas, semicolons and spaces that are outside brackets.
pub(super) fn split_rules(entry: &str) -> Outcome<Vec<String>> {
    let mut texts: Vec<String> = Vec::new();
    let mut depth = 0;
    let mut is_between_rules = true;
    for character in entry.chars() {
        if depth == 0 && (character.is_whitespace() || character == ',' || character == ';') {
            is_between_rules = true;
            continue;
        }
        match texts.last_mut() {
            // A bracket belongs to the name before it, even after a space.
            Some(text) if !is_between_rules || character == '(' => text.push(character),
            _ => texts.push(character.to_string()),
        }
        match character {
            '(' => depth += 1,
            ')' if depth == 0 => return as_one_rule(entry),
            ')' => depth -= 1,
            _ => {}
        }
        is_between_rules = depth == 0 && character == ')';
    }
    if depth == 0 { Ok(texts) } else { as_one_rule(entry) }
}

/// Takes an entry whose brackets do not pair up for one rule, since a command may hold a lone bracket.
/// It fails if the entry looks like two rules of which the first was not closed.
fn as_one_rule(entry: &str) -> Outcome<Vec<String>> {
    let names_a_tool = |before: &str| {
        let name = before.rsplit([' ', ',', ';']).next().unwrap_or_default();
        tool_names::canonical(name).is_some() || name.starts_with("mcp__")
    };
    if entry.match_indices('(').skip(1).any(|(at, _)| names_a_tool(&entry[..at])) {
        return Err("has brackets that do not pair up".to_owned());
    }
    Ok(vec![entry.trim().to_owned()])
}

fn is_bare_path(text: &str) -> bool {
    let names_a_tool =
        tool_names::canonical(text.split([':', '[', '=']).next().unwrap_or_default()).is_some();
    text.contains(['.', '/']) && !text.contains(['(', ')']) && !text.starts_with("mcp_") && !names_a_tool
}

fn looks_like_program(path: &str) -> bool {
    let is_bare_name =
        path.strip_prefix("./").is_some_and(|name| !name.contains(['.', '*']) && !name.ends_with('/'));
    is_bare_name || path.ends_with(".sh")
}

/// Rewrites a path that was spelled as for a shell, or with the name of a tool's parameter before it.
fn as_path(item: &str) -> String {
    let mut item = item;
    for parameter in ["file_path:", "file_path=", "path:", "path="] {
        item = item.strip_prefix(parameter).unwrap_or(item).trim_start();
    }
    for (variable, folder) in [("$HOME/", "~/"), ("${HOME}/", "~/"), ("$PWD/", "/"), ("${PWD}/", "/")] {
        if let Some(rest) = item.strip_prefix(variable) {
            return format!("{folder}{rest}");
        }
    }
    item.to_owned()
}

fn is_known(tool: &str) -> bool {
    tool_names::canonical(tool).is_some() || tool_names::is_foreign(tool) || tool.starts_with("mcp_")
}

/// Returns the other rules that a deny or ask rule may have meant: its specifier without the quotes, and each
/// item of a list.
fn other_readings(rule: &Rule) -> Vec<Rule> {
    let (Some(specifier), Some((tool, _))) = (&rule.specifier, rule.text.split_once('(')) else {
        return Vec::new();
    };
    let items: Vec<&str> = match rule.path_pattern() {
        Some(_) if specifier.contains('{') => vec![specifier],
        Some(_) if specifier.contains([',', '|']) => specifier.split([',', '|']).collect(),
        // A space may also be part of one name, as in `my notes.txt`.
        Some(_) if specifier.split(' ').all(|word| word.contains(['.', '/'])) => {
            specifier.split(' ').collect()
        }
        Some(_) => vec![specifier],
        None if rule.covers(SHELL) => specifier.split(',').collect(),
        None => vec![specifier],
    };
    let mut readings = Vec::new();
    for item in items.into_iter().map(str::trim) {
        let unquoted = ['"', '\'', '`'].iter().find_map(|&mark| item.strip_prefix(mark)?.strip_suffix(mark));
        let item = unquoted.unwrap_or(item);
        let item = if rule.path_pattern().is_some() { as_path(item) } else { item.to_owned() };
        if item != *specifier
            && !item.trim_matches(['*', ' ']).is_empty()
            && let Ok(reading) = Rule::parse(&format!("{tool}({item})"))
        {
            readings.push(reading);
        }
    }
    readings
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(entry: &str, kind: RuleKind) -> Outcome<Vec<String>> {
        Ok(parse_rules(entry, kind, false)?.into_iter().map(|rule| rule.text).collect())
    }

    #[test]
    fn a_slip_whose_meaning_is_plain_holds() {
        for (entry, expected) in [
            ("Bash(rm *) Bash(touch *)", &["Bash(rm *)", "Bash(touch *)"][..]),
            ("Read(a), Read(b);Edit\nmcp__s", &["Read(a)", "Read(b)", "Edit", "mcp__s"]),
            ("Bash(a)Bash (b (c))", &["Bash(a)", "Bash(b (c))"]),
            ("Bash(echo :))", &["Bash(echo :))"]),
            ("secret.txt", &["Read(secret.txt)", "Edit(secret.txt)"]),
            ("Bash, private/", &["Bash", "Read(private/)", "Edit(private/)"]),
            ("Read(\"a b\")", &["Read(a b)", "Read(\"a b\")"]),
            ("Read(a, b)", &["Read(a)", "Read(b)", "Read(a, b)"]),
            ("Read(a.txt b.txt)", &["Read(a.txt)", "Read(b.txt)", "Read(a.txt b.txt)"]),
            ("Read(${HOME}/a)", &["Read(~/a)", "Read(${HOME}/a)"]),
            ("Read(file_path:a)", &["Read(a)", "Read(file_path:a)"]),
            ("./go.sh", &["Read(./go.sh)", "Edit(./go.sh)", "Bash(./go.sh *)"]),
            ("Read(*.{a,b})", &["Read(*.{a,b})"]),
            ("CronDelete, zoom_image", &["CronDelete", "zoom_image"]),
        ] {
            assert_eq!(read(entry, RuleKind::Deny).unwrap(), expected, "{entry}");
        }
    }

    #[test]
    fn any_other_is_an_error() {
        for entry in [
            "curl",
            "git push",
            "Bash rm",
            "Read a.txt",
            "Read:a.txt",
            "Bash(a, Bash(b)",
            "*",
            "rm(-rf)",
            "Read($KEYS/a)",
        ] {
            assert!(read(entry, RuleKind::Deny).is_err(), "{entry}");
        }
        assert!(read("notes.txt", RuleKind::Allow).is_err());
        assert!(parse_rules("deploy", RuleKind::Deny, true).is_ok());
    }
}
