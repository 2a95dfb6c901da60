//! The inbox holds the prompts and the request for a compression that wait for the next turn.

use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use crate::api::Prompt;

pub const MAX_WAITING: usize = 32;

#[derive(Default)]
pub struct Inbox {
    prompts: Mutex<Vec<Prompt>>,
    /// The prompt that was taken last, with all that came with it, and whether it has reached the history.
    latest: Mutex<Option<(Prompt, bool)>>,
    /// Whether the user has left plan mode while prompts that were written in it still waited.
    has_plan_prompts: AtomicBool,
    /// What the summary must keep, if the user has asked for a compression.
    compression: Mutex<Option<String>>,
}

impl Inbox {
    pub fn push(&self, prompt: Prompt) {
        self.prompts.lock().push(prompt);
    }

    /// Returns how many prompts are waiting.
    pub fn waiting(&self) -> usize {
        self.prompts.lock().len()
    }

    /// This is called when the user leaves plan mode, so that the waiting prompts still only plan.
    pub fn keep_in_plan_mode(&self) {
        self.has_plan_prompts.store(self.waiting() > 0, Ordering::Relaxed);
    }

    pub fn has_plan_prompts(&self) -> bool {
        self.has_plan_prompts.load(Ordering::Relaxed)
    }

    pub fn take(&self) -> Vec<Prompt> {
        self.has_plan_prompts.store(false, Ordering::Relaxed);
        let prompts = std::mem::take(&mut *self.prompts.lock());
        if let Some(last) = prompts.last() {
            *self.latest.lock() = Some((last.clone(), false));
        }
        prompts
    }

    pub fn note_admitted(&self, typed: &str) {
        if let Some((prompt, is_admitted)) = &mut *self.latest.lock() {
            *is_admitted |= prompt.text == typed;
        }
    }

    pub fn latest(&self) -> Option<(Prompt, bool)> {
        self.latest.lock().clone()
    }

    pub fn forget_latest(&self) {
        self.latest.lock().take();
    }

    pub fn take_last(&self) -> Option<Prompt> {
        self.prompts.lock().pop()
    }

    pub fn ask_for_compression(&self, focus: String) {
        *self.compression.lock() = Some(focus);
    }

    pub fn take_compression(&self) -> Option<String> {
        self.compression.lock().take()
    }
}
