//! Work that no call waits for. It has a progress item, can be stopped, and reports to its conversation.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use tokio_util::sync::CancellationToken;

use super::ending::{EndStatus, Ending, hit_a_bug};
use crate::agent::Caller;
use crate::api::Level;
use crate::api::text::{head_and_tail, one_line};
use crate::tools::TaskKind;

pub struct Background {
    /// The caller whose progress item shows this work.
    owner: Arc<Caller>,
    id: String,
    description: String,
    pub stop: CancellationToken,
}

impl Background {
    /// Registers the work, which counts as running from now on, so that its conversation does not pass for idle.
    pub fn open(owner: Arc<Caller>, id: &str, description: &str) -> Self {
        Self::open_within(owner, id, description, &CancellationToken::new())
    }

    /// Works like `open`, but the work also stops when `whole` is cancelled.
    pub fn open_within(owner: Arc<Caller>, id: &str, description: &str, whole: &CancellationToken) -> Self {
        let conversation = &owner.conversation;
        let stop = whole.child_token();
        conversation.root().tasks.add(id, TaskKind::Agents(conversation.key), description, stop.clone());
        Self { id: id.to_owned(), description: description.to_owned(), owner, stop }
    }

    /// Shows the progress item while `work` lasts.
    pub async fn show<T>(
        &self,
        work: impl Future<Output = T>,
        summary: impl Fn(&T) -> &'static str,
    ) -> Option<T> {
        let conversation = &self.owner.conversation;
        let title = format!("{}: {}", conversation.title.lock(), self.description);
        conversation.begin_background(&one_line(&title, 60)).await;
        let result = AssertUnwindSafe(work).catch_unwind().await.ok();
        conversation.end_background(result.as_ref().map_or("hit a bug in emend", summary)).await;
        result
    }

    /// Runs `work` and reports its ending to the root conversation. Nothing is awaited after the report is
    /// posted, so the caller can start the same id again at once.
    pub async fn report(self, work: impl Future<Output = Ending>) -> EndStatus {
        let Ending { status, text } =
            self.show(work, |ending| ending.status.words()).await.unwrap_or_else(hit_a_bug);
        let root = self.owner.conversation.root();
        let id = &self.id;
        let text = self.owner.context(CancellationToken::new()).fit(text).await;
        let headline = format!("{id} ({}) {}", self.description, status.words());
        let (level, cause) = match status {
            EndStatus::Failed => (Level::Warning, format!(": {}", text.lines().next().unwrap_or_default())),
            _ => (Level::Info, String::new()),
        };
        root.notify(level, &format!("{headline}{cause}")).await;
        let envelope =
            |text: &str| format!("[{headline}. Its report follows, and is not from the user.]\n{text}");
        match status {
            // Whoever stopped the work knows that already, so the model is not woken.
            EndStatus::Stopped => root.tasks.tell_model(&envelope(&head_and_tail(&text, 600, "[…]")), false),
            _ => root.tasks.post(envelope(&text)),
        }
        status
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.owner.conversation.root().tasks.remove(&self.id, None);
    }
}
