//! The `list_directory` tool lists what one folder holds.

use std::path::PathBuf;

use async_trait::async_trait;
use globset::GlobSet;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Invocation, Tool, ToolContext, ToolError, ToolOutput, fit_lines, parse, schema_of, search};
use crate::api::{Action, Effect, ToolSpec};
use crate::sys::blocking;
use crate::workspace::Walk;

const MAX_ENTRIES: usize = 50_000;

pub struct ListDirectory;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// Absolute, or relative to the project.
    #[serde(default)]
    #[schemars(!default)]
    path: String,
    /// Globs of names to leave out.
    ignore: Option<Vec<String>>,
    include_ignored: Option<bool>,
    #[schemars(extend("hidden" = true))]
    file_filtering_options: Option<Filtering>,
}

#[derive(Deserialize, JsonSchema)]
struct Filtering {
    respect_git_ignore: Option<bool>,
}

struct List {
    folder: PathBuf,
    name: String,
    ignored: Vec<GlobSet>,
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
        let Arguments { path, ignore, include_ignored, file_filtering_options } = parse(arguments)?;
        let folder = context.resolve(&path).await?;
        let ignored =
            ignore.iter().flatten().map(|pattern| search::compile_glob(pattern)).collect::<Result<_, _>>()?;
        let mut walk = context.workspace.walk(Some(&folder));
        walk.max_depth = Some(1);
        walk.honours_ignore_files = file_filtering_options
            .and_then(|options| options.respect_git_ignore)
            .unwrap_or(include_ignored != Some(true));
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
                .map_err(|error| context.explain(&self.folder, error))?;
            if entries.iter().any(|entry| entry.path == self.folder) {
                return Err(context.error_in(&self.folder, "is a file. Use read_file"));
            }
            let mut names = self.walk.top_names(&entries);
            names.retain(|name| !self.ignored.iter().any(|glob| glob.is_match(name.trim_end_matches('/'))));
            let (lines, shown) = fit_lines(names.iter().map(|name| format!("{name}\n")));
            Ok(ToolOutput::from(match names.len() - shown {
                0 if shown == 0 => {
                    let skipped = search::describe_skipped(&self.walk, &context, "list_directory", |_| true);
                    let is_empty = skipped.is_empty() && entries.is_empty();
                    format!(
                        "{} {}.{skipped}",
                        self.name,
                        if is_empty { "is empty" } else { "has nothing to list" }
                    )
                }
                0 => lines,
                more => format!("{lines}[At least {more} more. Use glob to narrow them.]"),
            }))
        })
        .await
    }
}
