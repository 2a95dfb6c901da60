//! The `grep_search` tool finds lines, in buffers and on disk.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use async_trait::async_trait;
use grep_regex::RegexMatcherBuilder;
use ignore::types::TypesBuilder;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::describe_skipped;
use super::lines::{Findings, LineSearcher, Query};
use super::scope::Scope;
use crate::api::text::one_line;
use crate::api::{Action, Effect, ToolSpec};
use crate::sys::blocking;
use crate::tools::arguments::Fields;
use crate::tools::{Invocation, Tool, ToolContext, ToolError, ToolOutput, fit_lines, parse, schema_of};
use crate::workspace::WalkEntry;

const DEFAULT_LIMIT: usize = 200;
/// Searching this far past the limit keeps the first results the same from call to call.
const MAX_GATHERED: usize = 5_000;
const MAX_CONTEXT: usize = 200;
const MAX_NAMED_UNFINISHED: usize = 10;

pub struct GrepSearch;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// A ripgrep regular expression, matched within a line.
    pattern: String,
    /// Only files that match, such as *.py. With a ! before it, all others.
    glob: Option<String>,
    /// File or folder to search. Default: the project.
    path: Option<String>,
    /// Lines to show before and after each match.
    context: Option<usize>,
    /// Default: content.
    output_mode: Option<OutputMode>,
    /// Default: only if the pattern has a capital.
    case_sensitive: Option<bool>,
    /// Most matches to return. Default 200.
    limit: Option<usize>,
    #[serde(flatten)]
    more: HiddenArguments,
}

/// Models know these from ripgrep and from other agents, so they are taken without being offered.
#[derive(Deserialize, JsonSchema)]
struct HiddenArguments {
    #[schemars(extend("hidden" = true))]
    before: Option<usize>,
    #[schemars(extend("hidden" = true))]
    after: Option<usize>,
    #[schemars(extend("hidden" = true))]
    ignore_case: Option<bool>,
    #[schemars(extend("hidden" = true))]
    files_only: Option<bool>,
    #[schemars(extend("hidden" = true))]
    fixed_strings: Option<bool>,
    #[schemars(extend("hidden" = true))]
    word: Option<bool>,
    #[schemars(extend("hidden" = true))]
    multiline: Option<bool>,
    #[schemars(extend("hidden" = true))]
    include_ignored: Option<bool>,
    #[schemars(extend("hidden" = true))]
    offset: Option<usize>,
    #[schemars(extend("hidden" = true))]
    exclude: Option<Vec<String>>,
    #[serde(rename = "type")]
    #[schemars(extend("hidden" = true))]
    file_type: Option<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "snake_case")]
enum OutputMode {
    Content,
    #[serde(alias = "files", alias = "files_only")]
    FilesWithMatches,
    Count,
}

struct Search {
    arguments: Arguments,
    scope: Scope,
}

#[async_trait]
impl Tool for GrepSearch {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "grep_search",
            description: "Search file contents, unsaved changes included, skipping ignored and binary files. Returns path:line:text, and path-line-text for context.",
            parameters: schema_of::<Arguments>(),
        }
    }

    fn is_read_only(&self) -> bool {
        true
    }

    fn translate(&self, arguments: &mut Fields) {
        // Lines always have their numbers.
        arguments.retain(|name, _| !["-n", "n", "line_numbers"].contains(&name.as_str()));
        if let Some(globs) = arguments.get("glob").and_then(Value::as_array) {
            let globs: Vec<&str> = globs.iter().filter_map(Value::as_str).collect();
            arguments.insert("glob".to_owned(), globs.join(",").into());
        }
    }

    async fn prepare(
        &self,
        arguments: Value,
        context: &ToolContext,
    ) -> Result<Box<dyn Invocation>, ToolError> {
        let arguments: Arguments = parse(arguments)?;
        let includes_ignored = arguments.more.include_ignored == Some(true);
        let scope =
            Scope::new(arguments.path.as_deref(), &arguments.globs()?, includes_ignored, context).await?;
        Ok(Box::new(Search { arguments, scope }))
    }
}

