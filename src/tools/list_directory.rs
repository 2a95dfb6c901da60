//! The `list_directory` tool lists what one folder holds.

use std::collections::BTreeSet;
use std::path::PathBuf;

use async_trait::async_trait;
use globset::GlobMatcher;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Invocation, Tool, ToolContext, ToolError, ToolOutput, fit_lines, glob, parse, schema_of};
use crate::api::{Action, Effect, ToolSpec};
use crate::sys::blocking;
use crate::workspace::{Walk, WalkEntry};

const MAX_ENTRIES: usize = 50_000;

pub struct ListDirectory;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// Absolute, or relative to the project.
    path: String,
    /// Globs of names to leave out.
    ignore: Option<Vec<String>>,
    #[schemars(skip)]
    file_filtering_options: Option<Filtering>,
}

#[derive(Deserialize)]
struct Filtering {
    respect_git_ignore: Option<bool>,
}

struct List {
    folder: PathBuf,
    name: String,
    ignored: Vec<GlobMatcher>,
    walk: Walk,
}

#[async_trait]
impl Tool for ListDirectory {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "list_directory",
            description: "List one folder, skipping ignored entries. Folders end in a slash.",
            parameters: schema_of::<Arguments>(),
        }
    }

    fn is_read_only(&self) -> bool {
        true
    }

    fn is_deferred(&self) -> bool {
        true
    }

    async fn prepare(
        &self,
        arguments: Value,
        context: &ToolContext,
    ) -> Result<Box<dyn Invocation>, ToolError> {
        let Arguments { path, ignore, file_filtering_options } = parse(arguments)?;
        let folder = context.resolve(&path).await?;
        let ignored =
            ignore.iter().flatten().map(|pattern| glob::compile(pattern)).collect::<Result<_, _>>()?;
        let mut walk = context.workspace.walk(Some(&folder));
        walk.max_depth = Some(1);
        walk.honour_git_ignore =
            file_filtering_options.and_then(|options| options.respect_git_ignore).unwrap_or(true);
        Ok(Box::new(List { name: context.workspace.name(&folder), folder, ignored, walk }))
    }
}

#[async_trait]
impl Invocation for List {
    fn action(&self) -> Action {
        Action::new(format!("List {}", self.name), Effect::Read { paths: vec![self.folder.clone()] })
    }

    async fn execute(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let context = context.clone();
        blocking::run(move || {
            let screen = context.gate.screen();
            let entries = self
                .walk
                .collect(
                    MAX_ENTRIES,
                    || context.cancel.is_cancelled(),
                    |entry| screen.shows_name("list_directory", &entry.path),
                )
                .map_err(|error| context.error_in(&self.folder, error))?;
            if entries.iter().any(|entry| entry.path == self.folder) {
                return Err(context.error_in(&self.folder, "is a file. Use read_file"));
            }
            let names: BTreeSet<String> = entries.iter().filter_map(|entry| self.line(entry)).collect();
            let (lines, shown) = fit_lines(&names);
            Ok(ToolOutput::from(match names.len() - shown {
                0 if shown == 0 => format!("{} is empty.", self.name),
                0 => lines,
                more => format!("{lines}[At least {more} more. Use glob to narrow them.]"),
            }))
        })
        .await
    }
}

impl List {
    /// Returns the entry's line in the listing. An unsaved buffer can lie in a folder that is not on disk
    /// yet, and then the line names that folder.
    fn line(&self, entry: &WalkEntry) -> Option<String> {
        let mut parts = self.walk.relative(&entry.path).iter();
        let name = parts.next().filter(|name| !self.ignored.iter().any(|glob| glob.is_match(name)))?;
        let slash = if entry.is_folder || parts.next().is_some() { "/" } else { "" };
        Some(format!("{}{}\n", name.display(), slash))
    }
}
