//! This module works out what a shell word says once quotes are gone, where that can be known.

use std::ops::Range;
use std::path::Path;

use tree_sitter::Node;

use crate::config::home_folder;

/// Past this many matches, a pattern counts as unknown.
const MAX_MATCHES: usize = 2_000;
const MAX_PATTERN_DEPTH: usize = 4;
/// The variables whose values are no secret.
const HARMLESS_VARIABLES: &[&str] = &["?", "PWD", "PATH", "USER", "SHELL", "LANG", "HOME"];

#[derive(Clone, Debug, Default)]
pub struct Word {
    /// The word as it was written.
    pub raw: String,
    /// The word's place in the command line, in bytes.
    pub span: Range<usize>,
    /// The word without its quotes. This is `None` if it depends on a variable, a substitution or braces.
    pub value: Option<String>,
    /// The word as a glob pattern, if it has wildcards that the shell expands.
    pattern: Option<String>,
    /// Whether a variable in the word may hold a secret.
    pub may_reveal: bool,
}

#[derive(Default)]
struct Builder {
    value: String,
    pattern: String,
    has_wildcard: bool,
    is_unknown: bool,
    may_reveal: bool,
}

impl Word {
    pub fn of(node: Node<'_>, source: &str) -> Self {
        let raw = &source[node.byte_range()];
        let mut builder = Builder::default();
        builder.add(node, source);
        if let Some(rest) = raw.strip_prefix('~') {
            match home_folder().filter(|_| rest.is_empty() || rest.starts_with('/')) {
                Some(home) => {
                    builder.value.replace_range(..1, &home.to_string_lossy());
                    builder.pattern.replace_range(..1, &glob::Pattern::escape(&home.to_string_lossy()));
                }
                None => builder.is_unknown = true,
            }
        }
        Self {
            raw: raw.to_owned(),
            span: node.byte_range(),
            value: (!builder.is_unknown).then_some(builder.value),
            pattern: builder.has_wildcard.then_some(builder.pattern),
            may_reveal: builder.may_reveal,
        }
    }

    /// Returns the value, if it is known and has no wildcards, so that it is one word whatever files there are.
    pub fn literal(&self) -> Option<&str> {
        self.value.as_deref().filter(|_| self.pattern.is_none())
    }

    pub fn text(&self) -> &str {
        self.value.as_deref().unwrap_or(&self.raw)
    }

    /// Returns the arguments that the word becomes in `folder`, or `None` if they are not known. This function blocks.
    pub fn expand(&self, folder: &Path) -> Option<Vec<String>> {
        let value = self.value.clone()?;
        let Some(pattern) = &self.pattern else { return Some(vec![value]) };
        let wild_levels = pattern.split('/').filter(|name| name.contains(['*', '?', '['])).count();
        if pattern.contains("[[") || pattern.contains("[^") || wild_levels > MAX_PATTERN_DEPTH {
            return None;
        }
        let base = if value.starts_with('/') { String::new() } else { format!("{}/", folder.to_str()?) };
        let options = glob::MatchOptions { require_literal_separator: true, ..Default::default() };
        let mut found = Vec::new();
        for path in
            glob::glob_with(&(glob::Pattern::escape(&base) + pattern), options).ok()?.take(MAX_MATCHES + 1)
        {
            let path = path.ok()?;
            let path = path.to_str()?;
            found.push(path.strip_prefix(&base).unwrap_or(path).to_owned());
        }
        if found.len() > MAX_MATCHES {
            return None;
        }
        // A wildcard does not match the dot that a hidden name starts with.
        let names_dot =
            pattern.split('/').any(|name| name.starts_with('.') && name.len() > 1 && name != "..");
        let is_hidden = |name: &str| name.starts_with('.') && name != "." && name != "..";
        found.retain(|path| names_dot || !path.split('/').any(is_hidden));
        // `./*` is safe where `*` may not be, as a file's name can look like a flag.
        let dot = if value.starts_with("./") { "./" } else { "" };
        Some(if found.is_empty() {
            vec![value]
        } else {
            found.iter().map(|path| format!("{dot}{path}")).collect()
        })
    }
}

impl Builder {
    fn add(&mut self, node: Node<'_>, source: &str) {
        let text = &source[node.byte_range()];
        match node.kind() {
            "word" | "number" if node.named_child_count() == 0 => self.add_unquoted(text),
            "raw_string" => self.add_quoted(text.get(1..text.len() - 1).unwrap_or_default()),
            "string" => {
                let mut from = node.start_byte() + 1;
                for inner in
                    node.named_children(&mut node.walk()).filter(|inner| inner.kind() != "string_content")
                {
                    // The grammar counts blanks before an expansion as part of it.
                    let blanks =
                        source[inner.byte_range()].len() - source[inner.byte_range()].trim_start().len();
                    self.add_double_quoted(&source[from..inner.start_byte() + blanks]);
                    self.add(inner, source);
                    from = inner.end_byte();
                }
                self.add_double_quoted(source.get(from..node.end_byte() - 1).unwrap_or_default());
            }
            "concatenation" | "command_name" => {
                for inner in node.children(&mut node.walk()) {
                    self.add(inner, source);
                }
            }
            "simple_expansion" | "expansion" => {
                let name = text.trim_start().trim_matches(['$', '{', '}']);
                self.may_reveal |= !HARMLESS_VARIABLES.contains(&name);
                match home_folder().filter(|home| name == "HOME" && !home.to_string_lossy().contains(' ')) {
                    Some(home) => self.add_quoted(&home.to_string_lossy()),
                    None => self.is_unknown = true,
                }
            }
            "command_substitution" | "process_substitution" => self.is_unknown = true,
            _ => self.mark_unknown_and_maybe_secret(),
        }
    }

    fn add_unquoted(&mut self, text: &str) {
        let mut characters = text.chars();
        while let Some(character) = characters.next() {
            match character {
                '\\' => self.add_quoted(&characters.next().map(String::from).unwrap_or_default()),
                '*' if self.pattern.ends_with('*') => self.value.push('*'),
                '*' | '?' | '[' | ']' => {
                    self.has_wildcard |= character != ']';
                    self.value.push(character);
                    self.pattern.push(character);
                }
                // Braces expand only around a comma or a range.
                ',' | '.' if self.value.rfind('{') > self.value.rfind('}') => self.is_unknown = true,
                '$' | '`' | '(' | ')' => self.mark_unknown_and_maybe_secret(),
                _ if character.is_whitespace() || character.is_control() => {
                    self.mark_unknown_and_maybe_secret()
                }
                _ => self.add_quoted(character.encode_utf8(&mut [0; 4])),
            }
        }
    }

    fn add_double_quoted(&mut self, text: &str) {
        let mut characters = text.chars().peekable();
        while let Some(character) = characters.next() {
            let escaped = characters.next_if(|next| character == '\\' && "$`\"\\\n".contains(*next));
            let expands = character == '`'
                || (character == '$' && characters.peek().is_some_and(|next| !" |)/\\".contains(*next)));
            if expands {
                self.mark_unknown_and_maybe_secret();
            }
            if escaped != Some('\n') {
                self.add_quoted(escaped.unwrap_or(character).encode_utf8(&mut [0; 4]));
            }
        }
    }

    fn mark_unknown_and_maybe_secret(&mut self) {
        self.is_unknown = true;
        self.may_reveal = true;
    }

    fn add_quoted(&mut self, text: &str) {
        self.value.push_str(text);
        self.pattern.push_str(&glob::Pattern::escape(text));
    }
}
