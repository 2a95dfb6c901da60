//! This module renders a prompt as the model sees it: the user's words, then their editor's state.

use std::sync::Arc;

use super::mentions::{self, Mentioned};
use crate::api::text::{fenced, shorten};
use crate::api::{Content, Focus, Prompt};
use crate::permissions::Screen;
use crate::sys::{Secrets, blocking};
use crate::workspace::{Seen, Workspace};

/// What follows this marker in a prompt is not in the user's words.
pub const EDITOR_CONTEXT: &str = "\n\n<editor_context>";

const MAX_OPEN_FILES: usize = 20;
const MAX_DIAGNOSTICS: usize = 20;
const MAX_DIAGNOSTIC_CHARS: usize = 2_000;
const MAX_EXCERPT_CHARS: usize = 25_000;

/// Renders the prompt for the model. Mentions count only in `typed`, and not in output that a command has put
/// into the prompt.
pub async fn render(
    prompt: &Prompt,
    typed: &str,
    workspace: &Arc<Workspace>,
    screen: &Screen,
    seen: &Seen,
    secrets: &Secrets,
) -> Vec<Content> {
    // A key binding sends the cursor's line whether or not the user means to, so a denied file is left out. A
    // file that needs approval, such as `.env`, is only named, and reading it asks the user.
    let owned_screen = screen.clone();
    let path = prompt.focus.as_ref().map(|focus| focus.path.clone());
    let (is_denied, is_open) = blocking::run(move || match path {
        Some(path) => (owned_screen.denial(&path).is_some(), owned_screen.is_open_to("read_file", &path)),
        None => (false, true),
    })
    .await;
    let mut sections: Vec<String> = Vec::new();
    if let Some(focus) = &prompt.focus
        && !is_denied
    {
        seen.touch(&focus.path);
        sections.push(describe_focus(focus, is_open, workspace));
    }

    if !prompt.diagnostics.is_empty() && is_open {
        let listed = prompt.diagnostics.iter().take(MAX_DIAGNOSTICS).map(|diagnostic| {
            let source = diagnostic.source.as_ref().map(|source| format!(" ({source})")).unwrap_or_default();
            format!(
                "\n- line {}{source}: {}",
                diagnostic.line + 1,
                shorten(&diagnostic.message, MAX_DIAGNOSTIC_CHARS)
            )
        });
        sections.push(format!("Diagnostics:{}", listed.collect::<String>()));
    }

    let open: Vec<String> = workspace
        .buffers
        .documents()
        .iter()
        .take(MAX_OPEN_FILES)
        .map(|buffer| workspace.name(&buffer.path))
        .collect();
    if !open.is_empty() {
        sections.push(format!("Open files: {}", open.join(", ")));
    }

    let mut images = Vec::new();
    for (path, content) in mentions::read(typed, workspace, screen).await {
        let name = workspace.name(&path);
        if content.is_ok() {
            seen.touch(&path);
        }
        sections.push(match content {
            Ok(Mentioned::Text(text)) => {
                if text.chars().nth(MAX_EXCERPT_CHARS).is_none() {
                    seen.note_whole(&path, &text);
                }
                format!("Mentioned file {name}:\n{}", excerpt(&text))
            }
            Ok(Mentioned::Image(image)) => {
                images.push(Content::Image(image));
                format!("Mentioned picture {name} follows.")
            }
            Err(reason) => format!("Mentioned path {name} {reason}."),
        });
    }

    let mut text = prompt.text.clone();
    if !sections.is_empty() {
        text += &format!(
            "{EDITOR_CONTEXT}\n{}\n</editor_context>",
            secrets.scrub_for_model(&sections.join("\n"))
        );
    }
    let attachments = prompt.attachments.iter().map(|attachment| match attachment {
        Content::Text(text) => Content::Text(secrets.scrub_for_model(text)),
        Content::Image(_) => attachment.clone(),
    });
    [Content::Text(text)].into_iter().chain(images).chain(attachments).collect()
}

fn describe_focus(focus: &Focus, may_quote: bool, workspace: &Workspace) -> String {
    let name = workspace.name(&focus.path);
    let first = focus.lines.start() + 1;
    let last = focus.lines.end() + 1;
    let lines = if first == last { format!("line {first}") } else { format!("lines {first}-{last}") };
    match focus.selection.as_ref().filter(|_| may_quote) {
        Some(selection) => format!("Current file: {name}\nSelected, {lines}:\n{}", excerpt(selection)),
        None => format!("Current file: {name}, near {lines}"),
    }
}

fn excerpt(text: &str) -> String {
    let shown = shorten(text, MAX_EXCERPT_CHARS);
    let note = if shown == text { "" } else { "\n(Cut short: use read_file for the rest.)" };
    fenced("", &shown) + note
}
