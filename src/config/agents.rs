//! These settings hold the limits on subagents, and the arena's defaults.

use std::time::Duration;

use serde_json::{Map, Value};

use super::values::Outcome;

#[derive(Clone, Debug)]
pub struct AgentSettings {
    /// The agents that the settings define. Each has the keys of a definition, and `systemPrompt`.
    pub defined: Vec<Map<String, Value>>,
    pub max_depth: u64,
    /// The most subagents that may run at once in the whole process.
    pub max_running: u64,
    /// The time that a subagent may spend on one task. Waiting for a person does not count.
    pub time: Duration,
    pub workflow_tokens: Option<u64>,
    pub arena_models: Vec<String>,
    pub arena_check: Option<String>,
}

impl Default for AgentSettings {
    fn default() -> Self {
        Self {
            defined: Vec::new(),
            max_depth: 3,
            max_running: 32,
            time: Duration::from_secs(30 * 60),
            workflow_tokens: None,
            arena_models: Vec::new(),
            arena_check: None,
        }
    }
}

pub fn minutes(value: &Value) -> Outcome<Duration> {
    let minutes = value.as_f64().filter(|&minutes| minutes > 0.0 && minutes <= 1_440.0);
    Ok(Duration::from_secs_f64(60.0 * minutes.ok_or("must be a number of minutes, above 0 and up to 1440")?))
}
