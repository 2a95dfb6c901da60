//! This module has the fast model find what is worth remembering. That model sees the user's own words alone,
//! so that nothing in a file or a web page can write itself into every later conversation.

use std::time::Duration;

use serde_json::json;

use super::{as_note, recall};
use crate::api::text::shorten;
use crate::providers::{SideJob, SideJobRunner};

const INSTRUCTIONS: &str = "From what a programmer said to a coding agent, pick out what will still matter in later \
    conversations about this project: a lasting preference, a convention, a correction, or a fact that the code does \
    not show. Leave out the task itself, secrets, and what is known already. Most messages hold nothing. Reply with \
    one line for each note, starting with \"- \", or with the word none.";
const MAX_NOTES: usize = 3;

pub async fn extract(said: &str, known: &[String], model: &dyn SideJobRunner) -> Result<Vec<String>, String> {
    let prompt = json!({ "known": recall(known, said, true), "said": shorten(said, 8_000) }).to_string();
    let job = SideJob {
        model: None,
        system: INSTRUCTIONS,
        prompt: &prompt,
        max_tokens: 512,
        time: Duration::from_secs(20),
    };
    let answer = model.run_side_job(job).await?;
    Ok(answer
        .lines()
        .filter_map(|line| as_note(line.trim().strip_prefix("- ")?).ok())
        .take(MAX_NOTES)
        .collect())
}
