//! The project's conversations, each with what it is doing.

use std::collections::BTreeMap;
use std::time::SystemTime;

use parking_lot::Mutex;

use crate::api::ConversationId;
use crate::store::Listed;

#[derive(Clone, Copy, PartialEq, strum::Display)]
pub enum ConversationState {
    #[strum(to_string = "waiting for you")]
    Waiting,
    #[strum(to_string = "running")]
    Running,
    #[strum(to_string = "done")]
    Done,
}

pub struct Overview {
    pub listed: Listed,
    pub state: ConversationState,
}

impl Overview {
    pub fn line(&self) -> String {
        let Listed { id, title, .. } = &self.listed;
        match self.state {
            ConversationState::Done => format!("{id}  {title} (done {})", self.listed.age()),
            state => format!("{id}  {title} ({state})"),
        }
    }
}

/// The user's conversations that have a run or agents, by their ids.
#[derive(Default)]
pub struct AtWork(Mutex<BTreeMap<ConversationId, Entry>>);

#[derive(Default)]
struct Entry {
    /// It is `None` until the manager has listed the conversation.
    title: Option<String>,
    is_waiting: bool,
}

impl AtWork {
    pub(super) fn update(&self, titles: BTreeMap<ConversationId, String>) {
        let mut entries = self.0.lock();
        entries.retain(|id, _| titles.contains_key(id));
        for (id, title) in titles {
            entries.entry(id).or_default().title = Some(title);
        }
    }

    pub(super) fn set_waiting(&self, id: &str, is_waiting: bool) {
        self.0.lock().entry(id.to_owned()).or_default().is_waiting = is_waiting;
    }

    /// Returns these conversations, and then the others of `stored`.
    pub fn before(&self, mut stored: Vec<Listed>) -> Vec<Overview> {
        let entries = self.0.lock();
        let mut found = Vec::new();
        for (id, entry) in entries.iter() {
            let Some(title) = entry.title.clone() else { continue };
            let state =
                if entry.is_waiting { ConversationState::Waiting } else { ConversationState::Running };
            found.push(Overview {
                listed: Listed { id: id.clone(), title, changed: SystemTime::now() },
                state,
            });
            stored.retain(|listed| listed.id != *id);
        }
        found.extend(stored.into_iter().map(|listed| Overview { listed, state: ConversationState::Done }));
        found
    }
}
