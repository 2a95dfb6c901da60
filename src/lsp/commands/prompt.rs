//! This module builds a prompt from a command's arguments or from the chat's draft.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::Value;
use tower_lsp::lsp_types::{Range, Url};

use super::arguments::{number, word};
use crate::agent::FINISH;
use crate::agent::commands::{self, ARENA_USAGE};
use crate::api::text::slash_command;
use crate::api::{Command, Contest, Diagnostic, Focus, Prompt};
use crate::api::{Content, Location, Quote};
use crate::context::DIAGNOSTICS;
use crate::lsp::names::DIAGNOSTIC_SOURCE;
use crate::lsp::session::Session;
use crate::lsp::state::place::Place;
use crate::lsp::state::request::ViewRequest;
use crate::lsp::{positions, uris};
use crate::sys::blocking;
use crate::workspace::{self, MAX_IMAGE_BYTES};
use crate::workspace::{BufferKind, BufferView};

const USAGE: &str = "emend.prompt takes \"text\", or \"file\" first last \"text\"";

#[derive(Deserialize)]
struct ObjectForm {
    prompt: String,
    uri: Option<String>,
    range: Option<Range>,
    diagnostics: Option<Value>,
    conversation: Option<Value>,
    /// Each picture is in Base64.
    pictures: Option<Vec<String>>,
    #[serde(rename = "pictureUris")]
    picture_uris: Option<Vec<Url>>,
    offered: Option<BTreeMap<String, Vec<OfferedText>>>,
}

#[derive(Deserialize)]
struct OfferedText {
    text: String,
    uri: Option<Url>,
}

/// This type has only the fields that matter here, so that any editor's own diagnostics fit.
#[derive(Deserialize)]
struct ReportedDiagnostic {
    range: Range,
    message: String,
    source: Option<String>,
}

#[derive(Default)]
struct Given {
    text: String,
    file: Option<String>,
    lines: Option<RangeInclusive<usize>>,
    diagnostics: Vec<Diagnostic>,
    conversation: Option<String>,
    pictures: Vec<String>,
    picture_files: Vec<PathBuf>,
    offered: BTreeMap<String, Vec<OfferedText>>,
}

pub async fn from_arguments(
    session: &Session,
    arguments: Vec<Value>,
    command: fn(Prompt) -> Command,
) -> Result<(), String> {
    let mut given = parse(arguments)?;
    let conversation = given.conversation.take();
    let (place, prompt) = locate(session, given).await?;
    session.command_in(conversation, command(about_cursor(session, place, prompt)));
    Ok(())
}

/// Starts an arena. The arguments are those of a prompt, and the object may also have `models` and `check`. With no
/// arguments, the chat's draft is the task.
pub async fn for_arena(session: &Session, arguments: Vec<Value>) -> Result<(), String> {
    let options = arguments.first().filter(|first| first.is_object()).cloned().unwrap_or_default();
    let is_draft = arguments.is_empty();
    let (place, prompt) = if is_draft {
        prompt_from_draft(session).map_err(|_| ARENA_USAGE)?
    } else {
        locate(session, parse(arguments).map_err(|_| ARENA_USAGE)?).await?
    };
    let models = match &options["models"] {
        Value::Array(names) => names.iter().filter_map(Value::as_str).map(str::to_owned).collect(),
        other => commands::model_list(other.as_str().unwrap_or_default()),
    };
    let check = options["check"].as_str().map(str::to_owned);
    let contest = Contest { prompt: about_cursor(session, place, prompt.clone()), models, check };
    let command = commands::arena(contest).map_err(|error| error.to_string())?;
    if is_draft {
        session.chat.note_sent(&prompt.text);
    }
    session.send(ViewRequest::Echo(prompt.text));
    session.command(command);
    Ok(())
}

