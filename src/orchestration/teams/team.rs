//! A team's state: its name, its list of tasks, and the plans that wait for the leader.

use super::board::Board;

pub const NO_TEAM: &str = "There is no team. The leader makes one with team_create";

pub struct Team {
    pub name: String,
    pub board: Board,
    /// The teammates whose plans wait for the leader, by the request's id.
    pub plans: Vec<(String, String)>,
}

impl Team {
    /// What a teammate leaves unfinished is free again.
    pub fn release(&mut self, teammate: &str) {
        self.board.release(teammate);
        self.plans.retain(|(_, author)| author != teammate);
    }
}
