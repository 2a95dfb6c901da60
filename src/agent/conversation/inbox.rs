//! What waits for the next turn.

use parking_lot::Mutex;

use crate::api::Prompt;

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
