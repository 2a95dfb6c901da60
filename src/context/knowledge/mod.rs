//! Knowledge is what the user has written down for the agent: instructions, rules, skills, commands and
//! agents. The functions that load or read it block.

mod agents;
mod claude_settings;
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
pub use self::commands::{CustomCommand, Syntax};
pub use self::instructions::Instructions;
use self::reader::Reader;
use self::rules::PathRule;
pub use self::skills::Skill;
pub use self::template::{Piece, fill, fill_claudes, fill_skill};
use crate::api::text::counted;
use crate::config::Settings;
use crate::permissions::Screen;
use crate::workspace::Workspace;

#[derive(Default)]
pub struct Knowledge {
    /// The instructions that always apply, from the most general to the most particular.
    pub standing: Vec<Instructions>,
    pub skills: Vec<Skill>,
    pub commands: Vec<CustomCommand>,
    pub agents: Vec<AgentDefinition>,
    /// One line for each file that could not be used.
    pub problems: Vec<String>,
    path_rules: Vec<PathRule>,
    file_names: Vec<String>,
    /// The real paths of the files that were read for `standing` and `path_rules`.
    taken: HashSet<PathBuf>,
}

impl Knowledge {
    pub fn load(
        workspace: &Arc<Workspace>,
        screen: &Screen,
        settings: &Settings,
        reserved_names: &[&str],
    ) -> Self {
        if settings.is_plain {
            return Self::default();
        }
        let mut reader = Reader::new(workspace, screen, HashSet::new());
        reader.reserved_names = reserved_names;
        let file_names = instructions::file_names(&settings.instruction_files);
        let mut standing = instructions::standing(&mut reader, &file_names);
        let (always, path_rules) = rules::load(&mut reader);
        standing.extend(always);
        let taken = std::mem::take(&mut reader.taken);
        let Self { skills, commands, .. } = Self::invocable_in(&mut reader, settings);
        claude_settings::mention_unapplied_rules(&mut reader, &settings.permissions.deny);
        let agents = agents::load(&mut reader, &settings.agents.defined);
        Self { standing, skills, commands, agents, problems: reader.problems, path_rules, file_names, taken }
    }

    /// Loads only the skills and the commands.
    pub fn load_invocable(
        workspace: &Arc<Workspace>,
        screen: &Screen,
        settings: &Settings,
        reserved_names: &[&str],
    ) -> Self {
        let mut reader = Reader::new(workspace, screen, HashSet::new());
        reader.reserved_names = reserved_names;
        if settings.is_plain { Self::default() } else { Self::invocable_in(&mut reader, settings) }
    }

    fn invocable_in(reader: &mut Reader<'_>, settings: &Settings) -> Self {
        let mut skills = skills::load(reader);
        let mut commands = commands::load(reader);
        let is_on = |name: &str| !settings.is_command_disabled(name);
        commands.retain(|command| is_on(&command.name));
        for skill in &mut skills {
            skill.is_for_user &= is_on(&skill.name);
        }
        Self { skills, commands, ..Self::default() }
    }

    /// Returns the instructions that apply to these files besides the standing ones, and any problems in reading them.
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

    /// Names the files of instructions and counts the rest. Returns `None` if there is nothing.
    pub fn summary(&self) -> Option<String> {
        let mut parts: Vec<String> =
            self.standing.iter().map(|instructions| instructions.name.clone()).collect();
        let counts = [
            (self.path_rules.len(), "path rule"),
            (self.commands.len(), "command"),
            (self.skills.len(), "skill"),
            (self.agents.len(), "agent"),
        ];
        parts
            .extend(counts.iter().filter(|(count, _)| *count > 0).map(|(count, noun)| counted(*count, noun)));
        (!parts.is_empty()).then(|| format!("loaded {}", parts.join(", ")))
    }

    /// Returns what the user can type as `/name`. A command hides a skill of the same name.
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
