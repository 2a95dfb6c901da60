//! The `lsp` tool reports what language servers know of the code, or else what its syntax shows, and has them refactor it.

mod listing;
mod refactor;
mod syntax;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use self::listing::unanswerable;
use super::{Invocation, Tool, ToolContext, ToolError, ToolOutput, parse, schema_of};
use crate::api::text::{is_word_character, one_line};
use crate::api::{Action, Effect, ToolSpec};
use crate::language_servers::Unanswered;
use crate::sys::blocking;
use crate::workspace::{Findings, Lookup, Query};

const DEFAULT_LIMIT: usize = 200;

pub struct Lsp;

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum Operation {
    GoToDefinition,
    GoToImplementation,
    FindReferences,
    Hover,
    DocumentSymbol,
    WorkspaceSymbol,
    Diagnostics,
    WorkspaceDiagnostics,
    Rename,
    CodeActions,
    ApplyCodeAction,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Arguments {
    operation: Operation,
    file_path: Option<String>,
    /// From 1.
    line: Option<usize>,
    #[schemars(extend("hidden" = true))]
    character: Option<usize>,
    #[schemars(extend("hidden" = true))]
    end_line: Option<usize>,
    /// The name on that line; for workspaceSymbol part of a name; for applyCodeAction the action's title.
    query: Option<String>,
    /// For rename.
    new_name: Option<String>,
    #[schemars(extend("hidden" = true))]
    limit: Option<usize>,
    /// How many findings to skip. The note on a cut list names it.
    #[schemars(extend("hidden" = true))]
    offset: Option<usize>,
}

/// A prepared call of the `lsp` tool. The name's place in its line is found only once the gate has allowed
/// reading the file.
struct Request {
    title: String,
    query: Query,
    name: Option<String>,
    character: Option<usize>,
    /// The findings that are asked for, counted from 0.
    page: Range<usize>,
    paths: Vec<PathBuf>,
}

#[async_trait]
impl Tool for Lsp {
    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: "lsp",
            description: "Ask language servers, or have one rename a symbol in every file or apply a quick fix. Symbols work without one.",
            parameters: schema_of::<Arguments>(),
        }
    }

    fn is_read_only(&self) -> bool {
        true
    }

    fn writes_with(&self, arguments: &Value) -> bool {
        // Arguments are mended later, so whatever is not plainly a question counts as a change.
        !serde_json::from_value(arguments["operation"].clone())
            .is_ok_and(|operation| !matches!(operation, Operation::Rename | Operation::ApplyCodeAction))
    }

    async fn prepare(
        &self,
        arguments: Value,
        context: &ToolContext,
    ) -> Result<Box<dyn Invocation>, ToolError> {
        let Arguments {
            operation,
            file_path,
            line,
            character,
            end_line,
            query: name,
            new_name,
            limit,
            offset,
        } = parse(arguments)?;
        let needs = |what: &str| ToolError(format!("This operation needs {what}. Add it and call again."));
        let name = name.map(|name| name.trim().to_owned()).filter(|name| !name.is_empty());
        let file = context.resolve_optional(file_path.as_deref()).await?;
        let shown = file.as_ref().map(|path| context.workspace.name(path)).unwrap_or_default();
        let path = || file.clone().ok_or_else(|| needs("filePath"));
        let at = |lookup, verb: &str| {
            let line = line.filter(|&line| line > 0).ok_or_else(|| needs("line, from 1"))?;
            let subject = name.as_ref().map_or("the name".to_owned(), |name| format!("`{name}`"));
            let query = Query::At { lookup, path: path()?, line: line - 1, before: String::new() };
            Ok::<_, ToolError>((query, format!("{verb} {subject} at {shown}:{line}")))
        };
        let actions = || {
            let first = line.unwrap_or(1).max(1) - 1;
            let lines = first..=end_line.map_or(first, |last| last.saturating_sub(1)).max(first);
            Ok::<_, ToolError>(Query::Actions { path: path()?, lines, title: None })
        };
        let wait = context.diagnostics_wait;
        let (query, title) = match operation {
            Operation::GoToDefinition => at(Lookup::Definition, "Find the definition of")?,
            Operation::GoToImplementation => at(Lookup::Implementation, "Find what implements")?,
            Operation::FindReferences => at(Lookup::References, "Find the uses of")?,
            Operation::Hover => at(Lookup::Hover, "Look up")?,
            Operation::Rename => {
                let new_name = new_name.map(|name| name.trim().to_owned()).filter(|name| !name.is_empty());
                let new_name = new_name.ok_or_else(|| needs("newName"))?;
                let (mut query, _) = at(Lookup::Rename(new_name.clone()), "Rename")?;
                refactor::must_be_readable(&path()?, context).await?;
                let old_name = find_name(&mut query, name.as_deref(), character, context).await?;
                return refactor::rename(query, old_name, new_name, context).await;
            }
            Operation::ApplyCodeAction => {
                let title = name.as_deref().ok_or_else(|| needs("the action's title as query"))?;
                refactor::must_be_readable(&path()?, context).await?;
                return refactor::apply_action(actions()?, title, context).await;
            }
            Operation::CodeActions => {
                (actions()?, format!("List the code actions at {shown}:{}", line.unwrap_or(1)))
            }
            Operation::DocumentSymbol => (Query::Outline(path()?), format!("Outline {shown}")),
            Operation::WorkspaceSymbol => {
                let name = name.clone().ok_or_else(|| needs("query"))?;
                (Query::Symbols(name.clone()), format!("Find symbols like {name}"))
            }
            Operation::Diagnostics if file.is_some() => {
                (Query::Diagnostics { path: file.clone(), wait }, format!("List the problems in {shown}"))
            }
            Operation::Diagnostics | Operation::WorkspaceDiagnostics => {
                (Query::Diagnostics { path: None, wait }, "List the project's problems".to_owned())
            }
        };
        let paths = query.path().map_or_else(|| context.workspace.roots.all(), |path| vec![path.to_owned()]);
        let limit = limit.filter(|&limit| limit > 0).unwrap_or(DEFAULT_LIMIT);
        let offset = offset.unwrap_or(0);
        let page = offset..offset.saturating_add(limit);
        Ok(Box::new(Request { title, query, name, character, page, paths }))
    }
}

