//! The words and choices with which a person is asked about an action.

use super::long_lines::abridged;
use crate::agent::conversation::Conversation;
use crate::agent::conversation::front_end::FrontEndKind;
use crate::api::text::{one_line, printable};
use crate::api::{Action, Choice, Details, Effect, Question, Verdict};
use crate::permissions::Concern;

pub const MAX_TITLE_CHARS: usize = 70;
const ALLOW_EDITS: &str = "Allow all edits in this run";

/// What a question has besides its action.
pub struct Offer<'a> {
    pub concern: &'a Concern,
    /// If the command could also run the other way, this says whether that way is on unsaved text or on the disk.
    pub on_unsaved_text: Option<bool>,
}

pub fn question_about(conversation: &Conversation, action: &Action, offer: &Offer<'_>) -> Question {
    let title = short_title(&action.title);
    // A batch of one change is shown as that change.
    let effect = if let [only] = action.effect.parts()[..] { only } else { &action.effect };
    let detail = match effect {
        Effect::Changes { calls, .. } => {
            calls.iter().map(|call| format!("{}\n", call.action.title)).collect()
        }
        Effect::Edit { .. } | Effect::Read { .. } | Effect::Todos(_) | Effect::Questions(_) => String::new(),
        Effect::Service(service) if title.ends_with(&service.detail) => String::new(),
        Effect::Service(service) => service.detail.clone(),
        Effect::Plan(plan) => plan.clone(),
        Effect::Command { command, directory } if *directory != conversation.workspace.roots.first() => {
            format!("In {}:\n$ {command}", conversation.workspace.name(directory))
        }
        Effect::Command { .. } | Effect::Move { .. } | Effect::Fetch { .. } if title == action.title => {
            String::new()
        }
        Effect::Command { command, .. } => format!("$ {command}"),
        Effect::Move { .. } | Effect::Fetch { .. } => action.title.clone(),
    };
    let (at, mut hunks, texts) = match effect {
        Effect::Edit { at, hunks, texts, .. } => (Some(at.clone()), hunks.clone(), Some(texts.clone())),
        _ => (None, Vec::new(), None),
    };
    for hunk in &mut hunks {
        hunk.diff = printable(abridged(&hunk.diff).trim_end_matches('\n'));
    }
    // Warnings come first, because a long detail is cut short.
    let warnings: String =
        action.doubt.iter().chain(&action.warnings).map(|line| format!("! {line}\n")).collect();
    let reasons: String =
        offer.concern.reasons.iter().map(|line| format!("{}.\n", line.trim_end_matches('.'))).collect();
    let rules = offer.concern.rules.join(", ");
    let subject = match action.effect {
        Effect::Plan(_) => format!("the plan, for mode {}", conversation.gate.mode_after_plan()),
        _ => title.chars().take(1).flat_map(char::to_lowercase).chain(title.chars().skip(1)).collect(),
    };
    let mut choices = choices(&subject, &printable(&rules), offer.on_unsaved_text);
    // Only an editor has the marks in which those edits are then reviewed.
    if offer.concern.is_plain_edit && conversation.front_end.kind == FrontEndKind::Editor {
        choices.push(Choice::new(ALLOW_EDITS, ALLOW_EDITS, Verdict::AllowEdits));
    }
    Question {
        choices,
        footnote: (!rules.is_empty()).then(|| printable(&format!("Always allow stores {rules}"))),
        title: if warnings.is_empty() { title } else { format!("{title}, with a warning") },
        details: Details::new(&(warnings + &reasons + &detail), &abridged(effect.diff())),
        is_markdown: matches!(effect, Effect::Plan(_)),
        at,
        texts,
        hunks,
        ..Question::default()
    }
}

fn choices(subject: &str, rules: &str, on_unsaved_text: Option<bool>) -> Vec<Choice> {
    let choice = |label: &str, what: &str, verdict| Choice::new(label, format!("{label} {what}"), verdict);
    let mut choices = vec![choice("Allow", subject, Verdict::Allow)];
    if !rules.is_empty() {
        choices.push(choice("Always allow", rules, Verdict::AllowAlways));
    }
    choices.push(choice("Reject", subject, Verdict::Reject { reason: None }));
    if let Some(on_unsaved_text) = on_unsaved_text {
        choices.push(run_choice(on_unsaved_text));
    }
    choices
}

pub fn run_choice(on_unsaved_text: bool) -> Choice {
    let label = if on_unsaved_text { "Run on unsaved text" } else { "Run on saved files" };
    Choice::new(label, label, Verdict::Run { on_unsaved_text })
}

/// Shortens a title to one line. Line breaks stay visible, so that two commands cannot pass for one.
pub fn short_title(title: &str) -> String {
    one_line(&title.replace('\n', " ⏎ "), MAX_TITLE_CHARS)
}
