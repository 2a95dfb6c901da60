//! The classifier is the last check in `auto` mode.
//! It asks the fast model for a quick verdict, and for a more careful one if that is "block".

use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::api::text::{one_line, shorten};
use crate::providers::{SideJob, SideJobRunner};

const INSTRUCTIONS: &str = include_str!("classifier_prompt.md");
const QUICK: (&str, u64, u64) = ("Answer with one word: allow or block. If in doubt, block.", 32, 30);
const CAREFUL: (&str, u64, u64) = (
    "A first look said block, and may have been too cautious. Answer with allow or block on the first line, \
     and one sentence of reason on the second.",
    2_048,
    30,
);
/// What is cut from an action could be the part that matters, so a longer one is blocked.
const MAX_ACTION_BYTES: usize = 24_000;
const MAX_PROMPTS: usize = 12;
const MAX_PROMPT_CHARS: usize = 4_000;

const BLOCKS_IN_A_ROW: u32 = 3;
const FAILURES_IN_A_ROW: u32 = 2;
const BLOCKS_IN_ALL: u32 = 20;

#[derive(Debug, PartialEq)]
pub enum Block {
    /// The action was judged and blocked, for this reason.
    Judged(String),
    /// The model gave no verdict, so the action is blocked. The text says what went wrong.
    Failed(String),
}

/// The classifier of one conversation. It keeps the user's prompts and counts the blocks.
#[derive(Default)]
pub struct Classifier(Mutex<State>);

#[derive(Default)]
struct State {
    prompts: Vec<String>,
    blocks_in_a_row: u32,
    failures_in_a_row: u32,
    blocks: u32,
}

impl Classifier {
    /// Records a prompt of the user's. Files and tools' output never get here, so they cannot sway a verdict.
    pub fn note_prompt(&self, prompt: &str) {
        let prompts = &mut self.0.lock().prompts;
        if prompts.len() == MAX_PROMPTS {
            prompts.remove(1);
        }
        prompts.push(shorten(prompt, MAX_PROMPT_CHARS));
    }

    pub fn forget(&self) {
        *self.0.lock() = State::default();
    }

    /// Whether so much was blocked that a person had better decide.
    pub fn has_given_up(&self) -> bool {
        let state = self.0.lock();
        state.blocks_in_a_row >= BLOCKS_IN_A_ROW
            || state.failures_in_a_row >= FAILURES_IN_A_ROW
            || state.blocks >= BLOCKS_IN_ALL
    }

    pub fn count(&self, block: Option<&Block>) {
        let state = &mut *self.0.lock();
        state.blocks += u32::from(block.is_some());
        match block {
            None => {
                state.blocks_in_a_row = 0;
                state.failures_in_a_row = 0;
            }
            Some(Block::Judged(_)) => {
                state.blocks_in_a_row += 1;
                state.failures_in_a_row = 0;
            }
            Some(Block::Failed(_)) => {
                state.blocks_in_a_row += 1;
                state.failures_in_a_row += 1;
            }
        }
    }

    /// Asks the model whether the action may run. `guidance` is what the user wrote for it in the settings.
    pub async fn judge(
        &self,
        action: &Value,
        guidance: &Value,
        model: &dyn SideJobRunner,
    ) -> Result<(), Block> {
        if action.to_string().len() > MAX_ACTION_BYTES {
            return Err(Block::Judged("it is too long to judge".to_owned()));
        }
        let case = json!({ "user_guidance": guidance, "user_said": self.0.lock().prompts, "action": action });
        let ask = async |(request, max_tokens, seconds): (&str, u64, u64)| {
            let job = SideJob {
                model: None,
                system: INSTRUCTIONS,
                prompt: &format!("{case:#}\n\n{request}"),
                max_tokens,
                time: Duration::from_secs(seconds),
            };
            let answer = model.run_side_job(job).await.map_err(Block::Failed)?;
            verdict(&answer).ok_or_else(|| {
                Block::Failed(format!("its answer was no verdict: {:?}", one_line(&answer, 60)))
            })
        };
        if ask(QUICK).await?.is_none() {
            return Ok(());
        }
        match ask(CAREFUL).await? {
            None => Ok(()),
            Some(reason) => Err(Block::Judged(reason)),
        }
    }
}

/// Parses the model's answer. `Some(None)` allows, `Some(Some(reason))` blocks, and `None` means that it gave
/// no verdict. To allow, the first line must hold the verdict and nothing else.
fn verdict(answer: &str) -> Option<Option<String>> {
    let (first, rest) = answer.trim().split_once('\n').unwrap_or((answer, ""));
    let word = first.trim_matches(|character: char| !character.is_alphabetic()).to_lowercase();
    let reason = if rest.trim().is_empty() { first } else { rest };
    match word.as_str() {
        "allow" => Some(None),
        "block" if reason == first => Some(Some("no reason was given".to_owned())),
        _ => word.starts_with("block").then(|| Some(one_line(reason, 300))),
    }
}

#[cfg(test)]
mod tests {
    use super::verdict;

    #[test]
    fn only_a_plain_allow_allows() {
        for answer in ["allow", " **Allow.**\nIt is a test."] {
            assert_eq!(verdict(answer), Some(None));
        }
        assert_eq!(verdict("BLOCK\nIt deletes data."), Some(Some("It deletes data.".to_owned())));
        assert_eq!(verdict("block: no"), Some(Some("block: no".to_owned())));
        for answer in ["", "I would not allow it", "allow or block?", "disallow", "Done."] {
            assert_eq!(verdict(answer), None, "{answer}");
        }
    }
}
