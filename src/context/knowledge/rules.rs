//! Rules are instructions in `rules` folders, and a rule may apply to some files alone.

use std::path::Path;

use globset::{GlobSet, GlobSetBuilder};

use super::front_matter;
use super::instructions::Instructions;
use super::reader::{MAX_DEPTH, Reader, has_ending};
use crate::api::patterns::glob;

pub struct PathRule {
    included: GlobSet,
    excluded: GlobSet,
    pub instructions: Instructions,
}

/// Returns the rules that always apply, and the rules that apply only to some paths.
pub fn load(reader: &mut Reader<'_>) -> (Vec<Instructions>, Vec<PathRule>) {
    let mut always = Vec::new();
    let mut by_path = Vec::new();
    for (folder, level) in reader.folders("rules", &[".cursor", ".claude", ".qwen"]) {
        for path in
            reader.files_in(&folder, MAX_DEPTH, |path| has_ending(path, "md") || has_ending(path, "mdc"))
        {
            let Some(text) = reader.read(&path, level) else { continue };
            let parsed = match front_matter::split(&text) {
                // Cursor applies such a rule only when it is asked for, and here it can be mentioned like any file.
                Ok((front, _)) if front.always_applies == Some(false) && front.paths.is_empty() => continue,
                Ok((front, body)) => {
                    let paths = if front.always_applies == Some(true) { &[] } else { &front.paths[..] };
                    PathRule::new(paths, Instructions::new(reader, &path, level, body))
                }
                Err(problem) => Err(problem),
            };
            match parsed {
                Ok(rule) if rule.included.is_empty() && rule.excluded.is_empty() => {
                    always.push(rule.instructions)
                }
                Ok(rule) => by_path.push(rule),
                Err(problem) => reader.skip(&path, problem),
            }
        }
    }
    (always, by_path)
}

impl PathRule {
    /// Returns whether the rule applies to `file`, which is relative to the project.
    pub fn covers(&self, file: &Path) -> bool {
        (self.included.is_empty() || self.included.is_match(file)) && !self.excluded.is_match(file)
    }

    fn new(paths: &[String], instructions: Instructions) -> Result<Self, String> {
        let bad = |problem| format!("has a pattern that {problem}");
        let included = compile(paths.iter().map(String::as_str).filter(|text| !text.starts_with('!')));
        let excluded = compile(paths.iter().filter_map(|text| text.strip_prefix('!')));
        Ok(Self { included: included.map_err(bad)?, excluded: excluded.map_err(bad)?, instructions })
    }
}

/// Compiles patterns as an ignore file does: a bare name matches in any folder, and a folder covers what it holds.
fn compile<'a>(texts: impl Iterator<Item = &'a str>) -> Result<GlobSet, String> {
    let mut set = GlobSetBuilder::new();
    for text in texts {
        let start = if text.trim_end_matches('/').contains('/') { "" } else { "**/" };
        let pattern = format!("{start}{}", text.trim_start_matches("./").trim_matches('/'));
        if !pattern.ends_with('*') {
            set.add(glob(&format!("{pattern}/**"), false)?);
        }
        set.add(glob(&pattern, false)?);
    }
    set.build().map_err(|error| format!("cannot be used: {}", error.kind()))
}
