//! The `glob` tool finds files by name.

use std::path::PathBuf;

use async_trait::async_trait;
use globset::GlobMatcher;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Invocation, Tool, ToolContext, ToolError, ToolOutput, fit_lines, parse, schema_of};
use crate::api::patterns::glob;
use crate::api::{Action, Effect, ToolSpec};
use crate::sys::blocking;
use crate::workspace::{FileError, Walk};

const MAX_SHOWN: usize = 500;
const MAX_COUNTED: usize = 50_000;

pub struct Glob;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// Such as src/**/*.{ts,tsx}. With no slash it matches at any depth.
    pattern: String,
    /// Folder to search. Default: the project.
    path: Option<String>,
}

struct Find {
    pattern: String,
    matcher: GlobMatcher,
    walk: Walk,
}

/// As in ignore files, a pattern with no slash matches a name at any depth.
pub fn compile(pattern: &str) -> Result<GlobMatcher, ToolError> {
    let anchored = if pattern.contains('/') {
        pattern.trim_start_matches("./").to_owned()
    } else {
        format!("**/{pattern}")
    };
    let glob = glob(&anchored, true).map_err(|problem| ToolError(format!("The pattern {problem}.")))?;
    Ok(glob.compile_matcher())
}

#[async_trait]
impl Tool for Glob {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "glob",
            description: "Find files by name, skipping ignored ones.",
            parameters: schema_of::<Arguments>(),
        }
    }

    fn is_read_only(&self) -> bool {
        true
    }

    async fn prepare(
        &self,
        arguments: Value,
        context: &ToolContext,
    ) -> Result<Box<dyn Invocation>, ToolError> {
        let Arguments { pattern, path } = parse(arguments)?;
        let (folder, below) = match split_absolute(&pattern) {
            Some((folder, below)) => (Some(folder), below),
            None => (path, pattern.clone()),
        };
        let start: Option<PathBuf> = context.resolve_optional(folder.as_deref()).await?;
        Ok(Box::new(Find {
            pattern,
            matcher: compile(&below)?,
            walk: context.workspace.walk(start.as_deref()),
        }))
    }
}

/// Splits an absolute pattern into the folder that it names and the pattern below that folder.
fn split_absolute(pattern: &str) -> Option<(String, String)> {
    let literal = pattern.split(['*', '?', '[', '{']).next().filter(|literal| literal.starts_with('/'))?;
    let (folder, below) = pattern.split_at(literal.rfind('/')? + 1);
    Some((folder.to_owned(), format!("./{below}")))
}

#[async_trait]
impl Invocation for Find {
    fn action(&self) -> Action {
        Action::new(format!("Find {}", self.pattern), Effect::Read { paths: self.walk.starts().to_vec() })
    }

    async fn execute(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let context = context.clone();
        blocking::run(move || {
            let screen = context.gate.screen();
            let found = self.walk.collect(
                MAX_COUNTED,
                || context.cancel.is_cancelled(),
                |entry| {
                    !entry.is_folder
                        && self.matcher.is_match(self.walk.relative(&entry.path))
                        && screen.shows_name("glob", &entry.path)
                },
            );
            let found = found.map_err(|error: FileError| context.error_in(&self.walk.starts()[0], error))?;
            let (names, shown) = fit_lines(
                found.iter().take(MAX_SHOWN).map(|entry| context.workspace.name(&entry.path) + "\n"),
            );
            Ok(ToolOutput::from(match found.len() - shown {
                0 if shown == 0 => format!("No file matches {}.", self.pattern),
                0 => names,
                more => format!("{names}[At least {more} more. Narrow the pattern.]"),
            }))
        })
        .await
    }
}
