//! This task asks for approvals with `window/showMessageRequest`, one at a time and never while the user is typing.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};
use tower_lsp::lsp_types::request::ShowMessageRequest;
use tower_lsp::lsp_types::{MessageActionItem, MessageType, ShowMessageRequestParams};

use super::diagnostics::excerpt;
use super::files;
use crate::api::text::one_line;
use crate::api::{Approval, Level, Question};
use crate::lsp::session::{NOT_PENDING, Session};

const TYPING_PAUSE: Duration = Duration::from_secs(1);
const PREVIEW_LINES: usize = 12;
/// This action comes first, because a stray key picks the first action, and this one changes nothing.
const REVIEW: &str = "Review";

pub async fn serve(session: Arc<Session>) {
    let mut view_state = session.view_state.subscribe();
    let mut last_asked = 0;
    loop {
        let next = view_state
            .borrow_and_update()
            .approvals
            .iter()
            .find(|pending| pending.wants_dialog && pending.approval.id > last_asked)
            .map(|pending| pending.approval.clone());
        match next {
            Some(approval) => {
                last_asked = approval.id;
                ask(&session, &approval).await;
            }
            None if view_state.changed().await.is_ok() => {}
            None => return,
        }
    }
}

async fn ask(session: &Session, Approval { id, question }: &Approval) {
    let mut message = first_message(question, session.features.is_terminal);
    let settled = async || {
        drop(session.view_state.subscribe().wait_for(|view_state| view_state.pending(*id).is_none()).await)
    };
    loop {
        tokio::select! {
            biased;
            () = settled() => return,
            () = typing_pause(session) => {}
        }
        let titles = [REVIEW].into_iter().chain(question.choices.iter().map(|choice| &*choice.label));
        let actions = titles
            .map(|title| MessageActionItem { title: title.to_owned(), properties: Default::default() })
            .collect();
        let text = match &question.footnote {
            Some(note) if session.features.is_terminal => {
                let (detail, title) = message.rsplit_once('\n').unwrap_or(("", &message));
                format!("{detail}\n({note})\n{title}").trim_start_matches('\n').to_owned()
            }
            Some(note) => format!("{message} ({note})"),
            None => message,
        };
        let params =
            ShowMessageRequestParams { typ: MessageType::WARNING, message: text, actions: Some(actions) };
        let picked = tokio::select! {
            biased;
            answer = session.peer.request::<ShowMessageRequest>(params) => answer.ok().flatten().map(|action| action.title),
            // With two dialogs open, Neovim gives the answer to the newer one.
            () = settled(), if !session.features.is_terminal => return,
        };
        if session.view_state.borrow().pending(*id).is_none() {
            return session.say(Level::Info, NOT_PENDING);
        }
        if let Some(choice) = question.choices.iter().find(|choice| Some(&*choice.label) == picked.as_deref())
        {
            session.answer(*id, choice.verdict.clone());
            return;
        }
        if picked.as_deref() != Some(REVIEW) {
            return session.say(Level::Info, "Still waiting: answer with a code action");
        }
        let in_own_window = !session.features.showing_ends_insert_mode
            && files::show_review(session, *id, question).await.is_ok();
        message = if in_own_window { question.title.clone() } else { question.full_text() };
    }
}

fn first_message(question: &Question, keeps_line_breaks: bool) -> String {
    match (keeps_line_breaks, &question.at) {
        _ if question.details.is_empty() => question.title.clone(),
        // The choices follow, so the question comes last.
        (true, _) => {
            format!("{}\n\n{}", excerpt(&question.details.to_string(), PREVIEW_LINES), question.title)
        }
        (false, Some(_)) => question.title.clone(),
        (false, None) => format!("{}: {}", question.title, one_line(&question.details.to_string(), 500)),
    }
}

async fn typing_pause(session: &Session) {
    let quiet_from = || {
        session
            .view_state
            .borrow()
            .last_typed
            .map(|typed| typed + TYPING_PAUSE)
            .filter(|&from| from > Instant::now())
    };
    while let Some(from) = quiet_from() {
        sleep_until(from).await;
    }
}