impl Arguments {
    fn globs(&self) -> Result<Vec<String>, ToolError> {
        // Commas part the globs of a list, except inside braces.
        let mut depth = 0;
        let listed = self.glob.as_deref().unwrap_or_default().split(|character| {
            depth += i32::from(character == '{') - i32::from(character == '}');
            character == ',' && depth == 0
        });
        let mut globs: Vec<String> =
            listed.map(|glob| glob.trim().to_owned()).filter(|glob| !glob.is_empty()).collect();
        if let Some(name) = self.more.file_type.as_deref().filter(|name| !name.is_empty()) {
            if globs.iter().any(|glob| !glob.starts_with('!')) {
                return Err(ToolError("Give either glob or type, and call again.".to_owned()));
            }
            let known =
                TypesBuilder::new().add_defaults().definitions().into_iter().find(|kind| kind.name() == name);
            globs.extend(known.map_or_else(|| vec![format!("*.{name}")], |kind| kind.globs().to_vec()));
        }
        globs.extend(
            self.more.exclude.iter().flatten().map(|glob| format!("!{}", glob.trim_start_matches('!'))),
        );
        Ok(globs)
    }

    fn mode(&self) -> OutputMode {
        if self.more.files_only == Some(true) {
            OutputMode::FilesWithMatches
        } else {
            self.output_mode.unwrap_or(OutputMode::Content)
        }
    }

    fn query(&self, pattern: &str, is_literal: bool, takes_binary: bool) -> Result<Query, grep_regex::Error> {
        let ignores_case = self.more.ignore_case.or(self.case_sensitive.map(|is_sensitive| !is_sensitive));
        let is_multiline = self.more.multiline == Some(true)
            || pattern.contains('\n')
            || (!is_literal && pattern.replace(r"\\", "").replace(r"[^\n", "").contains(r"\n"));
        let matcher = RegexMatcherBuilder::new()
            .case_smart(ignores_case.is_none())
            .case_insensitive(ignores_case == Some(true))
            .fixed_strings(is_literal)
            .word(self.more.word == Some(true))
            .dot_matches_new_line(self.more.multiline == Some(true))
            .multi_line(true)
            .crlf(true)
            .line_terminator((!is_multiline).then_some(b'\n'))
            .build(pattern)?;
        let mode = self.mode();
        let context = |own: Option<usize>| {
            if mode == OutputMode::Content { own.or(self.context).unwrap_or(0).min(MAX_CONTEXT) } else { 0 }
        };
        Ok(Query {
            matcher,
            before: context(self.more.before),
            after: context(self.more.after),
            is_multiline,
            takes_binary,
            most_lines: if mode == OutputMode::Content { MAX_GATHERED } else { 1 },
            counts_all: mode == OutputMode::Count,
        })
    }
}

#[async_trait]
impl Invocation for Search {
    fn action(&self) -> Action {
        let paths = self.scope.walk.starts().to_vec();
        Action::new(format!("Search for {}", self.arguments.pattern), Effect::Read { paths })
    }

    async fn execute(self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let context = context.clone();
        blocking::run(move || self.run(&context).map(ToolOutput::from)).await
    }
}

impl Search {
    fn run(&self, context: &ToolContext) -> Result<String, ToolError> {
        let pattern = &self.arguments.pattern;
        let is_one_file = self.scope.walk.starts().iter().all(|start| start.is_file());
        let query = |pattern: &str, is_literal| self.arguments.query(pattern, is_literal, is_one_file);
        let is_literal = self.arguments.more.fixed_strings == Some(true);
        let (found, note) = match query(pattern, is_literal) {
            Ok(query) => (self.gather(&query, context)?, ""),
            Err(error) => {
                // A pattern such as `open(` is no regular expression, and is meant as text if the text is there.
                let as_text =
                    query(pattern, true).ok().map(|query| self.gather(&query, context)).transpose()?;
                let invalid = || {
                    let problem = one_line(&error.to_string(), 300);
                    ToolError(format!(
                        "The pattern is not a valid regular expression, and no line has it as text: {problem}"
                    ))
                };
                (
                    as_text.filter(|found| !found.is_empty()).ok_or_else(invalid)?,
                    "[The pattern is no regular expression, so it was taken as text.]\n",
                )
            }
        };
        if !found.is_empty() {
            return Ok(note.to_owned() + &self.render(&found, context));
        }
        if !is_literal
            && pattern.contains(r"\|")
            && let Ok(query) = query(&pattern.replace(r"\|", "|"), false)
        {
            let found = self.gather(&query, context)?;
            if !found.is_empty() {
                return Ok(format!(
                    "[Nothing matches \\| as a bar, so it was taken as \"or\".]\n{}",
                    self.render(&found, context)
                ));
            }
        }
        let skipped =
            describe_skipped(&self.scope.walk, context, "grep_search", |path| self.scope.has_path(path));
        Ok(format!("No line matches.{skipped}"))
    }

