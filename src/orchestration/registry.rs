//! One conversation's agents, its team and its worktrees.

use std::sync::Arc;

use parking_lot::Mutex;

use super::subagents::Member;
use super::teams::team::{NO_TEAM, Team};
use super::worktrees::Worktree;
use crate::agent::Conversation;
use crate::api::Level;
use crate::sys::Shared;

/// At most this many finished background agents can still be sent a message. The oldest one is dropped to make room.
const MAX_IDLE: usize = 32;

const MAX_TEAMMATES: usize = 10;

#[derive(Default)]
pub struct AgentRegistry {
    /// The registered agents, with the oldest first.
    members: Shared<Mutex<Vec<Arc<Member>>>>,
    pub team: Mutex<Option<Team>>,
    /// The worktrees whose changes no running agent will bring back by itself.
    pub worktrees: Mutex<Vec<Arc<Worktree>>>,
}

impl AgentRegistry {
    pub fn members(&self) -> Vec<Arc<Member>> {
        self.members.lock().clone()
    }

    pub fn member(&self, id: &str) -> Option<Arc<Member>> {
        self.members.lock().iter().find(|member| member.id().eq_ignore_ascii_case(id)).cloned()
    }

    /// Refuses a teammate whose name is taken, or for whom there is no room.
    pub fn check_room(&self, name: &str) -> Result<(), String> {
        if self.member(name).is_some() {
            return Err(format!("There is an agent named {name} already. send_message gives it more to do"));
        } else if self.members().iter().filter(|member| member.is_named).count() >= MAX_TEAMMATES {
            return Err(format!("There are {MAX_TEAMMATES} teammates already. request_shutdown makes room"));
        }
        Ok(())
    }

    pub fn register(&self, member: Arc<Member>) {
        let mut members = self.members.lock();
        let is_spare = |member: &Arc<Member>| !member.is_named && !member.is_working();
        if members.iter().filter(|member| is_spare(member)).count() >= MAX_IDLE
            && let Some(oldest) = members.iter().position(is_spare)
        {
            members.remove(oldest);
        }
        members.push(member);
    }

    pub fn dismiss(&self, id: &str) {
        self.members.lock().retain(|member| member.id() != id);
        if let Some(team) = self.team.lock().as_mut() {
            team.release(id);
        }
    }

    pub fn with_team<T>(&self, work: impl FnOnce(&mut Team) -> Result<T, String>) -> Result<T, String> {
        work(self.team.lock().as_mut().ok_or(NO_TEAM)?)
    }

    pub fn holds(&self, worktree: &Arc<Worktree>) -> bool {
        self.worktrees.lock().iter().any(|known| Arc::ptr_eq(known, worktree))
    }

    pub fn hold(&self, worktree: Arc<Worktree>) {
        if !self.holds(&worktree) {
            self.worktrees.lock().push(worktree);
        }
    }

    /// Forgets the worktree, and dismisses the agents that are idle in it.
    pub fn release_worktree(&self, worktree: &Arc<Worktree>) {
        self.worktrees.lock().retain(|known| !Arc::ptr_eq(known, worktree));
        let members = self.members_in(worktree);
        for member in members.iter().filter(|member| !member.is_working()) {
            self.dismiss(member.id());
        }
    }

    pub fn members_in(&self, worktree: &Worktree) -> Vec<Arc<Member>> {
        let is_there = |member: &Arc<Member>| {
            member.conversation.gate.mirror().is_some_and(|mirror| Arc::ptr_eq(mirror, &worktree.mirror))
        };
        self.members().into_iter().filter(is_there).collect()
    }

    pub async fn close(&self, conversation: &Conversation) {
        self.members.lock().clear();
        let worktrees = std::mem::take(&mut *self.worktrees.lock());
        for worktree in worktrees {
            if let Some(line) = worktree.remove_if_unchanged().await {
                conversation
                    .notify(Level::Warning, &format!("{line}. `git worktree remove` removes it"))
                    .await;
            }
        }
    }
}
