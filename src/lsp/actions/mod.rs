//! This module lists the code actions. Each carries a command, and listing them never involves a model.

mod ai_comment;
mod listing;
mod problems;
mod subject;

use std::ops::RangeInclusive;

use serde_json::{Value, json};
use tower_lsp::lsp_types::{
    CodeAction, CodeActionKind, CodeActionOrCommand, CodeActionParams, CodeActionTriggerKind, Command,
    Diagnostic, Position, Range,
};

use self::problems::{reported, with_findings};
use super::names::{self, DIAGNOSTIC_SOURCE};
use super::places;
use super::predictions::next_edit;
use super::session::Session;
use super::state::files::reviewed_in;
use super::state::place::Place;
use super::state::view_state::ViewState;
use super::{marks, positions, uris};
use crate::agent::{COMMIT_MESSAGE_FILE, FrontEndKind};
use crate::api::text::one_line;
use crate::api::{Location, Undoable, Verdict};
use crate::syntax::SyntaxTrees;
use crate::sys::blocking;
use crate::workspace::{BufferKind, BufferView};

/// The tasks that are offered for a piece of code, each as the verb of its title and its prompt.
const TASKS: &[(&str, &str)] = &[
    (
        "Explain",
        "Explain the selected code: what it does, and whatever in it is not obvious. Change nothing.",
    ),
    (
        "Refactor",
        "Refactor the selected code so that it is simpler to read. Its behaviour and its interface must stay the same.",
    ),
    ("Document", "Document the selected code in the way that this project does. Change nothing else."),
    (
        "Test",
        "Write tests for the selected code where this project keeps its tests, covering the edge cases, and run them.",
    ),
];

