//! A subagent from its start to its end. One in the background, or with a name, rests between tasks.

use std::sync::Arc;

use parking_lot::Mutex;

use super::agent_run::Shift;
use crate::agent::{Caller, Services, Subagent};
use crate::api::ExecutionMode;
use crate::orchestration::Scene;

const MAX_LETTERS: usize = 64;
/// Past this, agents may be keeping each other busy.
const MAX_MESSAGES: u32 = 200;

pub struct Member {
    /// The agent itself, or for one in a worktree, its stand-in outside.
    pub(super) office: Arc<Caller>,
    pub services: Arc<Services>,
    pub description: String,
    pub execution_mode: ExecutionMode,
    pub is_named: bool,
    pub(super) state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    pub(super) resting: Option<Subagent>,
    /// It takes no more messages, and leaves when its work ends.
    pub(super) is_leaving: bool,
    messages: u32,
}

impl Member {
    pub fn new(
        office: Arc<Caller>,
        description: String,
        execution_mode: ExecutionMode,
        is_named: bool,
        subagent: &Subagent,
    ) -> Self {
        let services = subagent.caller.services.clone();
        Self { office, services, description, execution_mode, is_named, state: Mutex::default() }
    }

    pub fn id(&self) -> &str {
        &self.services.id
    }

    pub fn is_working(&self) -> bool {
        self.state.lock().resting.is_none()
    }

    /// It reads the letter at its next turn, and one that rests starts again in the background.
    pub(in crate::orchestration) fn deliver(
        self: &Arc<Self>,
        letter: String,
        scene: &Scene,
    ) -> Result<(), String> {
        let (mut state, id) = (self.state.lock(), self.id());
        if state.is_leaving {
            return Err(format!("{id} is ending, and takes no more messages"));
        } else if state.messages >= MAX_MESSAGES || self.services.tasks.letters_waiting() >= MAX_LETTERS {
            return Err(format!("{id} has had too many messages"));
        }
        let most = scene.caller.settings.agents.max_running;
        let slot = state.resting.as_ref().map(|_| scene.orchestra.slots.take(most)).transpose()?;
        self.services.tasks.post(letter);
        state.messages += 1;
        if let Some((subagent, slot)) = state.resting.take().zip(slot) {
            Shift::new(scene.clone(), self.clone(), subagent, slot).start_in_background();
        }
        Ok(())
    }

    /// Returns whether it is gone already.
    pub(in crate::orchestration) fn ask_to_leave(&self, scene: &Scene) -> bool {
        self.state.lock().is_leaving = true;
        if self.is_working() {
            let letter = "[The leader asks you to shut down. Leave your work in a sound state, and give your last report.]";
            self.services.tasks.post(letter.to_owned());
        } else {
            scene.crew.dismiss(self.id());
        }
        !self.is_working()
    }
}
