//! This module keeps a message that was not sent until the project is opened again.

use super::session::Session;
use crate::api::Level;
use crate::store::draft;
use crate::sys::blocking;

pub async fn load(session: &Session) -> String {
    let project = session.workspace.roots.first();
    let text = blocking::run(move || draft::load(&project)).await.unwrap_or_else(|error| {
        session.say(Level::Warning, format!("The last draft is lost: {error}"));
        String::new()
    });
    session.chat.state.lock().stored_draft.clone_from(&text);
    text
}

/// Like a conversation, a draft is stored without keys, and not at all if storing is off.
pub async fn save(session: &Session, text: &str) {
    // Another editor may have stored a draft since, which one that has not changed here must not replace.
    if std::mem::replace(&mut session.chat.state.lock().stored_draft, text.to_owned()) == text {
        return;
    }
    let is_stored = session.settings.borrow().conversation.is_stored;
    let text = if is_stored { session.catalog.secrets().scrub(text) } else { String::new() };
    let project = session.workspace.roots.first();
    if let Err(error) = blocking::run(move || draft::save(&project, text)).await {
        session.say(Level::Warning, format!("The draft is not kept: {error}"));
    }
}

/// Keeps what is under the chat's last heading, if the chat is open.
pub async fn save_from_chat(session: &Session) {
    if session.chat.buffer(&session.workspace).is_some() {
        save(session, &session.chat.draft(&session.workspace).map(|(_, text)| text).unwrap_or_default())
            .await;
    }
}
