//! Work that no call waits for. It has a progress item, can be stopped, and reports to its conversation.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use tokio_util::sync::CancellationToken;

use super::ending::{Ending, Fate, hit_a_bug};
use crate::agent::Caller;
use crate::api::Level;
use crate::api::text::{head_and_tail, one_line};
use crate::tools::TaskKind;

pub struct Background {
    /// Whose progress item shows it.
    office: Arc<Caller>,
    id: String,
    description: String,
    pub stop: CancellationToken,
}

impl Background {
    /// It counts as running from now, so its conversation does not pass for idle.
    pub fn open(office: Arc<Caller>, id: &str, description: &str) -> Self {
        Self::open_within(office, id, description, &CancellationToken::new())
    }

    /// It also stops with `whole`.
    pub fn open_within(office: Arc<Caller>, id: &str, description: &str, whole: &CancellationToken) -> Self {
        let (services, stop) = (&office.services, whole.child_token());
        services.root().tasks.add(id, TaskKind::Agents(services.key), description, stop.clone());
        Self { id: id.to_owned(), description: description.to_owned(), office, stop }
    }

    /// Shows the progress item while `work` lasts.
    pub async fn show<T>(
        &self,
        work: impl Future<Output = T>,
        summary: impl Fn(&T) -> &'static str,
    ) -> Option<T> {
        let services = &self.office.services;
        let title = format!("{}: {}", services.title.lock(), self.description);
        services.detach(&one_line(&title, 60)).await;
        let result = AssertUnwindSafe(work).catch_unwind().await.ok();
        services.attach(result.as_ref().map_or("hit a bug in emend", summary)).await;
        result
    }

    /// Nothing is awaited after it ends, so the caller can start the same id again at once.
    pub async fn report(self, work: impl Future<Output = Ending>) -> Fate {
        let Ending { fate, text } =
            self.show(work, |ending| ending.fate.words()).await.unwrap_or_else(hit_a_bug);
        let (root, id) = (self.office.services.root(), &self.id);
        let text = self.office.context(CancellationToken::new()).await.fit(text).await;
        let headline = format!("{id} ({}) {}", self.description, fate.words());
        let (level, cause) = match fate {
            Fate::Failed => (Level::Warning, format!(": {}", text.lines().next().unwrap_or_default())),
            _ => (Level::Info, String::new()),
        };
        root.notify(level, &format!("{headline}{cause}")).await;
        let letter =
            |text: &str| format!("[{headline}. Its report follows, and is not from the user.]\n{text}");
        match fate {
            // Whoever stopped it knows, so nobody is woken.
            Fate::Stopped => root.tasks.tell_model(&letter(&head_and_tail(&text, 600, "[…]")), false),
            _ => root.tasks.post(letter(&text)),
        }
        fate
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.office.services.root().tasks.remove(&self.id, None);
    }
}
