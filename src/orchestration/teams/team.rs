//! A team's state: its name, its list of tasks, and the plans that wait for the leader.

use super::task_list::TaskList;

pub const NO_TEAM: &str = "There is no team. The leader makes one with team_create";

pub struct Team {
    pub name: String,
    pub task_list: TaskList,
    /// The plans that wait for the leader. Each entry is a request's id and the teammate who wrote the plan.
    pub plans: Vec<(String, String)>,
}

impl Team {
    /// Frees the tasks that a departing teammate leaves unfinished, and drops its waiting plan.
    pub fn release(&mut self, teammate: &str) {
        self.task_list.release(teammate);
        self.plans.retain(|(_, author)| author != teammate);
    }
}
