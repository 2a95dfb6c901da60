//! Scheduled prompts that wait until their conversation is idle.

use std::collections::HashMap;
use std::sync::Arc;

use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::api::{ActivityKey, Outcome};

/// A schedule whose runs fail this often in a row is paused.
const MAX_FAILURES: u32 = 3;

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
    /// How often in a row each schedule's runs have failed.
    failures: Mutex<HashMap<String, u32>>,
    has_news: Arc<Notify>,
}

impl ScheduledPrompts {
    pub fn new(has_news: Arc<Notify>) -> Self {
        Self { due: Mutex::default(), failures: Mutex::default(), has_news }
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
        self.due.lock().iter().filter(|due| !self.is_paused(&due.id)).count()
    }

    pub fn is_paused(&self, id: &str) -> bool {
        self.failures.lock().get(id).is_some_and(|count| *count >= MAX_FAILURES)
    }

    /// Returns the id and the prompt of a schedule that is due and not paused.
    pub async fn take(&self, conversation: ActivityKey, takes_any: bool) -> Option<(String, String)> {
        let is_meant = |due: &mut ScheduledPrompt| {
            !self.is_paused(&due.id) && due.conversation.map_or(takes_any, |key| key == conversation)
        };
        loop {
            let due = self.due.lock().extract_if(.., is_meant).next()?;
            if due.is_still_due.await {
                return Some((due.id, due.prompt));
            }
        }
    }

    /// Takes note of how a run ended, which that schedule started, if any did. Returns a line for the user if the
    /// schedule is now paused.
    pub fn note_outcome(&self, schedule: Option<String>, outcome: &Outcome) -> Option<String> {
        let mut failures = self.failures.lock();
        match (schedule, outcome) {
            (_, Outcome::Cancelled | Outcome::Done(_)) => {}
            (Some(id), Outcome::Answered(_)) => drop(failures.remove(&id)),
            (None, Outcome::Answered(_)) => failures.clear(),
            (None, _) => {}
            (Some(id), _) => {
                let count = failures.entry(id.clone()).or_default();
                *count += 1;
                return (*count == MAX_FAILURES).then(|| {
                    format!("The schedule {id} failed {count} times in a row. It is paused until a prompt of yours succeeds")
                });
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_schedule_that_keeps_failing_waits_for_a_prompt_that_works() {
        let (prompts, key) = (ScheduledPrompts::new(Arc::default()), ActivityKey::default());
        let mut warnings = Vec::new();
        for _ in 0..4 {
            let is_still_due = Box::pin(async { true });
            prompts.add(ScheduledPrompt {
                id: "a".into(),
                prompt: "go".into(),
                is_still_due,
                conversation: None,
            });
            if let Some((id, _)) = prompts.take(key, true).await {
                warnings.push(prompts.note_outcome(Some(id), &Outcome::Failed(String::new())).is_some());
            }
        }
        assert_eq!((warnings, prompts.waiting()), (vec![false, false, true], 0));
        prompts.note_outcome(None, &Outcome::Answered(String::new()));
        assert!(prompts.take(key, true).await.is_some());
    }
}