pub async fn list(session: &Session, params: CodeActionParams) -> Vec<CodeActionOrCommand> {
    let key = uris::key_of(&params.text_document.uri);
    let buffer = session.workspace.buffers.get(&key);
    let is_chat = buffer.as_ref().is_some_and(|buffer| session.chat.is(&buffer.path));

    // VS Code asks at every move of the cursor, and lights a bulb for any answer.
    let is_unasked = params.context.trigger_kind == Some(CodeActionTriggerKind::AUTOMATIC);

    let cursor = Place { key, line: params.range.start.line as usize };
    let mut custom = Vec::new();
    if buffer.as_ref().is_some_and(|buffer| reviewed_in(&buffer.path).is_some()) {
        session.track(|view_state| view_state.is_in_review = true);
    }
    let mut actions = answers(&session.view_state.borrow(), &cursor, buffer.as_ref());
    let at_changes = marks::commands_at(session, &cursor.key, positions::lines_of(params.range));
    actions.extend(at_changes.into_iter().map(|command| offering(command, CodeActionKind::QUICKFIX)));
    let at_next_edit = next_edit::commands_at(session, &cursor, positions::lines_of(params.range)).await;
    actions.extend(at_next_edit.into_iter().map(|command| offering(command, CodeActionKind::QUICKFIX)));
    let for_review = if is_unasked { Vec::new() } else { marks::other_commands(session, &cursor.key) };
    let has_arena = !is_unasked && {
        let settings = session.settings.borrow();
        !settings.agents.arena_models.is_empty() || settings.models.names().len() > 1
    };
    if is_chat {
        actions.push(action("Send".to_owned(), CodeActionKind::QUICKFIX, names::SEND, Vec::new()));
        actions.extend(cited_places(session, buffer.as_ref(), cursor.line).await);
        if has_arena {
            let title = "Send to the arena".to_owned();
            custom.push(action(title, CodeActionKind::new("agent"), names::ARENA, Vec::new()));
        }
    }
    if let Some(id) = buffer.as_ref().and_then(|buffer| listing::task_at(buffer, cursor.line)) {
        actions.push(action(format!("Stop {id}"), CodeActionKind::QUICKFIX, names::STOP, vec![json!(id)]));
    }
    if let Some(id) = buffer.as_ref().and_then(|buffer| listing::conversation_at_work(buffer, cursor.line)) {
        actions.push(action(
            format!("Switch to {id}"),
            CodeActionKind::QUICKFIX,
            names::RESUME,
            vec![json!(id)],
        ));
    }
    if let Some(id) = buffer.as_ref().and_then(|buffer| listing::conversation_at(buffer, cursor.line)) {
        for (verb, command) in
            [("Resume", names::RESUME), ("Export", names::EXPORT), ("Delete", names::DELETE)]
        {
            actions.push(action(format!("{verb} {id}"), CodeActionKind::QUICKFIX, command, vec![json!(id)]));
        }
    }
    if let Some(buffer) = buffer.filter(|buffer| buffer.kind != BufferKind::Internal) {
        let range = params.range;
        let diagnostics = with_findings(session, &cursor.key, range, params.context.diagnostics);
        session.track(|view_state| {
            view_state.move_cursor(cursor);
            view_state.reported = Some(reported(&buffer, &diagnostics));
        });
        let about = |prompt: &str| vec![json!({ "prompt": prompt, "uri": buffer.uri, "range": range })];
        let is_here = |at: &Location| at.path == buffer.path && positions::lines_of(range).contains(&at.line);
        if let Some(changed) = session
            .predictor
            .changed_declarations()
            .first()
            .filter(|changed| !is_unasked || is_here(&changed.at))
        {
            let title = format!(
                "Finish my edit of `{}`",
                one_line(changed.new_name.as_ref().unwrap_or(&changed.old_name), 40)
            );
            actions.push(action(title, CodeActionKind::QUICKFIX, names::FINISH, Vec::new()));
        }
        if buffer.path.ends_with(COMMIT_MESSAGE_FILE) {
            actions.push(action(
                "Write the commit message".to_owned(),
                CodeActionKind::QUICKFIX,
                names::PROMPT,
                about("/commit"),
            ));
        }
        if !is_unasked {
            custom = session
                .catalog
                .commands(FrontEndKind::Editor)
                .await
                .into_iter()
                .filter(|command| command.is_custom)
                .map(|command| {
                    let title = format!("/{}: {}", command.name, one_line(&command.description, 50));
                    action(
                        title,
                        CodeActionKind::new("agent"),
                        names::PROMPT,
                        about(&format!("/{}", command.name)),
                    )
                })
                .collect();
        }
        // Only a client of emend's own can ask for the words.
        if session.features.has_own_ui && !is_unasked {
            custom.insert(
                0,
                action("Edit with a prompt".to_owned(), CodeActionKind::new("agent"), names::EDIT, about("")),
            );
        }
        let trees = session.trees.clone();
        let prompts = blocking::run(move || prompts(&buffer, range, diagnostics, is_unasked, &trees)).await;
        if has_arena && let Some(arena) = in_arena(&prompts) {
            custom.push(arena);
        }
        actions.extend(prompts);
    }
    actions.extend(for_review.into_iter().map(|command| offering(command, CodeActionKind::new("agent"))));
    if !is_unasked {
        actions.extend(controls(&session.view_state.borrow(), is_chat));
    }
    actions.extend(custom);

    let is_within = |kind: &CodeActionKind, wanted: &CodeActionKind| {
        wanted.as_str().is_empty()
            || format!("{}.", kind.as_str()).starts_with(&format!("{}.", wanted.as_str()))
    };
    let is_wanted = |action: &CodeAction| {
        params.context.only.as_ref().is_none_or(|only| {
            only.iter().any(|wanted| action.kind.iter().any(|kind| is_within(kind, wanted)))
        })
    };
    actions.into_iter().filter(is_wanted).map(CodeActionOrCommand::CodeAction).collect()
}

