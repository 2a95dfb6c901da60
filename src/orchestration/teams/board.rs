//! A team's shared list of tasks, with their owners and what each waits for.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

const MAX_TASKS: usize = 500;
const MAX_TASK_BYTES: usize = 20_000;

#[derive(Clone, Default)]
pub struct Board {
    tasks: BTreeMap<u64, Task>,
    last_id: u64,
}

#[derive(Clone, Default, Serialize)]
pub struct Task {
    pub subject: String,
    pub description: String,
    pub status: Status,
    pub owner: Option<String>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub metadata: Map<String, Value>,
    #[serde(skip)]
    pub waits_for: BTreeSet<u64>,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Pending,
    InProgress,
    Completed,
    Deleted,
}

/// What is set here replaces or adds to what a task has.
#[derive(Default)]
pub struct Change {
    pub status: Option<Status>,
    /// `Some(None)` frees it.
    pub owner: Option<Option<String>>,
    pub subject: Option<String>,
    pub description: Option<String>,
    pub metadata: Map<String, Value>,
    pub blocks: Vec<u64>,
    pub blocked_by: Vec<u64>,
}

impl Board {
    pub fn add(&mut self, task: Task) -> Result<u64, String> {
        if self.tasks.len() >= MAX_TASKS {
            return Err(format!("The list holds {MAX_TASKS} tasks. Delete some"));
        }
        task.check_size()?;
        self.last_id += 1;
        self.tasks.insert(self.last_id, task);
        Ok(self.last_id)
    }

    pub fn all(&self) -> impl Iterator<Item = (u64, &Task)> {
        self.tasks.iter().map(|(&id, task)| (id, task))
    }

    /// The unfinished tasks that it waits for.
    pub fn blockers(&self, task: &Task) -> Vec<u64> {
        let is_open = |id: &u64| self.tasks.get(id).is_some_and(|other| other.status != Status::Completed);
        task.waits_for.iter().copied().filter(is_open).collect()
    }

    pub fn line(&self, id: u64) -> String {
        let Some(task) = self.tasks.get(&id) else { return format!("Task {id} is deleted.") };
        let mut line = json!({ "id": id.to_string() });
        for (key, value) in json!(task).as_object().into_iter().flatten() {
            line[key] = value.clone();
        }
        line["blockedBy"] = self.blockers(task).iter().map(u64::to_string).collect();
        line.to_string()
    }

    /// The tasks that have an owner and could be started now.
    pub fn ready(&self) -> BTreeSet<(u64, String)> {
        let ready =
            self.all().filter(|(_, task)| task.status != Status::Completed && self.blockers(task).is_empty());
        ready.filter_map(|(id, task)| Some((id, task.owner.clone()?))).collect()
    }

    /// All of the change or none. `teammate` is who makes it, unless that is the leader.
    pub fn update(&mut self, id: u64, change: Change, teammate: Option<&str>) -> Result<(), String> {
        let mut draft = self.clone();
        for (waiter, blocker) in (change.blocks.iter().map(|&other| (other, id)))
            .chain(change.blocked_by.iter().map(|&other| (id, other)))
        {
            draft.link(waiter, blocker)?;
        }
        let blockers = draft.blockers(draft.tasks.get(&id).ok_or_else(|| missing(id))?);
        let task = draft.tasks.get_mut(&id).ok_or_else(|| missing(id))?;
        if let Some(owner) = task.owner.as_deref().filter(|&owner| teammate.is_some_and(|name| name != owner))
        {
            return Err(format!("Task {id} belongs to {owner}"));
        }
        let is_taken_up = matches!(change.status, Some(Status::InProgress | Status::Completed));
        if let Some(blocker) = blockers.first().filter(|_| is_taken_up) {
            return Err(format!("Task {id} waits for task {blocker}"));
        }
        let claimant = teammate.filter(|_| is_taken_up).map(str::to_owned);
        task.owner = change.owner.unwrap_or(task.owner.take()).or(claimant);
        task.status = change.status.unwrap_or(task.status);
        if let Some(subject) = change.subject {
            task.subject = subject;
        }
        if let Some(description) = change.description {
            task.description = description;
        }
        task.metadata.extend(change.metadata);
        task.metadata.retain(|_, value| !value.is_null());
        task.check_size()?;
        draft.tasks.retain(|_, task| task.status != Status::Deleted);
        *self = draft;
        Ok(())
    }

    pub fn release(&mut self, teammate: &str) {
        let is_unfinished =
            |task: &&mut Task| task.owner.as_deref() == Some(teammate) && task.status != Status::Completed;
        for task in self.tasks.values_mut().filter(is_unfinished) {
            (task.owner, task.status) = (None, Status::Pending);
        }
    }

    fn link(&mut self, waiter: u64, blocker: u64) -> Result<(), String> {
        self.tasks.get(&blocker).ok_or_else(|| missing(blocker))?;
        let mut pending = vec![blocker];
        let mut seen = BTreeSet::new();
        while let Some(id) = pending.pop() {
            if id == waiter {
                return Err(format!("Task {waiter} would wait for itself"));
            }
            pending.extend(
                self.tasks.get(&id).filter(|_| seen.insert(id)).iter().flat_map(|task| &task.waits_for),
            );
        }
        self.tasks.get_mut(&waiter).ok_or_else(|| missing(waiter))?.waits_for.insert(blocker);
        Ok(())
    }
}

impl Task {
    fn check_size(&self) -> Result<(), String> {
        let fits = json!(self).to_string().len() <= MAX_TASK_BYTES;
        fits.then_some(()).ok_or_else(|| format!("A task holds at most {MAX_TASK_BYTES} bytes"))
    }
}

fn missing(id: u64) -> String {
    format!("There is no task {id}")
}
