//! What tree-sitter can tell about a text. A grammar costs nothing until it is used.

mod bash;
mod errors;
mod functions;
mod meaning;
mod outline;
mod python;
mod trees;

use std::ops::ControlFlow;
use std::path::Path;
use std::time::{Duration, Instant};

use tree_sitter::{ParseOptions, Parser, Tree};

pub use bash::leaves_a_job;
pub use functions::{Function, enclosing_function};
pub use outline::Symbol;
pub use trees::SyntaxTrees;

/// Parsing is given up after this long, because recovering from errors can take a parser very long.
const PARSE_TIMEOUT: Duration = Duration::from_secs(2);
/// A larger file is not parsed for the sake of an edit.
const MAX_CHECKED_BYTES: usize = 2 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    Bash,
    C,
    Cpp,
    Go,
    Java,
    JavaScript,
    Json,
    Lua,
    Python,
    Rust,
    Tsx,
    TypeScript,
}

impl Language {
    pub fn of(path: &Path) -> Option<Self> {
        Self::named(&path.extension()?.to_str()?.to_lowercase())
    }

    /// Returns the language for a file extension, or for an editor's name for the language.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "sh" | "bash" | "shellscript" => Self::Bash,
            "c" => Self::C,
            "h" | "cc" | "cpp" | "cxx" | "hh" | "hpp" | "hxx" => Self::Cpp,
            "go" => Self::Go,
            "java" => Self::Java,
            "js" | "mjs" | "cjs" | "jsx" | "javascript" | "javascriptreact" => Self::JavaScript,
            "json" => Self::Json,
            "lua" => Self::Lua,
            "py" | "pyi" | "python" => Self::Python,
            "rs" | "rust" => Self::Rust,
            "tsx" | "typescriptreact" => Self::Tsx,
            "ts" | "mts" | "cts" | "typescript" => Self::TypeScript,
            _ => return None,
        })
    }

    /// Parses the text, and returns `None` if that takes too long.
    pub fn parse(self, text: &str) -> Option<Tree> {
        self.reparse(text, None)
    }

    /// Parses the text, and reuses what has not changed in an earlier tree, which must have been told of the edit.
    fn reparse(self, text: &str, earlier: Option<&Tree>) -> Option<Tree> {
        let grammar = match self {
            Self::Bash => tree_sitter_bash::LANGUAGE,
            Self::C => tree_sitter_c::LANGUAGE,
            Self::Cpp => tree_sitter_cpp::LANGUAGE,
            Self::Go => tree_sitter_go::LANGUAGE,
            Self::Java => tree_sitter_java::LANGUAGE,
            Self::JavaScript => tree_sitter_javascript::LANGUAGE,
            Self::Json => tree_sitter_json::LANGUAGE,
            Self::Lua => tree_sitter_lua::LANGUAGE,
            Self::Python => tree_sitter_python::LANGUAGE,
            Self::Rust => tree_sitter_rust::LANGUAGE,
            Self::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        };
        let mut parser = Parser::new();
        parser.set_language(&grammar.into()).ok()?;
        let deadline = Instant::now() + PARSE_TIMEOUT;
        let mut in_time = |_: &_| {
            if Instant::now() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        let mut read = |offset: usize, _| text.as_bytes().get(offset..).unwrap_or_default();
        parser.parse_with_options(
            &mut read,
            earlier,
            Some(ParseOptions::new().progress_callback(&mut in_time)),
        )
    }
}