fn answers(view_state: &ViewState, cursor: &Place, buffer: Option<&BufferView>) -> Vec<CodeAction> {
    let review = buffer.and_then(|buffer| Some((reviewed_in(&buffer.path)?, buffer)));
    let mut actions = Vec::new();
    for pending in &view_state.approvals {
        // A review offers the answers to what it shows, and to nothing else.
        if review.is_some_and(|(shown, _)| shown != pending.approval.id) {
            let title = format!("Review {}", one_line(&pending.approval.question.title, 50));
            actions.push(action(
                title,
                CodeActionKind::QUICKFIX,
                names::REVIEW,
                vec![json!(pending.approval.id)],
            ));
            continue;
        }
        let approval = &pending.approval;
        let first = actions.len();
        for choice in &approval.question.choices {
            let (command, arguments) = names::for_verdict(approval.id, &choice.verdict);
            actions.push(action(choice.sentence.clone(), CodeActionKind::QUICKFIX, command, arguments));
        }
        let hunk = match review {
            Some((_, buffer)) => {
                let starts = buffer
                    .rope
                    .lines()
                    .take(cursor.line + 1)
                    .filter(|line| line.chars().take(4).eq("@@ -".chars()));
                pending.hunk_places.iter().enumerate().nth(starts.count().saturating_sub(1))
            }
            None => pending.hunk_nearest(cursor),
        };
        if let Some((index, place)) = hunk {
            for (verb, is_allowed) in [("Allow", true), ("Reject", false)] {
                let title =
                    format!("{verb} {} at line {}", approval.question.hunks[index].title, place.line + 1);
                let (command, arguments) =
                    names::for_verdict(approval.id, &Verdict::Hunk { index, is_allowed, reason: None });
                // In a review the cursor picks a hunk, so Enter must not answer for all of them.
                let at = if review.is_some() { first + usize::from(!is_allowed) } else { actions.len() };
                actions.insert(at, action(title, CodeActionKind::QUICKFIX, command, arguments));
            }
        }
        actions.push(action(
            "Review it in full".to_owned(),
            CodeActionKind::QUICKFIX,
            names::REVIEW,
            vec![json!(approval.id)],
        ));
    }
    actions
}

fn prompts(
    buffer: &BufferView,
    range: Range,
    diagnostics: Vec<Diagnostic>,
    is_unasked: bool,
    trees: &SyntaxTrees,
) -> Vec<CodeAction> {
    let prompt = |title: String,
                  kind: CodeActionKind,
                  text: &str,
                  lines: &RangeInclusive<usize>,
                  diagnostics: &[Diagnostic]| {
        let range = Range::new(
            Position::new(*lines.start() as u32, 0),
            Position::new((*lines.end() as u32).saturating_add(1), 0),
        );
        action(
            title,
            kind,
            names::PROMPT,
            vec![json!({ "prompt": text, "uri": buffer.uri, "range": range, "diagnostics": diagnostics })],
        )
    };
    let problems: Vec<Diagnostic> =
        diagnostics.into_iter().filter(|found| found.source.as_deref() != Some(DIAGNOSTIC_SOURCE)).collect();
    let mut actions = Vec::new();
    for problem in &problems {
        let title = if problems.len() == 1 {
            "Fix with agent".to_owned()
        } else {
            format!("Fix with agent: {}", one_line(&problem.message, 50))
        };
        let text = format!("Fix the cause of this problem: {}", one_line(&problem.message, 200));
        actions.push(prompt(
            title,
            CodeActionKind::QUICKFIX,
            &text,
            &positions::lines_of(problem.range),
            std::slice::from_ref(problem),
        ));
    }
    for comment in ai_comment::within(&buffer.rope, &positions::lines_of(range)) {
        let text = format!(
            "{}\n\nThis request is the selected `ai:` comment. Remove the comment once it is done.",
            comment.request
        );
        actions.push(prompt(
            format!("Run ai: {}", one_line(&comment.request, 50)),
            CodeActionKind::QUICKFIX,
            &text,
            &comment.lines,
            &problems,
        ));
    }
    if !(is_unasked && range.start == range.end)
        && let Some(subject) = subject::of(buffer, range, trees)
    {
        let task = |(verb, text): &(&str, &str)| {
            prompt(
                format!("{verb} {}", subject.name),
                CodeActionKind::REFACTOR,
                text,
                &subject.lines,
                &problems,
            )
        };
        actions.extend(TASKS.iter().map(task));
    }
    actions
}