#[async_trait]
impl Invocation for Request {
    fn action(&self) -> Action {
        Action::new(self.title.clone(), Effect::Read { paths: self.paths.clone() })
    }

    async fn execute(mut self: Box<Self>, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        find_name(&mut self.query, self.name.as_deref(), self.character, context).await?;
        refuse_hover_from_guarded_file(&self.query, context).await?;
        let answered = context.intelligence.query(&self.query).await;
        let (items, caveat) = match (answered, &self.query) {
            (Ok(found), Query::Diagnostics { path, .. }) => {
                let caveat = if path.is_none() {
                    "[Many servers check only the files that are open.]"
                } else if found.is_current && found.may_grow {
                    "[There may be more: a server is still at work, or checks some things only on saving.]"
                } else if found.is_current {
                    ""
                } else {
                    "[No server has said that it has checked the present text.]"
                };
                let mut items = found.items;
                if let Some(path) = path {
                    items.retain(|item| item.path == *path);
                }
                (items, caveat)
            }
            (Ok(Findings { refusal: Some(words), .. }), Query::At { .. } | Query::Actions { .. }) => {
                return Err(ToolError(format!("The language server refused: {words}")));
            }
            (Ok(found), query)
                if !found.items.is_empty() || matches!(query, Query::At { .. } | Query::Actions { .. }) =>
            {
                (found.items, "")
            }
            (_, Query::Outline(path)) => {
                (syntax::outline(path, text_of(path, context).await?, context).await?, syntax::CAVEAT)
            }
            (_, Query::Symbols(name)) => (syntax::search(name.clone(), context).await?, syntax::CAVEAT),
            (answered, query) => {
                return Err(unanswerable(query, &answered.err().unwrap_or(Unanswered::NoServer)));
            }
        };
        Ok((listing::of(items, &self.query, self.page, context).await + caveat).into())
    }
}

