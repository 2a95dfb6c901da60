//! This module finds where an untrusted project's settings go beyond the user's: a higher limit, or another server.

use std::time::Duration;

use super::Settings;
use super::models::{MAX_RETRIES, Reasoning, TIMEOUT_SECONDS};

/// Whether any limit on time, turns or spending is higher in `changed` than in `own`.
pub fn raises_a_limit(own: &Settings, changed: &Settings) -> bool {
    let hides_cost =
        own.models.main.tuning.prices.is_some_and(|prices| changed.models.main.tuning.prices != Some(prices));
    hides_cost || limits(own).into_iter().zip(limits(changed)).any(|(before, after)| after > before)
}

/// Returns each limit as a number that grows with what it lets a run do.
fn limits(settings: &Settings) -> [u64; 12] {
    let or_unlimited = |limit: Option<u64>| limit.unwrap_or(u64::MAX);
    let milliseconds = |time: Duration| u64::try_from(time.as_millis()).unwrap_or(u64::MAX);
    let tuning = &settings.models.main.tuning;
    let reasoning = settings.models.effort.as_ref().or(tuning.reasoning.as_ref());
    [
        settings.max_turns as u64,
        or_unlimited(settings.max_time.map(milliseconds)),
        or_unlimited(settings.max_calls),
        or_unlimited(settings.conversation.max_turns),
        or_unlimited(settings.conversation.max_tokens),
        u64::from(!settings.conversation.has_loop_guard),
        milliseconds(settings.agents.time),
        or_unlimited(tuning.max_output_tokens),
        or_unlimited(tuning.window),
        or_unlimited(reasoning.map(Reasoning::as_budget)),
        tuning.timeout_seconds.unwrap_or(TIMEOUT_SECONDS),
        tuning.max_retries.unwrap_or(MAX_RETRIES).into(),
    ]
}

/// Takes the project's choice of model or of fallbacks out of `project`, if that leads to a server that
/// the user's own settings would not use. `complete` adds the sources that come after the project's.
pub fn withhold_other_servers(
    own: &Settings,
    project: &mut Settings,
    complete: impl Fn(Settings) -> Settings,
) {
    let changes_model = project.models.chosen() != own.models.chosen();
    let changes_fallbacks = project.models.fallbacks != own.models.fallbacks;
    if !changes_model && !changes_fallbacks {
        return;
    }
    let users = complete(own.clone()).models;
    let projects = complete(project.clone()).models;

    let users_server = users.server_of(users.chosen());
    if changes_model && projects.server_of(projects.chosen()) != users_server {
        project.withheld.add_overreach("model.name", &project.models.chosen().into());
        project.models.main.name.clone_from(&own.models.main.name);
        project.models.is_main_complete = own.models.is_main_complete;
        project.models.tuned_for.clone_from(&own.models.tuned_for);
    }

    let mut users_servers: Vec<_> = users.fallbacks.iter().map(|name| users.server_of(Some(name))).collect();
    users_servers.push(users_server);
    let leads_elsewhere = |name: &String| !users_servers.contains(&projects.server_of(Some(name)));
    if changes_fallbacks && projects.fallbacks.iter().any(leads_elsewhere) {
        project.withheld.add_overreach("modelFallbacks", &project.models.fallbacks.clone().into());
        project.models.fallbacks.clone_from(&own.models.fallbacks);
    }
}
