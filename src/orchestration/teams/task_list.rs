//! A team's shared list of tasks, with their owners and what each waits for.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

const MAX_TASKS: usize = 500;
const MAX_TASK_BYTES: usize = 20_000;

#[derive(Clone, Default)]
pub struct TaskList {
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

/// A change to a task. Each field that is set replaces or adds to what the task has.
#[derive(Default)]
pub struct Change {
    pub status: Option<Status>,
    /// The task's new owner. `Some(None)` takes the task away from its owner.
    pub owner: Option<Option<String>>,
    pub subject: Option<String>,
    pub description: Option<String>,
    pub metadata: Map<String, Value>,
    pub blocks: Vec<u64>,
    pub blocked_by: Vec<u64>,
}

impl TaskList {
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

    /// Returns the unfinished tasks that `task` waits for.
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

    /// Returns the tasks that have an owner and could be started now.
    pub fn ready(&self) -> BTreeSet<(u64, String)> {
        let ready =
            self.all().filter(|(_, task)| task.status != Status::Completed && self.blockers(task).is_empty());
        ready.filter_map(|(id, task)| Some((id, task.owner.clone()?))).collect()
    }

    /// Applies all of the change or none of it. `teammate` names who makes it, and is `None` for the leader.
    pub fn update(&mut self, id: u64, change: Change, teammate: Option<&str>) -> Result<(), String> {
        let mut draft = self.clone();
        for &waiter in &change.blocks {
            draft.link(waiter, id)?;
        }
        for &blocker in &change.blocked_by {
            draft.link(id, blocker)?;
        }
        let blockers = draft.blockers(draft.tasks.get(&id).ok_or_else(|| missing(id))?);
        let task = draft.tasks.get_mut(&id).ok_or_else(|| missing(id))?;
        if let Some(owner) = task.owner.as_deref()
            && teammate.is_some_and(|name| name != owner)
        {
            return Err(format!("Task {id} belongs to {owner}"));
        }
        let is_taken_up = matches!(change.status, Some(Status::InProgress | Status::Completed));
        if is_taken_up && let Some(blocker) = blockers.first() {
            return Err(format!("Task {id} waits for task {blocker}"));
        }
        if let Some(owner) = change.owner {
            task.owner = owner;
        }
        if is_taken_up && task.owner.is_none() {
            task.owner = teammate.map(str::to_owned);
        }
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
            task.owner = None;
            task.status = Status::Pending;
        }
    }

    fn link(&mut self, waiter: u64, blocker: u64) -> Result<(), String> {
        if !self.tasks.contains_key(&blocker) {
            return Err(missing(blocker));
        }
        let mut pending = vec![blocker];
        let mut seen = BTreeSet::new();
        while let Some(id) = pending.pop() {
            if id == waiter {
                return Err(format!("Task {waiter} would wait for itself"));
            }
            if let Some(task) = self.tasks.get(&id)
                && seen.insert(id)
            {
                pending.extend(&task.waits_for);
            }
        }
        self.tasks.get_mut(&waiter).ok_or_else(|| missing(waiter))?.waits_for.insert(blocker);
        Ok(())
    }
}

impl Task {
    fn check_size(&self) -> Result<(), String> {
        if json!(self).to_string().len() > MAX_TASK_BYTES {
            return Err(format!("A task holds at most {MAX_TASK_BYTES} bytes"));
        }
        Ok(())
    }
}

fn missing(id: u64) -> String {
    format!("There is no task {id}")
}
