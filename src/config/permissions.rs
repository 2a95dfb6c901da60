//! This module parses permission rules as the user wrote them.

use std::path::PathBuf;

use serde_json::Value;
use url::Url;

use super::values::Outcome;
use crate::api::patterns::{fits_pattern, glob, nearest};
use crate::api::tool_names::{self, EDITORS, MONITOR, READERS, SHELL, WEB_FETCH};

#[derive(Clone, Debug, Default)]
pub struct Permissions {
    pub allow: Vec<Rule>,
    pub ask: Vec<Rule>,
    pub deny: Vec<Rule>,
    /// The user's guidance for the classifier of `auto`.
    pub guidance: Value,
    /// Whether settings that may have forbidden something could not be read, so that every call needs approval.
    pub is_in_doubt: bool,
    /// The files that hooks, servers and key commands run. Writing one of them needs approval.
    pub scripts: Vec<PathBuf>,
    /// Whether a discovery command adds tools, whose names cannot be known while the settings are read.
    pub has_discovered_tools: bool,
}

/// A permission rule, which is written as `Tool` or `Tool(specifier)`.
#[derive(Clone, Debug)]
pub struct Rule {
    pub text: String,
    pub tools: Vec<String>,
    pub specifier: Option<String>,
}

impl Rule {
    /// Parses one rule. An error is a phrase such as "has no closing bracket".
    pub fn parse(text: &str) -> Outcome<Self> {
        // Pasted from a web page, a rule may hold spaces that only look like the command's.
        let text = &text.trim().replace(['\u{a0}', '\u{202f}', '\u{3000}', '\t'], " ");
        let (name, specifier) = match text.split_once('(') {
            Some((name, rest)) => {
                (name.trim(), Some(rest.strip_suffix(')').ok_or("has no closing bracket")?.trim()))
            }
            None => (text.as_str(), None),
        };
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_-*.".contains(c)) {
            return Err("must be `Tool` or `Tool(specifier)`, such as Bash(git push *)".to_owned());
        }
        let tools: Vec<&str> = match tool_names::canonical(name) {
            _ if name.eq_ignore_ascii_case("read") => READERS.to_vec(),
            Some("edit") => EDITORS.to_vec(),
            // The monitor tool runs a command line too, so its specifier is a rule for the shell.
            Some(MONITOR) if specifier.is_some() => vec![SHELL],
            Some(tool) => vec![tool],
            None if tool_names::is_foreign(name) => vec![name],
            // The name may be that of an MCP server's tool, or a discovery command's.
            None => match nearest(name, tool_names::spellings()).filter(|&(_, typos)| typos <= 1) {
                Some((meant, _)) => return Err(format!("names no tool; the nearest is {meant}")),
                None => vec![name],
            },
        };
        let is_shell = tools == [SHELL];
        let specifier =
            specifier.filter(|&specifier| !specifier.is_empty() && (specifier != "*" || !is_shell));
        let specifier = specifier.map(|specifier| match specifier.strip_suffix(":*").filter(|_| is_shell) {
            Some(start) => format!("{start} *"),
            None => specifier.to_owned(),
        });
        let rule =
            Self { text: text.to_owned(), tools: tools.into_iter().map(str::to_owned).collect(), specifier };
        if let Some(pattern) = rule.path_pattern() {
            glob(pattern, false).map_err(|problem| format!("has a pattern that {problem}"))?;
        }
        if rule.covers(WEB_FETCH) && rule.specifier.is_some() && rule.place().is_none() {
            return Err(
                "must name a host, with no path or inner `*`, such as WebFetch(example.com)".to_owned()
            );
        }
        Ok(rule)
    }

    /// Returns the specifier, if the rule is about files.
    pub fn path_pattern(&self) -> Option<&str> {
        self.specifier.as_deref().filter(|_| READERS.iter().chain(EDITORS).any(|tool| self.covers(tool)))
    }

    /// Returns the host that a `web_fetch` rule names: `example.com`, `domain:example.com`, `localhost:3000` or `*`.
    pub fn place(&self) -> Option<Url> {
        let written = self.specifier.as_deref()?.trim_start_matches("domain:").trim();
        let rest = written
            .split_once("://")
            .map_or(written, |(_, rest)| rest)
            .trim_start_matches("*.")
            .trim_end_matches("/*");
        // The host is parsed under a scheme whose usual port nobody writes, so that 80 and 443 are kept.
        Url::parse(&format!("ftp://{rest}"))
            .ok()
            .filter(|url| url.path() == "/" && (rest == "*" || !rest.contains('*')))
    }

    pub fn covers(&self, tool: &str) -> bool {
        self.tools.iter().any(|name| name == tool || (name.starts_with("mcp_") && fits_pattern(tool, name)))
    }
}