async fn locate(session: &Session, given: Given) -> Result<(Option<Place>, Prompt), String> {
    let Given { text, file, lines, diagnostics, pictures, picture_files, offered, .. } = given;
    if text.trim().is_empty() {
        return Err("The prompt is empty".to_owned());
    }
    let (place, focus) = match file {
        Some(file) => place_and_focus(session, &file, lines).await,
        None => (session.view_state.borrow().cursor.clone(), None),
    };
    let (attachments, offered) =
        blocking::run(move || (decode(&pictures), offered.into_iter().map(quotes).collect())).await;
    Ok((
        place,
        Prompt {
            text,
            focus,
            diagnostics,
            attachments: attachments?,
            picture_files,
            offered,
            ..Prompt::default()
        },
    ))
}

fn decode(pictures: &[String]) -> Result<Vec<Content>, String> {
    let picture =
        |base64: &String| Some(Content::Image(workspace::as_image(&BASE64_STANDARD.decode(base64).ok()?)?));
    let megabytes = MAX_IMAGE_BYTES as f64 / 1e6;
    pictures
        .iter()
        .map(picture)
        .collect::<Option<_>>()
        .ok_or(format!("Not sent: a picture must be a PNG, JPEG, GIF or WebP of up to {megabytes} MB"))
}

/// This function blocks.
fn quotes((name, texts): (String, Vec<OfferedText>)) -> (String, Vec<Quote>) {
    let quote = |OfferedText { text, uri }| {
        let path = uri.as_ref().map(uris::key_of);
        Quote {
            text,
            at: path.map(|path| Location { path: workspace::real_path(&path).unwrap_or(path), line: 0 }),
        }
    };
    (name, texts.into_iter().map(quote).collect())
}

pub fn from_chat(session: &Session) -> Result<(), String> {
    let (place, prompt) = prompt_from_draft(session)?;
    session.chat.note_sent(&prompt.text);
    session.command(Command::Prompt(about_cursor(session, place, prompt)));
    Ok(())
}

fn prompt_from_draft(session: &Session) -> Result<(Option<Place>, Prompt), String> {
    let (place, text) = session
        .chat
        .draft(&session.workspace)
        .ok_or("Write a message under the chat's last heading first")?;
    Ok((Some(place), Prompt { text, ..Prompt::default() }))
}

/// With no focus of its own, a prompt is about wherever the user last was. Its answer will be shown at `place`.
fn about_cursor(session: &Session, place: Option<Place>, mut prompt: Prompt) -> Prompt {
    let cursor = session.view_state.borrow().cursor.clone();
    if prompt.focus.is_none()
        && let Some(at) = cursor
        && let Some(buffer) = session.workspace.buffers.get(&at.key)
    {
        let has_lines = session.view_state.borrow().has_cursor_line;
        prompt.focus =
            Some(Focus { path: buffer.path, lines: at.line..=at.line, selection: None, has_lines });
    }
    add_reported(session, &mut prompt);
    if slash_command(&prompt.text).is_some_and(|(name, _)| name.eq_ignore_ascii_case(FINISH)) {
        prompt.changed_declarations = session.predictor.changed_declarations();
        session.predictor.note_finished();
    }
    let selected = prompt.focus.as_ref().filter(|focus| focus.selection.is_some());
    let more_lines = selected.map_or(0, |focus| focus.lines.end() - focus.lines.start());
    session.track(|view_state| (view_state.prompt_place, view_state.more_prompt_lines) = (place, more_lines));
    prompt
}

/// A key in Helix cannot send diagnostics, so those of the last request for code actions stand in, if they still hold.
fn add_reported(session: &Session, prompt: &mut Prompt) {
    let view_state = session.view_state.borrow();
    let Some(reported) = &view_state.reported else { return };
    let Some(buffer) =
        session.workspace.buffers.get(&reported.key).filter(|buffer| buffer.version == reported.version)
    else {
        return;
    };
    if let Some(focus) =
        prompt.focus.as_ref().filter(|focus| focus.path == buffer.path && prompt.diagnostics.is_empty())
    {
        prompt.diagnostics =
            reported.diagnostics.iter().filter(|found| focus.lines.contains(&found.line)).cloned().collect();
    }
    let quote = |found: &Diagnostic| Quote {
        text: format!("{}:{}: {}", session.workspace.name(&buffer.path), found.line + 1, found.message),
        at: Some(Location { path: buffer.path.clone(), line: found.line }),
    };
    prompt.offered.insert(DIAGNOSTICS.to_owned(), reported.diagnostics.iter().map(quote).collect());
}

