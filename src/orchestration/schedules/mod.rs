//! Prompts that come due at set times. The engine runs one when no run is in progress.

mod job;
mod stored;
mod tools;

use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use self::job::{Job, now};
use self::stored::Stored;
pub use self::tools::tools;
use crate::agent::{Conversation, Runtime, ScheduledPrompt};
use crate::api::text::{counted, one_line};
use crate::api::{ActivityKey, Level};
use crate::sys::blocking;
use crate::tools::{TaskKind, Tasks};

const MAX_JOBS: usize = 50;
/// A timer stands still while the machine sleeps, so the clock is read again this often.
const LONGEST_WAIT_SECONDS: i64 = 60;

#[derive(Default)]
pub struct Schedules(Mutex<Vec<Timer>>);

#[derive(Clone)]
struct Timer {
    job: Job,
    /// The conversation that the timer keeps open and fires in. A durable schedule has none.
    home: Option<(ActivityKey, Arc<Tasks>)>,
    stop: CancellationToken,
}

async fn on_disk<T: Send + 'static>(
    conversation: &Conversation,
    work: impl FnOnce(Stored) -> std::io::Result<T> + Send + 'static,
) -> Result<T, String> {
    let stored = Stored { project: conversation.runtime.project() };
    blocking::run(|| work(stored)).await.map_err(|error| error.to_string())
}

impl Schedules {
    pub async fn load_stored(self: &Arc<Self>, conversation: &Conversation) {
        match on_disk(conversation, |stored| stored.jobs()).await {
            Ok(jobs) if jobs.is_empty() => {}
            Ok(jobs) => {
                let line =
                    format!("This project has {}: emend.agents shows what", counted(jobs.len(), "schedule"));
                conversation.notify(Level::Info, &line).await;
                for job in jobs {
                    self.set(job, None, conversation);
                }
            }
            Err(problem) => conversation.notify(Level::Warning, &problem).await,
        }
    }

    /// Returns a line for each of the conversation's and the project's schedules. Each line starts with an id.
    pub async fn lines(&self, conversation: &Conversation) -> Result<Vec<String>, String> {
        let is_own = |timer: &&Timer| timer.home.as_ref().is_some_and(|(key, _)| *key == conversation.key);
        let own: Vec<Job> = self.0.lock().iter().filter(is_own).map(|timer| timer.job.clone()).collect();
        let durable = on_disk(conversation, |stored| stored.jobs()).await?;
        let line = |job: &Job, kind: &str| {
            let state =
                if conversation.runtime.scheduled_prompts.is_paused(&job.id) { "paused, " } else { "" };
            format!("{}  {state}{kind}{}", job.id, job.summary())
        };
        let mut lines: Vec<String> = own.iter().map(|job| line(job, "")).collect();
        lines.extend(durable.iter().map(|job| line(job, "durable, ")));
        Ok(lines)
    }

    /// Returns whether the schedule is one that ends with this conversation.
    fn belongs_to(&self, id: &str, conversation: ActivityKey) -> bool {
        let is_there = |timer: &Timer| timer.home.as_ref().is_some_and(|(key, _)| *key == conversation);
        self.0.lock().iter().any(|timer| timer.job.id == id && is_there(timer))
    }

    /// Deletes the schedule with this id, and returns whether there was one.
    pub async fn delete(&self, id: &str, conversation: &Conversation) -> Result<bool, String> {
        let wanted = id.to_owned();
        let timers = self.0.lock().extract_if(.., |timer| timer.job.id == id).collect::<Vec<_>>();
        for timer in &timers {
            timer.stop.cancel();
        }
        let was_stored = on_disk(conversation, move |stored| {
            if stored.jobs()?.iter().any(|job| job.id == wanted) {
                stored.update(|jobs| jobs.retain(|job| job.id != wanted)).map(|()| true)
            } else {
                Ok(false)
            }
        });
        conversation.runtime.scheduled_prompts.withdraw(id);
        Ok(was_stored.await? || !timers.is_empty())
    }

    fn set(self: &Arc<Self>, job: Job, home: Option<(ActivityKey, Arc<Tasks>)>, conversation: &Conversation) {
        let timer = Timer { job, home, stop: CancellationToken::new() };
        if let Some((_, tasks)) = &timer.home {
            let description = format!("{}: {}", timer.job.cron, one_line(&timer.job.prompt, 80));
            tasks.add(&timer.job.id, TaskKind::Schedule, &description, timer.stop.clone());
        }
        self.0.lock().push(timer.clone());
        let schedules = self.clone();
        let weak_runtime = Arc::downgrade(&conversation.runtime);
        tokio::spawn(async move {
            timer.stop.run_until_cancelled(schedules.run_timer(&timer, weak_runtime)).await;
            schedules.0.lock().retain(|other| other.job.id != timer.job.id);
            if let Some((_, tasks)) = &timer.home {
                tasks.remove(&timer.job.id, None);
            }
        });
    }

    /// Queues the job's prompt each time that it comes due, until the job is over.
    async fn run_timer(&self, timer: &Timer, weak_runtime: Weak<Runtime>) -> Option<()> {
        let mut job = timer.job.clone();
        loop {
            while let wait @ 1.. = job.due - now() {
                tokio::time::sleep(Duration::from_secs(wait.min(LONGEST_WAIT_SECONDS).unsigned_abs())).await;
            }
            let runtime = weak_runtime.upgrade()?;
            let (sender, rest) = oneshot::channel();
            let id = job.id.clone();
            let prompt = format!("[The schedule {} is due] {}", job.id, job.prompt);
            let stored = timer.home.is_none().then(|| Stored { project: runtime.project() });
            // The job counts as fired only when its run starts, so that an exit before then does not lose it.
            let fire = move || {
                let claimed = match stored {
                    Some(stored) => stored.claim(&job.id, now()),
                    None => Ok((true, job.after_firing(now()))),
                };
                let (is_ours, rest) = claimed
                    .inspect_err(|error| tracing::warn!("a schedule has stopped: {error}"))
                    .unwrap_or_default();
                sender.send(rest).is_ok() && is_ours
            };
            let conversation = timer.home.as_ref().map(|home| home.0);
            runtime.scheduled_prompts.add(ScheduledPrompt {
                id,
                prompt,
                conversation,
                is_still_due: Box::pin(blocking::run(fire)),
            });
            drop(runtime);
            job = rest.await.ok()??;
            for other in self.0.lock().iter_mut().filter(|other| other.job.id == job.id) {
                other.job = job.clone();
            }
        }
    }
}
