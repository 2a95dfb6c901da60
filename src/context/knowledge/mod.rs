//! What the user has written down for the agent: instructions, rules, skills, commands and agents.
//! Loading and reading block.

mod agents;
mod commands;
mod front_matter;
mod instructions;
mod reader;
mod rules;
mod skills;
mod template;

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

pub use self::agents::AgentDefinition;
pub use self::commands::CustomCommand;
pub use self::instructions::Instructions;
use self::reader::Reader;
use self::rules::PathRule;
pub use self::skills::Skill;
pub use self::template::{Piece, fill};
use crate::permissions::Screen;
use crate::workspace::Workspace;

#[derive(Default)]
pub struct Knowledge {
    /// From the most general to the most particular.
    pub standing: Vec<Instructions>,
    pub skills: Vec<Skill>,
    pub commands: Vec<CustomCommand>,
    pub agents: Vec<AgentDefinition>,
    /// One line for each file that could not be used.
    pub problems: Vec<String>,
    path_rules: Vec<PathRule>,
    file_names: Vec<String>,
    /// The files behind `standing`.
    taken: HashSet<PathBuf>,
}

impl Knowledge {
    /// `more_names` are those of instruction files, besides the usual ones.
    pub fn load(workspace: &Arc<Workspace>, screen: &Screen, more_names: &[String]) -> Self {
        let mut reader = Reader::new(workspace, screen, HashSet::new());
        let file_names = instructions::file_names(more_names);
        let mut standing = instructions::standing(&mut reader, &file_names);
        let (always, path_rules) = rules::load(&mut reader);
        standing.extend(always);
        let taken = std::mem::take(&mut reader.taken);
        let (skills, commands) = (skills::load(&mut reader), commands::load(&mut reader));
        let agents = agents::load(&mut reader);
        Self { standing, skills, commands, agents, problems: reader.problems, path_rules, file_names, taken }
    }

    /// What applies to these files besides the standing instructions, and the problems met.
    pub fn about(
        &self,
        files: &[PathBuf],
        workspace: &Arc<Workspace>,
        screen: &Screen,
    ) -> (Vec<Instructions>, Vec<String>) {
        let mut reader = Reader::new(workspace, screen, self.taken.clone());
        let mut found: Vec<_> =
            files.iter().flat_map(|file| instructions::above(&mut reader, file, &self.file_names)).collect();
        let inside: Vec<_> = files.iter().filter_map(|file| workspace.roots.inside(file)).collect();
        let applying = self.path_rules.iter().filter(|rule| inside.iter().any(|file| rule.covers(file)));
        found.extend(applying.map(|rule| rule.instructions.clone()));
        (found, reader.problems)
    }

    /// What the user can type as `/name`. A command hides a skill of its name.
    pub fn invocable(&self) -> impl Iterator<Item = CustomCommand> {
        let is_free = |skill: &&Skill| self.commands.iter().all(|command| command.name != skill.name);
        let skills = self.skills.iter().filter(|skill| skill.is_for_user).filter(is_free);
        self.commands.iter().cloned().chain(skills.map(Skill::as_command))
    }

    pub(super) fn for_system_prompt(&self) -> String {
        let mut text = String::new();
        if !self.standing.is_empty() {
            text += "\n# The user's instructions\nWhere they differ, the later ones win.\n";
            text.extend(self.standing.iter().map(|instructions| instructions.render() + "\n"));
        }
        let skills: String =
            self.skills.iter().filter(|skill| skill.is_for_model).map(Skill::listing).collect();
        if !skills.is_empty() {
            text +=
                &format!("\n# Skills\nWhen one fits the task, load it with the skill tool first.\n{skills}");
        }
        if !self.agents.is_empty() {
            text += "\n# Agents\nMore values of subagent_type:\n";
            text.extend(self.agents.iter().map(AgentDefinition::listing));
        }
        text
    }
}