    fn gather(&self, query: &Query, context: &ToolContext) -> Result<BTreeMap<PathBuf, Findings>, ToolError> {
        let all = Mutex::new(BTreeMap::new());
        let line_count = AtomicUsize::new(0);
        let walk = &self.scope.walk;
        let may_show = context.gate.screen().text_filter("grep_search", walk.starts());
        let walked = walk.run(|| {
            let mut searcher = LineSearcher::new(query);
            let all = &all;
            let line_count = &line_count;
            let may_show = &may_show;
            move |entry: WalkEntry| {
                // The walk follows a link where that is safe, and comes to its target under the real name.
                if self.scope.has(&entry) && !entry.is_symlink {
                    let findings = searcher.search(&entry);
                    if (findings.match_count > 0 || findings.problem.is_some()) && may_show(&entry.path) {
                        line_count.fetch_add(findings.lines.len(), Ordering::Relaxed);
                        all.lock().insert(entry.path, findings);
                    }
                }
                line_count.load(Ordering::Relaxed) < MAX_GATHERED && !context.cancel.is_cancelled()
            }
        });
        walked.map_err(|error| context.explain(&walk.starts()[0], error))?;
        Ok(all.into_inner())
    }

    fn render(&self, found: &BTreeMap<PathBuf, Findings>, context: &ToolContext) -> String {
        let mut results = Vec::new();
        for (path, findings) in found.iter().filter(|(_, findings)| findings.match_count > 0) {
            let name = context.workspace.name(path);
            match self.arguments.mode() {
                OutputMode::FilesWithMatches => results.push(format!("{name}\n")),
                OutputMode::Count => results.push(format!("{name}:{}\n", findings.match_count)),
                OutputMode::Content => add_matches(&mut results, &name, findings),
            }
        }
        let offset = self.arguments.more.offset.unwrap_or(0);
        let limit = self.arguments.limit.filter(|&limit| limit > 0).unwrap_or(DEFAULT_LIMIT);
        let (lines, shown) = fit_lines(results.iter().skip(offset).take(limit));
        let mut text = match results.len().saturating_sub(offset) - shown {
            _ if results.is_empty() => "No line matches.".to_owned(),
            0 if shown == 0 => {
                format!("There are only {} results, so none is at offset {offset}.", results.len())
            }
            0 => lines,
            more => format!("{lines}[At least {more} more. Narrow the search.]"),
        };
        let unfinished = found.iter().filter_map(|(path, findings)| Some((path, findings.problem.as_ref()?)));
        for (path, cause) in unfinished.take(MAX_NAMED_UNFINISHED) {
            text += &format!("\n[{} was not searched to its end: {cause}]", context.workspace.name(path));
        }
        text
    }
}

/// Adds one result for each matching line. It holds the lines around it that no earlier result has.
fn add_matches(results: &mut Vec<String>, name: &str, findings: &Findings) {
    let has_context = findings.lines.iter().any(|line| !line.is_match);
    for group in findings.lines.chunk_by(|line, next| next.number == line.number + 1) {
        let mut result = if has_context && !results.is_empty() { "--\n".to_owned() } else { String::new() };
        let mut has_match = false;
        for line in group {
            if line.is_match && std::mem::replace(&mut has_match, true) {
                results.push(std::mem::take(&mut result));
            }
            let mark = if line.is_match { ':' } else { '-' };
            result += &format!("{name}{mark}{}{mark}{}\n", line.number, line.text);
        }
        results.push(result);
    }
}
