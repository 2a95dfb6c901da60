//! A skill is a set of instructions. The model sees only its name and description until it asks for the rest.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::commands::{CustomCommand, Syntax, name_to_type};
use super::front_matter;
use super::reader::{Level, Reader};
use crate::api::text::one_line;

const MAX_DESCRIPTION_CHARS: usize = 1_024;

pub struct Skill {
    pub name: String,
    pub folder: PathBuf,
    pub is_users: bool,
    pub is_for_model: bool,
    pub is_for_user: bool,
    /// Whether its author counts on hooks, which may have been meant to forbid calls while it is in use.
    pub has_hooks: bool,
    description: String,
    hint: String,
    body: String,
}

/// Returns the skills, sorted by name. A project's skill hides the user's skill of the same name.
pub fn load(reader: &mut Reader<'_>) -> Vec<Skill> {
    let mut skills: BTreeMap<String, Skill> = BTreeMap::new();
    for (folder, level) in reader.folders("skills", &[".claude", ".agents", ".qwen"]) {
        let is_skill = |path: &Path| {
            path.ancestors().nth(2) == Some(&folder)
                && path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("SKILL.md"))
        };
        for path in reader.files_in(&folder, 2, is_skill) {
            let Some(text) = reader.read(&path, level) else { continue };
            let mut skill = match Skill::parse(&text, path.parent().unwrap_or(&path), level) {
                Ok(skill) => skill,
                Err(problem) => {
                    reader.skip(&path, problem);
                    continue;
                }
            };
            if skills.get(&skill.name).is_some_and(|other| other.folder.parent() == Some(&folder)) {
                reader.skip(&path, format!("has the name {}, as another skill beside it does", skill.name));
                continue;
            }
            skill.name = name_to_type(&skill.name, &path, level, reader);
            if skill.has_hooks {
                reader.complain(&path, "has `hooks`, which emend does not run. Move them to your settings");
            }
            skills.insert(skill.name.clone(), skill);
        }
    }
    skills.into_values().collect()
}

impl Skill {
    fn parse(text: &str, folder: &Path, level: Level) -> Result<Self, String> {
        let (front, body) = front_matter::split(text)?;
        let name = front.name.filter(|name| !name.is_empty());
        let name =
            name.unwrap_or_else(|| folder.file_name().unwrap_or_default().to_string_lossy().into_owned());
        let description = front.description.unwrap_or_default();
        front_matter::check_identity(&name, &description)?;
        Ok(Self {
            name,
            folder: folder.to_owned(),
            is_users: level == Level::User,
            has_hooks: front.has_hooks,
            is_for_model: !front.disable_model_invocation,
            is_for_user: front.user_invocable.unwrap_or(true),
            description: one_line(
                &format!("{description} {}", front.when_to_use.unwrap_or_default()),
                MAX_DESCRIPTION_CHARS,
            ),
            hint: one_line(&front.argument_hint.unwrap_or_default(), 60),
            body: body.to_owned(),
        })
    }

    pub(super) fn listing(&self) -> String {
        format!("- {}: {}\n", self.name, self.description)
    }

    pub fn instructions(&self) -> String {
        format!(
            "Follow the skill {}. Its own files are in {}.\n\n{}",
            self.name,
            self.folder.display(),
            self.body
        )
    }

    pub(super) fn as_command(&self) -> CustomCommand {
        let name = self.name.clone();
        let description = self.description.clone();
        let hint = self.hint.clone();
        CustomCommand { name, description, hint, text: self.instructions(), syntax: Syntax::Skill }
    }
}
