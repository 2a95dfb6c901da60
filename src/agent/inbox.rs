//! Prompts that wait for the next turn.

use parking_lot::Mutex;

use crate::protocol::Prompt;

pub const MAX_WAITING: usize = 32;

#[derive(Default)]
pub struct Inbox(Mutex<Vec<Prompt>>);

impl Inbox {
    pub fn push(&self, prompt: Prompt) {
        self.0.lock().push(prompt);
    }

    pub fn waiting(&self) -> usize {
        self.0.lock().len()
    }

    pub fn take(&self) -> Vec<Prompt> {
        std::mem::take(&mut self.0.lock())
    }
}