fn parse(mut arguments: Vec<Value>) -> Result<Given, String> {
    match arguments.as_mut_slice() {
        [Value::String(text)] => Ok(Given { text: std::mem::take(text), ..Given::default() }),
        [Value::String(file), first, last, Value::String(text)] => {
            let line =
                |value: &Value| number(value).map(|line| (line as usize).saturating_sub(1)).ok_or(USAGE);
            let first = line(first)?;
            let last = line(last)?;
            Ok(Given {
                text: std::mem::take(text),
                file: Some(std::mem::take(file)),
                lines: Some(first.min(last)..=first.max(last)),
                ..Given::default()
            })
        }
        [object @ Value::Object(_)] => {
            let invalid = |error: &dyn std::fmt::Display| format!("emend.prompt: {error}");
            let form: ObjectForm =
                serde_path_to_error::deserialize(object.take()).map_err(|error| invalid(&error))?;
            // Lua sends an empty list as an empty object.
            let listed = form
                .diagnostics
                .filter(Value::is_array)
                .map(serde_path_to_error::deserialize::<_, Vec<ReportedDiagnostic>>);
            let diagnostics = listed.transpose().map_err(|error| invalid(&error))?.into_iter().flatten();
            let diagnostics = diagnostics.filter(|found| found.source.as_deref() != Some(DIAGNOSTIC_SOURCE));
            let diagnostics = diagnostics.map(|found| Diagnostic {
                line: found.range.start.line as usize,
                source: found.source,
                message: found.message,
            });
            Ok(Given {
                text: form.prompt,
                file: form.uri,
                lines: form.range.map(positions::lines_of),
                diagnostics: diagnostics.collect(),
                conversation: word(form.conversation.as_slice()),
                pictures: form.pictures.unwrap_or_default(),
                picture_files: form.picture_uris.iter().flatten().map(uris::key_of).collect(),
                offered: form.offered.unwrap_or_default(),
            })
        }
        _ => Err(USAGE.to_owned()),
    }
}

pub(super) async fn place_and_focus(
    session: &Session,
    file: &str,
    lines: Option<RangeInclusive<usize>>,
) -> (Option<Place>, Option<Focus>) {
    let workspace = &session.workspace;
    let name = Url::parse(file).map_or_else(|_| PathBuf::from(file), |uri| uris::key_of(&uri));
    let path = workspace.resolve(&name.to_string_lossy()).await.ok();
    let open = workspace
        .buffers
        .get(&name)
        .or_else(|| workspace.buffers.at(path.as_ref()?))
        .or_else(|| find_by_suffix(session, &name));
    let Some(buffer) = open else {
        return (
            session.view_state.borrow().cursor.clone(),
            path.map(|path| Focus {
                path,
                has_lines: lines.is_some(),
                lines: lines.unwrap_or(0..=0),
                selection: None,
            }),
        );
    };
    let clamp = |line: &usize| positions::last_line(&buffer.rope).min(*line);
    let lines = lines.map(|lines| clamp(lines.start())..=clamp(lines.end()));
    let selection = lines
        .as_ref()
        .map(|lines| positions::text_of(&buffer.rope, lines))
        .filter(|text| !text.trim().is_empty() && buffer.kind != BufferKind::OutOfStep);
    let has_lines = lines.is_some();
    let lines = lines.unwrap_or(0..=0);
    let place = Place { key: buffer.key, line: *lines.start() };
    if buffer.kind == BufferKind::Internal {
        return (Some(place), None);
    }
    (Some(place), Some(Focus { path: buffer.path, lines, selection, has_lines }))
}

/// Finds the buffer whose path ends with `name`. Helix names a buffer relative to its own working directory, which
/// need not be a root.
fn find_by_suffix(session: &Session, name: &Path) -> Option<BufferView> {
    session
        .workspace
        .buffers
        .all()
        .into_iter()
        .find(|buffer| name.is_relative() && buffer.key.ends_with(name))
}
