//! This module renders a prompt as the model sees it: the user's words, then their editor's state.

use std::sync::Arc;

use super::attachments::{Attachments, describe_lines};
use super::mentions::Mentions;
use crate::api::text::{counted, shorten};
use crate::api::{Content, Focus, Prompt};
use crate::permissions::Screen;
use crate::sys::{Secrets, blocking};
use crate::workspace::{Seen, Workspace};

/// What follows this marker in a prompt is not in the user's words.
pub const EDITOR_CONTEXT: &str = "\n\n<editor_context>";

const MAX_OPEN_FILES: usize = 20;
const MAX_DIAGNOSTICS: usize = 20;
const MAX_DIAGNOSTIC_CHARS: usize = 2_000;

pub struct Rendered {
    pub content: Vec<Content>,
    /// What went with the user's words, and what did not and why, in words for the user.
    pub attached: Vec<String>,
    pub problems: Vec<String>,
}

/// Renders the prompt for the model. Mentions count only in `typed`, and not in output that a command has put
/// into the prompt.
pub async fn render(
    prompt: &Prompt,
    typed: &str,
    workspace: &Arc<Workspace>,
    screen: &Screen,
    seen: &Seen,
    secrets: &Secrets,
) -> Rendered {
    // A key binding sends the cursor's line whether or not the user means to, so a denied file is left out. A
    // file that needs approval, such as `.env`, is only named, and reading it asks the user.
    let owned_screen = screen.clone();
    let path = prompt.focus.as_ref().map(|focus| focus.path.clone());
    let (is_denied, is_open) = blocking::run(move || match path {
        Some(path) => (owned_screen.denial(&path).is_some(), owned_screen.is_open_to("read_file", &path)),
        None => (false, true),
    })
    .await;
    let mut attachments = Attachments { secrets: secrets.clone(), ..Attachments::default() };
    if let Some(focus) = &prompt.focus
        && !is_denied
    {
        seen.touch(&focus.path);
        add_focus(focus, is_open, workspace, &mut attachments);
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
        attachments.sections.push(format!("Diagnostics:{}", listed.collect::<String>()));
        attachments.labels.push(counted(prompt.diagnostics.len().min(MAX_DIAGNOSTICS), "diagnostic"));
    }

    let open: Vec<String> = workspace
        .buffers
        .documents()
        .iter()
        .take(MAX_OPEN_FILES)
        .map(|buffer| workspace.name(&buffer.path))
        .collect();
    if !open.is_empty() {
        attachments.sections.push(format!("Open files: {}", open.join(", ")));
    }

    Mentions { prompt, workspace, screen, seen, attachments: &mut attachments }.attach_all(typed).await;
    let Attachments { sections, images, mut labels, problems, .. } = attachments;
    let pictures = prompt.attachments.iter().filter_map(Content::image).count();
    if pictures > 0 {
        labels.push(counted(pictures, "picture"));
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
    let content =
        [Content::Text(text)].into_iter().chain(images.into_iter().map(Content::Image)).chain(attachments);
    Rendered { content: content.collect(), attached: labels, problems }
}

fn add_focus(focus: &Focus, may_quote: bool, workspace: &Workspace, attachments: &mut Attachments) {
    let name = workspace.name(&focus.path);
    let numbers = describe_lines(&focus.lines);
    let lines = format!("line{} {numbers}", if numbers.contains('-') { "s" } else { "" });
    match focus.selection.as_ref().filter(|_| may_quote) {
        Some(selection) => {
            attachments.add(
                &format!("{name}:{numbers}"),
                &format!("Current file: {name}\nSelected, {lines}"),
                selection,
            );
        }
        None if focus.has_lines => attachments.sections.push(format!("Current file: {name}, near {lines}")),
        None => attachments.sections.push(format!("Current file: {name}")),
    }
}
