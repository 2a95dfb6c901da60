//! A script is a command line taken apart into the commands that it runs and the files that it redirects.

mod wrappers;

use std::ops::Range;
use std::path::{Path, PathBuf};

use path_clean::PathClean;
use tree_sitter::Node;

use super::words::Word;
use crate::syntax::Language;

const MAX_DEPTH: usize = 100;
const MAX_PARTS: usize = 500;
const MAX_FOLDERS: usize = 8;

/// Nodes that only arrange other nodes. Any kind that is not named in this file is not understood.
const PLAIN_NODES: &[&str] = &[
    "program",
    "list",
    "pipeline",
    "subshell",
    "compound_statement",
    "negated_command",
    "redirected_statement",
    "command_substitution",
    "process_substitution",
    "herestring_redirect",
    "command_name",
    "concatenation",
    "string",
    "string_content",
    "raw_string",
    "word",
    "number",
    "simple_expansion",
    "variable_name",
    "special_variable_name",
    "file_descriptor",
    "heredoc_start",
    "heredoc_end",
    "heredoc_content",
];

/// Variables that change no program into another.
const HARMLESS_SETTINGS: &[&str] = &[
    "CI",
    "FORCE_COLOR",
    "LANG",
    "LC_ALL",
    "NODE_ENV",
    "NO_COLOR",
    "PYTHONDONTWRITEBYTECODE",
    "PYTHONUNBUFFERED",
    "RUST_BACKTRACE",
    "RUST_LOG",
    "TZ",
];

const HARMLESS_TARGETS: &[&str] = &["/dev/null", "/dev/stdout", "/dev/stderr", "/dev/stdin"];

#[derive(Debug)]
pub struct Script {
    pub parts: Vec<Part>,
    pub redirects: Vec<Redirect>,
    /// Whether the parts and redirects are all that the command line does.
    pub is_understood: bool,
    /// Whether the command line may run a command that is not among the parts.
    pub is_opaque: bool,
    /// Whether continued lines were joined before parsing, which shifts the words after them.
    has_joined_lines: bool,
}

#[derive(Clone, Debug)]
pub struct Part {
    /// Assignments before the program that may change what it does, as written.
    pub settings: Vec<String>,
    /// The program and its arguments. The list is never empty.
    pub words: Vec<Word>,
    /// Every folder that the command may run in.
    pub folders: Vec<PathBuf>,
    /// Whether this is only a guess at what another part runs. It can be forbidden, and needs no permission of its own.
    pub is_guess: bool,
}

#[derive(Debug)]
pub struct Redirect {
    pub target: Word,
    pub is_write: bool,
    pub folders: Vec<PathBuf>,
}

struct Walker {
    script: Script,
    /// The folders in which the next command may run. `visited` holds all those in which any command may have run.
    folders: Vec<PathBuf>,
    visited: Vec<PathBuf>,
    depth: usize,
    is_guessing: bool,
}

impl Script {
    pub fn parse(command: &str, folder: &Path) -> Self {
        let script = Self {
            parts: Vec::new(),
            redirects: Vec::new(),
            is_understood: true,
            is_opaque: false,
            has_joined_lines: false,
        };
        let folders = vec![folder.to_owned()];
        let mut walker = Walker { script, visited: folders.clone(), folders, depth: 0, is_guessing: false };
        walker.read(command);
        walker.script
    }

    /// Whether the places of the part's words in the command line are certain, so that words can be added there.
    pub fn can_rewrite(&self, part: &Part) -> bool {
        !self.has_joined_lines && !self.is_opaque && !part.is_guess
    }
}

impl Part {
    /// Returns the program's name without its folder.
    pub fn program(&self) -> &str {
        self.words[0].text().rsplit('/').next().unwrap_or_default()
    }

    /// Returns the command as it was written, but for spacing and redirects.
    pub fn text(&self) -> String {
        let words = self.settings.iter().chain(self.words.iter().map(|word| &word.raw));
        words.map(String::as_str).collect::<Vec<_>>().join(" ")
    }
}

impl Walker {
    fn read(&mut self, command: &str) {
        // The grammar splits a word at a line continuation, which the shell does not.
        let splits_word = command.match_indices("\\\n").any(|(at, _)| !command[..at].ends_with([' ', '\t']));
        let joined = if splits_word { command.replace("\\\n", "") } else { command.to_owned() };
        // The grammar also takes some characters for blanks that the shell does not.
        let is_odd = |character: char| character.is_control() && !matches!(character, '\n' | '\t');
        self.script.is_understood &= !splits_word;
        self.script.has_joined_lines |= splits_word;
        match Language::Bash.parse(&joined) {
            Some(tree) => {
                if tree.root_node().has_error() || joined.contains(is_odd) {
                    self.mark_opaque();
                }
                self.visit(tree.root_node(), &joined);
            }
            None => self.mark_opaque(),
        }
    }

