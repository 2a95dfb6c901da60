//! Scheduled prompts that wait until their conversation is idle.

use std::sync::Arc;

use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::api::ActivityKey;

/// A prompt whose time has come.
pub struct ScheduledPrompt {
    pub id: String,
    pub prompt: String,
    /// This is awaited as the prompt's run is about to start, since another process may have run the prompt by then.
    pub is_still_due: BoxFuture<'static, bool>,
    /// The conversation that the prompt is for. If this is `None`, any that a front end is attached to may take it.
    pub conversation: Option<ActivityKey>,
}

pub struct ScheduledPrompts {
    due: Mutex<Vec<ScheduledPrompt>>,
    has_news: Arc<Notify>,
}

impl ScheduledPrompts {
    pub fn new(has_news: Arc<Notify>) -> Self {
        Self { due: Mutex::default(), has_news }
    }

    /// Queues a prompt. Each schedule or arena has only one waiting at a time.
    pub fn add(&self, prompt: ScheduledPrompt) {
        self.due.lock().push(prompt);
        self.has_news.notify_one();
    }

    pub fn withdraw(&self, id: &str) {
        self.due.lock().retain(|due| due.id != id);
    }

    pub fn waiting(&self) -> usize {
        self.due.lock().len()
    }

    pub async fn take(&self, conversation: ActivityKey, takes_any: bool) -> Option<String> {
        let is_meant =
            |due: &mut ScheduledPrompt| due.conversation.map_or(takes_any, |key| key == conversation);
        loop {
            let due = self.due.lock().extract_if(.., is_meant).next()?;
            if due.is_still_due.await {
                return Some(due.prompt);
            }
        }
    }
}