async fn text_of(path: &Path, context: &ToolContext) -> Result<Arc<str>, ToolError> {
    Ok(context.found(path, context.workspace.read_to_show(path).await).await?.0)
}

/// Completes a query about a name with the name's place in its line, and returns the word that stands there.
async fn find_name(
    query: &mut Query,
    name: Option<&str>,
    character: Option<usize>,
    context: &ToolContext,
) -> Result<String, ToolError> {
    // An editor would make an empty buffer of a file that does not exist.
    let text = match query.path() {
        Some(path) => text_of(path, context).await?,
        None => Default::default(),
    };
    let Query::At { path, line, before, .. } = query else { return Ok(String::new()) };
    let number = *line + 1;
    let content =
        text.lines().nth(*line).ok_or_else(|| context.error_in(path, format!("has no line {number}")))?;
    let start = start_of_name(content, name, character).ok_or_else(|| {
        ToolError(format!("Give a name from line {number} as query. The line is: {}", one_line(content, 300)))
    })?;
    content[..start].clone_into(before);
    let word = &content[before.trim_end_matches(is_word_character).len()..];
    Ok(word[..word.len() - word.trim_start_matches(is_word_character).len()].to_owned())
}

/// A hover quotes the name's definition, with its value and comments, and does not say from which file.
async fn refuse_hover_from_guarded_file(query: &Query, context: &ToolContext) -> Result<(), ToolError> {
    let Query::At { lookup: Lookup::Hover, path, line, before } = query.clone() else { return Ok(()) };
    let lookup = Query::At { lookup: Lookup::Definition, path: path.clone(), line, before };
    // With no answer to this, it cannot be told what a hover would quote.
    let definitions =
        context.intelligence.query(&lookup).await.map_err(|cause| unanswerable(query, &cause))?.items;
    let screen = context.gate.screen();
    let is_guarded = blocking::run(move || {
        let mut other_files = definitions.iter().map(|found| &found.path).filter(|file| **file != path);
        other_files.any(|file| !screen.is_open_to("lsp", file))
    });
    if is_guarded.await {
        return Err(ToolError(
            "That name is defined in a file that may not be read without approval.".to_owned(),
        ));
    }
    Ok(())
}

/// Returns the byte at which the name starts. Of the places where it stands as a whole word, the one nearest
/// to `character` is chosen. `character` counts from 1.
fn start_of_name(line: &str, name: Option<&str>, character: Option<usize>) -> Option<usize> {
    let column =
        character.and_then(|column| line.char_indices().nth(column.saturating_sub(1))).map(|(at, _)| at);
    let Some(name) = name else { return column };
    let is_whole = |&at: &usize| {
        !line[..at].ends_with(is_word_character) && !line[at + name.len()..].starts_with(is_word_character)
    };
    let starts = line.match_indices(name).map(|(at, _)| at).filter(is_whole);
    let start = starts.min_by_key(|at| at.abs_diff(column.unwrap_or(0)))?;
    // In a name such as `module.name`, the last part is meant.
    let trimmed = name.trim_end_matches(|letter| !is_word_character(letter));
    Some(start + trimmed.trim_end_matches(is_word_character).len())
}

#[cfg(test)]
mod tests {
    use super::start_of_name;

    #[test]
    fn a_name_is_found_as_a_whole_word_or_by_its_column() {
        let line = "é = subtotal + total(a.total)";
        assert_eq!(start_of_name(line, Some("total"), None), Some(16));
        assert_eq!(start_of_name(line, Some("total"), Some(26)), Some(24));
        assert_eq!(start_of_name(line, Some("a.total"), None), Some(24));
        assert_eq!(start_of_name(line, None, Some(5)), Some(5));
        assert_eq!(start_of_name(line, Some("tot"), None), None);
        assert_eq!(start_of_name(line, None, None), None);
    }
}