    /// Records that the command line may run something that is not among the parts.
    fn mark_opaque(&mut self) {
        self.script.is_understood = false;
        self.script.is_opaque = true;
    }

    fn visit(&mut self, node: Node<'_>, source: &str) {
        if self.depth >= MAX_DEPTH || self.script.parts.len() >= MAX_PARTS {
            return self.mark_opaque();
        }
        self.depth += 1;
        let text = &source[node.byte_range()];
        if has_skipped_text(node, source) {
            self.mark_opaque();
        }
        // To bash, `{name}>` assigns a variable, and evaluates a subscript in the name.
        if node.kind().ends_with("_redirect") && source[..node.start_byte()].ends_with('}') {
            self.mark_opaque();
        }
        match node.kind() {
            "test_command" if is_plain_test(text) => {}
            "command" => self.command(node, source),
            "file_redirect" => self.redirect(node, source),
            "heredoc_redirect" => self.here_document(node, source),
            "comment" if source[..node.start_byte()].chars().next_back().is_none_or(char::is_whitespace) => {}
            "expansion"
                if text
                    .trim()
                    .trim_matches(['$', '{', '}'])
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || c == '_') => {}
            kind => {
                self.script.is_understood &= PLAIN_NODES.contains(&kind) && !text.starts_with("((");
                // The grammar misses backticks in an expansion, and inside other backticks.
                let misses = (kind == "expansion" && text.contains('`'))
                    || (kind == "command_substitution" && text.contains("\\`"));
                if misses || kind == "comment" || (kind == "word" && text.contains('\n')) {
                    self.mark_opaque();
                }
                self.children(node, source);
            }
        }
        self.depth -= 1;
    }

    /// Visits the node's children. Only `&&` makes sure that a `cd` before it has happened.
    fn children(&mut self, node: Node<'_>, source: &str) {
        let is_chain =
            node.kind() == "list" && node.children(&mut node.walk()).all(|child| child.kind() != "||");
        let is_word = matches!(node.kind(), "string" | "concatenation" | "command_name" | "simple_expansion");
        for child in node.named_children(&mut node.walk()) {
            let before = self.visited.len();
            self.visit(child, source);
            let may_have_moved = self.visited.len() > before || source[child.byte_range()].contains("cd");
            if !is_chain && !is_word && may_have_moved {
                self.folders = self.visited.clone();
            }
        }
    }

    fn command(&mut self, node: Node<'_>, source: &str) {
        let mut settings = Vec::new();
        let mut words = Vec::new();
        let mut previous_end = None;
        for child in node.children(&mut node.walk()) {
            let gap = match previous_end {
                Some(end) => &source[end..child.start_byte()],
                None => " ",
            };
            previous_end = Some(child.end_byte());
            let is_redirect = child.kind().ends_with("_redirect");
            // Where the grammar joins two lines or splits one word, it has misread them.
            if !gap.replace("\\\n", "").bytes().all(|byte| matches!(byte, b' ' | b'\t'))
                || (gap.is_empty() && !is_redirect)
            {
                self.mark_opaque();
            }
            if child.kind() == "variable_assignment" {
                let text = &source[child.byte_range()];
                let is_harmless =
                    text.split_once('=').is_some_and(|(name, _)| HARMLESS_SETTINGS.contains(&name));
                if !is_harmless {
                    settings.push(text.to_owned());
                }
                self.children(child, source);
                continue;
            }
            if !is_redirect {
                words.push(Word::of(child, source));
            }
            if child.is_named() {
                self.visit(child, source);
            }
        }
        self.add(Part { settings, words, folders: self.folders.clone(), is_guess: self.is_guessing });
    }

    fn add(&mut self, mut part: Part) {
        loop {
            let texts: Vec<&str> = part.words.iter().take(3).map(Word::text).collect();
            let skipped = match texts[..] {
                ["time" | "nice" | "nohup", next, ..] if !next.starts_with('-') && !next.contains('=') => 1,
                ["timeout", time, _] if time.trim_end_matches(['s', 'm']).parse::<f32>().is_ok() => 2,
                _ => break,
            };
            self.script.parts.push(Part { is_guess: true, ..part.clone() });
            // Behind a wrapper, `cd` is another program and moves nothing.
            self.script.is_understood &= texts[skipped] != "cd";
            part.words.drain(..skipped);
            if self.script.parts.len() >= MAX_PARTS {
                return self.mark_opaque();
            }
        }
        if part.words.first().and_then(Word::literal).is_none() {
            return self.mark_opaque();
        }
        self.script.parts.push(part.clone());
        match part.program() {
            "cd" | "pushd" | "popd" => self.change_folder(&part),
            _ => self.guess_from(&part),
        }
    }

    fn change_folder(&mut self, part: &Part) {
        let target = match &part.words[..] {
            [_, target] => target.literal().filter(|target| !target.starts_with('-')),
            _ => None,
        };
        let Some(target) = target.filter(|_| self.visited.len() < MAX_FOLDERS) else {
            self.script.is_understood = false;
            return;
        };
        self.folders = self.folders.iter().map(|folder| folder.join(target).clean()).collect();
        self.folders.dedup();
        for folder in &self.folders {
            if !self.visited.contains(folder) {
                self.visited.push(folder.clone());
            }
        }
    }

    fn redirect(&mut self, node: Node<'_>, source: &str) {
        let operator =
            node.children(&mut node.walk()).find(|child| !child.is_named()).map_or("", |child| child.kind());
        let mut words: Vec<Word> = node
            .children_by_field_name("destination", &mut node.walk())
            .map(|word| Word::of(word, source))
            .collect();
        self.children(node, source);
        let takes_target = !operator.ends_with("&-");
        let target_count = words.len().min(usize::from(takes_target));
        let stray = words.split_off(target_count);
        self.add_stray_words(stray);
        let Some(target) = words.pop() else { return };
        let is_descriptor = operator.ends_with('&')
            && (target.raw == "-" || (target.raw.len() == 1 && target.raw.parse::<u8>().is_ok()));
        // To bash, these paths are sockets.
        self.script.is_understood &=
            !["/dev/tcp", "/dev/udp"].iter().any(|start| target.text().starts_with(start));
        if !is_descriptor && !HARMLESS_TARGETS.contains(&target.text()) {
            self.script.redirects.push(Redirect {
                target,
                is_write: operator != "<",
                folders: self.folders.clone(),
            });
        }
    }

    /// Adds the last command again with the arguments that follow a redirect, which the grammar gives to the redirect.
    fn add_stray_words(&mut self, words: Vec<Word>) {
        if let Some(mut part) = self.script.parts.last().filter(|_| !words.is_empty()).cloned() {
            self.script.is_understood = false;
            part.words.extend(words);
            self.add(part);
        }
    }

    fn here_document(&mut self, node: Node<'_>, source: &str) {
        let stray = node
            .children_by_field_name("argument", &mut node.walk())
            .map(|word| Word::of(word, source))
            .collect();
        self.add_stray_words(stray);
        let mut is_quoted = false;
        let mut delimiter = String::new();
        for child in node.named_children(&mut node.walk()) {
            let text = &source[child.byte_range()];
            match child.kind() {
                "heredoc_start" => {
                    is_quoted = text.contains(['\'', '"', '\\']);
                    delimiter = text.replace(['\'', '"', '\\'], "");
                    self.script.is_understood &=
                        delimiter.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
                }
                // The grammar misses some substitutions here, and may end the text at another line than the shell.
                "heredoc_body" if is_quoted || !text.contains(['$', '`', '\\']) => {
                    self.script.is_understood &=
                        text.lines().all(|line| !line.trim_start().starts_with(&delimiter));
                }
                "heredoc_body" => {
                    self.script.is_understood = false;
                    self.script.is_opaque |= text.contains('`') || text.contains("$(");
                    self.children(child, source);
                }
                "heredoc_end" => {
                    let is_alone = source[..child.start_byte()].ends_with('\n')
                        && source[child.end_byte()..].chars().next().is_none_or(|next| next == '\n');
                    self.script.is_understood &= is_alone && text == delimiter;
                }
                _ => self.visit(child, source),
            }
        }
    }
}

