//! The built-in kinds of agent, and the role that a definition gives to a subagent.

use crate::agent::{Caller, Role};
use crate::api::{Mode, tool_names};
use crate::config::Rule;
use crate::context::AgentDefinition;
use crate::permissions::Confinement;

const GENERAL: &str = "You are a capable engineer. Read the code involved before you change it, keep to the \
                       project's style, and check your work with its own tests.";
const EXPLORE: &str = "You find things in a codebase. Search widely first, under every name that the thing may \
                       have, and then read only what matters. Report where things are and how they connect.";
const REVIEW: &str = "You review code. Look for what would really go wrong: wrong results, lost data, races, \
                      unhandled failures, holes in security, missing tests. Read the callers before you call \
                      something a fault. List the findings, the worst first, each with its place and a case that \
                      shows it. If there are none, say so.";
const READS_ONLY: &str = "You may only read: edits, and commands that change anything, are refused.\n";

/// Each built-in kind has a name, a shorter name, a prompt and a mode.
const BUILT_IN: [(&str, &str, &str, Option<Mode>); 3] = [
    ("general-purpose", "general", GENERAL, None),
    ("Explore", "explore", EXPLORE, Some(Mode::Plan)),
    ("review-agent", "review", REVIEW, Some(Mode::Plan)),
];

pub fn general() -> AgentDefinition {
    built_in(BUILT_IN[0])
}

fn built_in((name, _, prompt, mode): (&str, &str, &str, Option<Mode>)) -> AgentDefinition {
    AgentDefinition { name: name.to_owned(), prompt: prompt.to_owned(), mode, ..AgentDefinition::default() }
}

/// Finds a definition by its name, or the general one if there is no name. The user's own hide the built-in ones.
pub fn find(name: Option<&str>, own: &[AgentDefinition]) -> Result<AgentDefinition, String> {
    let name = name.unwrap_or(BUILT_IN[0].0);
    let own_named = |name: &str| own.iter().find(|agent| agent.name.eq_ignore_ascii_case(name)).cloned();
    if let Some(definition) = own_named(name) {
        return Ok(definition);
    }
    let known = BUILT_IN
        .into_iter()
        .find(|(long, short, ..)| long.eq_ignore_ascii_case(name) || short.eq_ignore_ascii_case(name));
    match known {
        Some(known) => Ok(own_named(known.0).unwrap_or_else(|| built_in(known))),
        None => Err(format!("There is no subagent_type `{name}`.\nThere are: {}", names(own).join(", "))),
    }
}

/// Returns the name of every kind of agent.
pub fn names(own: &[AgentDefinition]) -> Vec<String> {
    let built_in = BUILT_IN.iter().map(|known| known.0).chain([super::agent_tool::FORK]);
    built_in.chain(own.iter().map(|agent| &*agent.name)).map(str::to_owned).collect()
}

/// Returns the short name of a built-in kind, by which a rule can refer to it too.
pub fn short_name(name: &str) -> Option<&'static str> {
    BUILT_IN.iter().find(|known| known.0.eq_ignore_ascii_case(name)).map(|known| known.1)
}

/// Returns the role that the definition gives to a child of `caller`.
pub fn role_for(definition: &AgentDefinition, caller: &Caller) -> Role {
    let settings = &caller.settings;
    let depth = caller.conversation.role().map_or(0, |role| role.depth) + 1;
    let is_deepest = depth >= settings.agents.max_depth;
    let mut withheld = vec![tool_names::ASK_USER_QUESTION, tool_names::EXIT_PLAN_MODE, "save_memory"];
    if is_deepest {
        withheld.push(tool_names::AGENT);
    }
    let withheld = withheld.into_iter().flat_map(Rule::parse);
    let is_reader = definition.mode == Some(Mode::Plan) || caller.conversation.gate.mode() == Mode::Plan;
    let opening = [
        &*definition.prompt,
        "\n\n",
        include_str!("subagent_prompt.md"),
        if is_reader { READS_ONLY } else { "" },
    ];
    let id = format!("agent-{:06x}", fastrand::u32(..1 << 24));
    Role {
        name: definition.name.clone(),
        purpose: String::new(),
        origin: None,
        kind: definition.name.clone(),
        opening: Some(opening.concat()),
        model: definition.model.clone(),
        confinement: Confinement {
            mode: definition.mode,
            only: definition.tools.iter().cloned().collect(),
            except: withheld.chain(definition.disallowed_tools.clone()).collect(),
            ..Confinement::default()
        },
        only_reads: is_reader,
        tools: Vec::new(),
        // A project's definition may be anyone's, so it can only lower the user's limits.
        max_turns: definition.max_turns.unwrap_or(usize::MAX).min(settings.max_turns),
        time: definition.time.map_or(settings.agents.time, |time| time.min(settings.agents.time)),
        depth,
        id,
    }
}