/// Returns an action that opens each place that this line of the chat cites.
async fn cited_places(session: &Session, chat: Option<&BufferView>, line: usize) -> Vec<CodeAction> {
    let text =
        chat.and_then(|chat| chat.rope.get_line(line)).map(|line| line.to_string()).unwrap_or_default();
    let open = |place: places::Cited| {
        let title = format!("Open {}", one_line(&place.cited, 60));
        action(
            title,
            CodeActionKind::new("agent"),
            names::OPEN,
            vec![json!(place.uri), json!(place.line + 1)],
        )
    };
    places::cited_in(session, text).await.into_iter().take(5).map(open).collect()
}

/// Returns an action that gives the first of `prompts` that changes code to several models at once.
fn in_arena(prompts: &[CodeAction]) -> Option<CodeAction> {
    let prompt = prompts.iter().find(|prompt| !prompt.title.starts_with(TASKS[0].0))?;
    let arguments = prompt.command.as_ref()?.arguments.clone()?;
    Some(action(format!("Arena: {}", prompt.title), CodeActionKind::new("agent"), names::ARENA, arguments))
}

fn controls(view_state: &ViewState, is_chat: bool) -> Vec<CodeAction> {
    let Undoable { can_undo, can_redo } = view_state.undoable;
    let controls = [
        (view_state.runs.len() > view_state.in_background, "Cancel the run", names::CANCEL),
        (view_state.in_background > 0, "List the agents in the background", names::AGENTS),
        (
            view_state.in_background > 0 && view_state.runs.len() == view_state.in_background,
            "Cancel the agents",
            names::CANCEL,
        ),
        (view_state.note.is_some(), "Dismiss the answer", names::DISMISS),
        (
            view_state.note.is_none() && !view_state.warnings.is_empty(),
            "Dismiss the warnings",
            names::DISMISS,
        ),
        (can_undo, "Show the last run's changes", names::DIFF),
        (can_undo && view_state.runs.is_empty(), "Undo the last run", names::UNDO),
        (can_redo && view_state.runs.is_empty(), "Redo the run that was undone", names::REDO),
        (!is_chat, "Open the chat", names::CHAT),
        (is_chat, "Start a new conversation", names::NEW),
        (is_chat, "List the conversations", names::CONVERSATIONS),
    ];
    let mut actions = Vec::new();
    for (is_offered, title, command) in controls {
        if is_offered {
            // Helix lists actions by kind, and these belong last.
            actions.push(action(title.to_owned(), CodeActionKind::new("agent"), command, Vec::new()));
        }
    }
    if !view_state.findings.is_empty() {
        let title = "Dismiss the review's findings".to_owned();
        actions.push(action(
            title,
            CodeActionKind::new("agent"),
            names::DISMISS,
            vec![json!(names::FINDINGS)],
        ));
    }
    if is_chat && view_state.runs.is_empty() {
        let title = "Rewind to an earlier prompt".to_owned();
        actions.push(action(title, CodeActionKind::new("agent"), names::REWIND, vec![json!("choose")]));
    }
    actions
}

fn action(title: String, kind: CodeActionKind, command: &str, arguments: Vec<Value>) -> CodeAction {
    offering(Command::new(title, command.to_owned(), Some(arguments)), kind)
}

fn offering(command: Command, kind: CodeActionKind) -> CodeAction {
    CodeAction {
        title: command.title.clone(),
        command: Some(command),
        kind: Some(kind),
        ..CodeAction::default()
    }
}
