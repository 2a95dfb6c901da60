//! Questions that wait for a person. The first answer wins.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::Services;
use crate::permissions::Concern;
use crate::protocol::text::{one_line, printable};
use crate::protocol::{
    Action, Approval, ApprovalId, Choice, ConversationKey, Effect, Event, Question, Verdict,
};

const MAX_TITLE_CHARS: usize = 70;

/// What a question has besides its action.
pub struct Offer<'a> {
    pub concern: &'a Concern,
    /// Set if a command could also run on unsaved text, or else on the disk.
    pub on_unsaved_text: Option<bool>,
}

#[derive(Default)]
pub struct Approvals {
    last_id: AtomicU64,
    pending: Mutex<HashMap<ApprovalId, Pending>>,
}

struct Pending {
    conversation: ConversationKey,
    is_inquiry: bool,
    waiter: oneshot::Sender<Verdict>,
}

impl Approvals {
    /// A late answer changes nothing.
    pub fn answer(&self, id: ApprovalId, verdict: Verdict) {
        if let Some(Pending { waiter, .. }) = self.pending.lock().remove(&id) {
            let _ = waiter.send(verdict);
        }
    }

    /// The model's question that is waiting for an answer.
    pub fn inquiry(&self, conversation: ConversationKey) -> Option<ApprovalId> {
        self.pending
            .lock()
            .iter()
            .find(|(_, pending)| pending.is_inquiry && pending.conversation == conversation)
            .map(|(&id, _)| id)
    }

    /// Forgets the questions of a run that died while asking.
    pub fn abandon(&self, conversation: ConversationKey) -> Vec<ApprovalId> {
        self.pending
            .lock()
            .extract_if(|_, pending| pending.conversation == conversation)
            .map(|(id, _)| id)
            .collect()
    }
}

impl Services {
    /// Asks until there is an answer, or until `moot` finishes.
    pub async fn ask<T>(&self, mut question: Question, moot: impl Future<Output = T>) -> Result<Verdict, T> {
        let id = self.approvals.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        let (waiter, answer) = oneshot::channel();
        self.approvals
            .pending
            .lock()
            .insert(id, Pending { conversation: self.key, is_inquiry: question.is_inquiry, waiter });
        if let Some(label) = self.left_behind() {
            question.detail = format!("For the conversation {label}.\n{}", question.detail)
                .trim_end_matches('\n')
                .to_owned();
        }
        if let Some(role) = self.role() {
            question.title = format!("{}: {}", role.name, question.title);
            if !role.purpose.is_empty() {
                question.detail = format!("Its task: {}\n{}", role.purpose, question.detail)
                    .trim_end_matches('\n')
                    .to_owned();
            }
            question.choices.iter_mut().for_each(|choice| choice.sentence += &format!(" ({})", role.name));
        }
        let lineages = || self.line().filter_map(|services| services.lineage.as_ref());
        lineages().for_each(|lineage| _ = lineage.asking.fetch_add(1, Ordering::Relaxed));
        self.emit(Event::ApprovalRequested(Approval { id, question })).await;
        let result = tokio::select! {
            biased;
            reason = moot => Err(reason),
            verdict = answer => Ok(verdict.unwrap_or(Verdict::Unattended)),
        };
        lineages().for_each(|lineage| _ = lineage.asking.fetch_sub(1, Ordering::Relaxed));
        self.approvals.pending.lock().remove(&id);
        self.emit(Event::ApprovalSettled(id)).await;
        result
    }

    pub(super) fn question_about(&self, action: &Action, offer: &Offer<'_>) -> Question {
        let title = short_title(&action.title);
        let detail = match &action.effect {
            Effect::Edit { diff, .. } => diff.clone(),
            Effect::Read { .. } | Effect::Todos(_) | Effect::Questions(_) => String::new(),
            Effect::Service(service) if title.ends_with(&service.detail) => String::new(),
            Effect::Service(service) => service.detail.clone(),
            Effect::Plan(plan) => plan.clone(),
            Effect::Command { command, directory } if *directory != self.workspace.roots.first() => {
                format!("In {}:\n$ {command}", self.workspace.name(directory))
            }
            Effect::Command { .. } | Effect::Move { .. } | Effect::Fetch { .. } if title == action.title => {
                String::new()
            }
            Effect::Command { command, .. } => format!("$ {command}"),
            Effect::Move { .. } | Effect::Fetch { .. } => action.title.clone(),
        };
        let (at, mut hunks, texts) = match &action.effect {
            Effect::Edit { at, hunks, texts, .. } => (Some(at.clone()), hunks.clone(), Some(texts.clone())),
            _ => (None, Vec::new(), None),
        };
        hunks.iter_mut().for_each(|hunk| hunk.diff = printable(hunk.diff.trim_end_matches('\n')));
        // Warnings come first, because a long detail is cut short.
        let warnings: String =
            action.doubt.iter().chain(&action.warnings).map(|line| format!("! {line}\n")).collect();
        let reasons: String =
            offer.concern.reasons.iter().map(|line| format!("{}.\n", line.trim_end_matches('.'))).collect();
        let rules = offer.concern.rules.join(", ");
        let subject = match action.effect {
            Effect::Plan(_) => format!("the plan, for mode {}", self.gate.mode_after_plan()),
            _ => title.chars().take(1).flat_map(char::to_lowercase).chain(title.chars().skip(1)).collect(),
        };
        Question {
            choices: choices(&subject, &printable(&rules), offer.on_unsaved_text),
            footnote: (!rules.is_empty()).then(|| printable(&format!("Always allow stores {rules}"))),
            title: if warnings.is_empty() { title } else { format!("{title}, with a warning") },
            detail: printable((warnings + &reasons + &detail).trim_end_matches('\n')),
            at,
            texts,
            hunks,
            ..Question::default()
        }
    }
}

fn choices(subject: &str, rules: &str, on_unsaved_text: Option<bool>) -> Vec<Choice> {
    let choice = |label: &str, what: &str, verdict| Choice {
        label: label.to_owned(),
        sentence: format!("{label} {what}"),
        verdict,
    };
    let always = (!rules.is_empty()).then(|| choice("Always allow", rules, Verdict::AllowAlways));
    let reject = choice("Reject", subject, Verdict::Reject { reason: None });
    [Some(choice("Allow", subject, Verdict::Allow)), always, Some(reject), on_unsaved_text.map(run_choice)]
        .into_iter()
        .flatten()
        .collect()
}

pub fn run_choice(on_unsaved_text: bool) -> Choice {
    let label = if on_unsaved_text { "Run on unsaved text" } else { "Run on saved files" };
    Choice { label: label.to_owned(), sentence: label.to_owned(), verdict: Verdict::Run { on_unsaved_text } }
}

/// Line breaks stay visible, so that two commands cannot pass for one.
pub fn short_title(title: &str) -> String {
    one_line(&title.replace('\n', " ⏎ "), MAX_TITLE_CHARS)
}
