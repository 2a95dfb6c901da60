//! What waits for the next turn, or for the end of the run.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::protocol::{ConversationKey, Prompt};

pub const MAX_WAITING: usize = 32;

#[derive(Default)]
pub struct Inbox {
    prompts: Mutex<Vec<Prompt>>,
    /// With what the summary must keep.
    compression: Mutex<Option<String>>,
}

impl Inbox {
    pub fn push(&self, prompt: Prompt) {
        self.prompts.lock().push(prompt);
    }

    /// How many prompts.
    pub fn waiting(&self) -> usize {
        self.prompts.lock().len()
    }

    pub fn take(&self) -> Vec<Prompt> {
        std::mem::take(&mut self.prompts.lock())
    }

    pub fn ask_for_compression(&self, focus: String) {
        *self.compression.lock() = Some(focus);
    }

    pub fn take_compression(&self) -> Option<String> {
        self.compression.lock().take()
    }
}

/// A prompt whose time has come.
pub struct Appointment {
    pub schedule: String,
    pub prompt: String,
    /// With none, it is for whichever is current.
    pub conversation: Option<ConversationKey>,
}

pub struct Appointments {
    due: Mutex<Vec<Appointment>>,
    has_news: Arc<Notify>,
}

impl Appointments {
    pub fn new(has_news: Arc<Notify>) -> Self {
        Self { due: Mutex::default(), has_news }
    }

    /// A schedule that comes due again during a long run still fires once.
    pub fn add(&self, appointment: Appointment) {
        self.withdraw(&appointment.schedule);
        self.due.lock().push(appointment);
        self.has_news.notify_one();
    }

    /// Returns whether it was due.
    pub fn withdraw(&self, schedule: &str) -> bool {
        self.due.lock().extract_if(.., |due| due.schedule == schedule).count() > 0
    }

    pub fn take(&self, conversation: ConversationKey, is_current: bool) -> Option<Appointment> {
        self.due
            .lock()
            .extract_if(.., |due| due.conversation.map_or(is_current, |key| key == conversation))
            .next()
    }
}