/// Whether the test is a plain one, such as `[ -f Cargo.toml ]`.
/// With `-v`, or in double brackets, a word can be evaluated.
fn is_plain_test(text: &str) -> bool {
    let inside = text.strip_prefix("[ ").and_then(|rest| rest.strip_suffix(" ]")).unwrap_or("$");
    inside.chars().all(|c| c.is_ascii_alphanumeric() || " _./=!-".contains(c))
        && !inside.split(' ').any(|word| word == "-v" || word == "-R")
}

/// Whether the grammar has passed over some text as if it were blank, such as an escaped space before a `#`.
fn has_skipped_text(node: Node<'_>, source: &str) -> bool {
    if node.child_count() == 0 && node.kind() != "program" || matches!(node.kind(), "string" | "heredoc_body")
    {
        return false;
    }
    let whole = if node.kind() == "program" { 0..source.len() } else { node.byte_range() };
    let children: Vec<Range<usize>> =
        node.children(&mut node.walk()).map(|child| child.byte_range()).collect();
    let starts = [whole.start].into_iter().chain(children.iter().map(|child| child.end));
    let ends = children.iter().map(|child| child.start).chain([whole.end]);
    // The grammar also reads on past blanks that end a word, and past line breaks that end a command.
    let blanks = match node.kind() {
        "simple_expansion" | "concatenation" | "command_name" | "variable_assignment" => "",
        "command" | "file_redirect" | "herestring_redirect" | "redirected_statement" | "negated_command" => {
            " \t"
        }
        _ => " \t\n",
    };
    let is_blank = |gap: &str| gap.replace("\\\n", "").chars().all(|character| blanks.contains(character));
    starts.zip(ends).any(|(start, end)| !source.get(start..end).is_some_and(is_blank))
}
