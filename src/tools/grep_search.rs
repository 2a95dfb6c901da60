//! The `grep_search` tool finds lines, in buffers and on disk.

use std::io::{self, ErrorKind};
use std::path::PathBuf;

use async_trait::async_trait;
use globset::GlobMatcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::sinks::Lossy;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Invocation, Tool, ToolContext, ToolError, ToolOutput, fit_lines, glob, parse, schema_of};
use crate::api::text::{one_line, shorten};
use crate::api::{Action, Effect, ToolSpec};
use crate::sys::blocking;
use crate::workspace::{Walk, WalkEntry};

const DEFAULT_LIMIT: usize = 200;
/// Searching this far past the limit keeps the first results the same from call to call.
const MAX_GATHERED: usize = 5_000;
const MAX_LINE_CHARS: usize = 300;
const MAX_LINE_BYTES: usize = 16 << 20;
const MAX_NAMED_UNFINISHED: usize = 10;

pub struct GrepSearch;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// A ripgrep regular expression, matched within a line. Ignores case unless it has a capital.
    pattern: String,
    /// Only files that match, such as *.py.
    glob: Option<String>,
    /// File or folder to search. Default: the project.
    path: Option<String>,
    /// Most lines to return. Default 200.
    limit: Option<usize>,
}

struct Search {
    pattern: String,
    matcher: RegexMatcher,
    files: Option<FileFilter>,
    walk: Walk,
    limit: usize,
}

struct FileFilter {
    glob: GlobMatcher,
    excludes: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Hit {
    path: PathBuf,
    line: u64,
    text: String,
}

#[derive(Default)]
struct Found {
    hits: Vec<Hit>,
    /// The files that were not searched to their end, each with the reason.
    unfinished: Vec<(PathBuf, String)>,
}

#[async_trait]
impl Tool for GrepSearch {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "grep_search",
            description: "Search file contents, unsaved changes included, skipping ignored and binary files. Returns path:line:text.",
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
        let Arguments { pattern, glob, path, limit } = parse(arguments)?;
        let source = pattern.clone();
        let matcher = blocking::run(move || {
            RegexMatcherBuilder::new()
                .case_smart(true)
                .multi_line(true)
                .crlf(true)
                .line_terminator(Some(b'\n'))
                .build(&source)
        })
        .await;
        let matcher = matcher.map_err(|error| {
            ToolError(format!(
                "The pattern is not a valid regular expression: {}",
                one_line(&error.to_string(), 300)
            ))
        })?;
        let filter = |pattern: String| {
            Ok(FileFilter {
                glob: glob::compile(pattern.trim_start_matches('!'))?,
                excludes: pattern.starts_with('!'),
            })
        };
        let files = glob.filter(|pattern| !pattern.is_empty()).map(filter).transpose()?;
        let walk = context.workspace.walk(context.resolve_optional(path.as_deref()).await?.as_deref());
        Ok(Box::new(Search {
            pattern,
            matcher,
            files,
            walk,
            limit: limit.filter(|&limit| limit > 0).unwrap_or(DEFAULT_LIMIT),
        }))
    }
}

#[async_trait]
impl Invocation for Search {
    fn action(&self) -> Action {
        Action::new(
            format!("Search for {}", self.pattern),
            Effect::Read { paths: self.walk.starts().to_vec() },
        )
    }

    async fn execute(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let context = context.clone();
        blocking::run(move || {
            let Found { hits, mut unfinished } = self.gather(&context)?;
            let line =
                |hit: &Hit| format!("{}:{}:{}\n", context.workspace.name(&hit.path), hit.line, hit.text);
            let (lines, shown) = fit_lines(hits.iter().take(self.limit).map(line));
            let mut text = match hits.len() - shown {
                0 if shown == 0 => "No line matches.".to_owned(),
                0 => lines,
                more => format!("{lines}[At least {more} more. Narrow the search.]"),
            };
            unfinished.sort();
            for (path, cause) in unfinished.iter().take(MAX_NAMED_UNFINISHED) {
                text += &format!("\n[{} was not searched to its end: {cause}]", context.workspace.name(path));
            }
            Ok(ToolOutput::from(text))
        })
        .await
    }
}

impl Search {
    fn gather(&self, context: &ToolContext) -> Result<Found, ToolError> {
        let all = Mutex::new(Found::default());
        let may_show = context.gate.screen().text_filter("grep_search", self.walk.starts());
        let walked = self.walk.run(|| {
            let mut searcher = SearcherBuilder::new()
                .binary_detection(BinaryDetection::quit(0))
                .heap_limit(Some(MAX_LINE_BYTES))
                .build();
            let all = &all;
            let may_show = &may_show;
            let matcher = self.matcher.clone();
            move |entry: WalkEntry| {
                let found = if self.wants(&entry) {
                    search(&mut searcher, &matcher, &entry)
                } else {
                    Found::default()
                };
                let is_shown =
                    !(found.hits.is_empty() && found.unfinished.is_empty()) && may_show(&entry.path);
                let mut all = all.lock();
                if is_shown {
                    all.hits.extend(found.hits);
                    all.unfinished.extend(found.unfinished);
                }
                all.hits.len() < MAX_GATHERED && !context.cancel.is_cancelled()
            }
        });
        walked.map_err(|error| context.error_in(&self.walk.starts()[0], error))?;
        let mut all = all.into_inner();
        all.hits.sort();
        Ok(all)
    }

    /// A symlink is not followed, because it may lead out of what the gate allowed.
    fn wants(&self, entry: &WalkEntry) -> bool {
        let passes =
            |filter: &FileFilter| filter.glob.is_match(self.walk.relative(&entry.path)) != filter.excludes;
        !entry.is_folder && !entry.is_symlink && self.files.as_ref().is_none_or(passes)
    }
}

fn search(searcher: &mut Searcher, matcher: &RegexMatcher, entry: &WalkEntry) -> Found {
    let mut hits = Vec::new();
    let sink = Lossy(|line, text: &str| {
        hits.push(Hit { path: entry.path.clone(), line, text: shorten(text.trim_end(), MAX_LINE_CHARS) });
        Ok(hits.len() < MAX_GATHERED)
    });
    let searched = match &entry.buffer {
        Some(buffer) => searcher.search_slice(matcher, buffer.text().as_bytes(), sink),
        None => searcher.search_path(matcher, &entry.path, sink),
    };
    let cause = |error: io::Error| match error.kind() {
        // This is the only error that the searcher itself raises.
        ErrorKind::Other => format!("a line is over the limit of {} MiB", MAX_LINE_BYTES >> 20),
        _ => error.to_string(),
    };
    let mut unfinished = Vec::new();
    if let Err(error) = searched
        && error.kind() != ErrorKind::NotFound
    {
        unfinished.push((entry.path.clone(), cause(error)));
    }
    Found { hits, unfinished }
}
