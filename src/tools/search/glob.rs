//! The `glob` tool finds files by name.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::describe_skipped;
use super::scope::Scope;
use crate::api::{Action, Effect, ToolSpec};
use crate::sys::blocking;
use crate::tools::{Invocation, Tool, ToolContext, ToolError, ToolOutput, fit_lines, parse, schema_of};
use crate::workspace::WalkEntry;

const MAX_SHOWN: usize = 500;
const MAX_COUNTED: usize = 50_000;

pub struct Glob;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// Such as src/**/*.{ts,tsx}. With no slash it matches at any depth.
    pattern: String,
    /// Folder to search. Default: the project.
    path: Option<String>,
    #[schemars(extend("hidden" = true))]
    limit: Option<usize>,
    #[schemars(extend("hidden" = true))]
    include_ignored: Option<bool>,
}

struct Find {
    pattern: String,
    scope: Scope,
    limit: usize,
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
        let Arguments { pattern, path, limit, include_ignored } = parse(arguments)?;
        let globs = std::slice::from_ref(&pattern);
        let scope = Scope::new(path.as_deref(), globs, include_ignored == Some(true), context).await?;
        Ok(Box::new(Find { pattern, scope, limit: limit.filter(|&limit| limit > 0).unwrap_or(MAX_SHOWN) }))
    }
}

#[async_trait]
impl Invocation for Find {
    fn action(&self) -> Action {
        Action::new(
            format!("Find {}", self.pattern),
            Effect::Read { paths: self.scope.walk.starts().to_vec() },
        )
    }

    async fn execute(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let context = context.clone();
        blocking::run(move || {
            let screen = context.gate.screen();
            let walk = &self.scope.walk;
            let found = walk.collect(
                MAX_COUNTED,
                || context.cancel.is_cancelled(),
                |entry| self.scope.has(entry) && screen.shows_name("glob", &entry.path),
            );
            let found = found.map_err(|error| context.explain(&walk.starts()[0], error))?;
            let (names, shown) = fit_lines(
                found.iter().take(self.limit).map(|entry| context.workspace.name(&entry.path) + "\n"),
            );
            Ok(ToolOutput::from(match found.len() - shown {
                0 if shown == 0 => self.describe_miss(&context),
                0 => names,
                more => format!("{names}[At least {more} more. Narrow the pattern.]"),
            }))
        })
        .await
    }
}

impl Find {
    fn describe_miss(&self, context: &ToolContext) -> String {
        let walk = &self.scope.walk;
        let screen = context.gate.screen();
        let is_match = |entry: &WalkEntry| {
            entry.is_folder && self.scope.has_path(&entry.path) && screen.shows_name("glob", &entry.path)
        };
        let folders =
            walk.collect(MAX_COUNTED, || context.cancel.is_cancelled(), is_match).unwrap_or_default();
        let (folders, _) = fit_lines(
            folders
                .iter()
                .take(self.limit)
                .map(|entry| format!("\n{}/", context.workspace.name(&entry.path))),
        );
        if !folders.is_empty() {
            return format!("No file matches {}, but these folders do:{folders}", self.pattern);
        }
        let skipped = describe_skipped(walk, context, "glob", |path| self.scope.has_path(path));
        format!("No file matches {}.{skipped}", self.pattern)
    }
}
