//! Some models announce their next step and then end their reply without taking it.

use std::time::Duration;

use crate::api::text::head_and_tail;
use crate::providers::{SideJob, SideJobRunner};

pub const GO_ON: &str = "[You stopped before the step that you announced. Take it now.]";

const INSTRUCTIONS: &str = "This is the last message of a coding agent. If it says that the agent is about to do \
                            something, or breaks off, answer: continue. If it reports a result or asks the user \
                            something, answer: stop. Answer with that one word.";

pub async fn meant_to_go_on(answer: &str, model: &dyn SideJobRunner) -> bool {
    let prompt = head_and_tail(answer, 4_000, "[…]");
    let job = SideJob {
        model: None,
        system: INSTRUCTIONS,
        prompt: &prompt,
        max_tokens: 32,
        time: Duration::from_secs(10),
    };
    let is_yes =
        |word: String| word.trim_matches(|mark: char| !mark.is_alphabetic()).eq_ignore_ascii_case("continue");
    !answer.trim().is_empty() && model.run_side_job(job).await.is_ok_and(is_yes)
}
