//! Instructions in `rules` folders, which may apply to some files alone.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde_json::Value;

use super::front_matter;
use super::instructions::Instructions;
use super::reader::{MAX_DEPTH, Reader, has_ending};

pub struct PathRule {
    /// Relative to the project.
    pub paths: GlobSet,
    pub instructions: Instructions,
}

/// Those that always apply, and the others.
pub fn load(reader: &mut Reader<'_>) -> (Vec<Instructions>, Vec<PathRule>) {
    let (mut always, mut by_path) = (Vec::new(), Vec::new());
    for (folder, level) in reader.folders("rules", &[".qwen"]) {
        for path in reader.files_in(&folder, MAX_DEPTH, |path| has_ending(path, "md")) {
            let Some(text) = reader.read(&path, level) else { continue };
            match front_matter::split(&text).and_then(|(front, body)| Ok((patterns(&front.paths)?, body))) {
                Ok((_, "")) => {}
                Ok((paths, body)) if paths.is_empty() => {
                    always.push(Instructions::new(reader, &path, level, body))
                }
                Ok((paths, body)) => by_path
                    .push(PathRule { paths, instructions: Instructions::new(reader, &path, level, body) }),
                Err(problem) => reader.skip(&path, problem),
            }
        }
    }
    (always, by_path)
}

fn patterns(written: &Value) -> Result<GlobSet, String> {
    let texts: Vec<&str> = match written {
        Value::Null => Some(Vec::new()),
        Value::String(one) if one.contains('{') => Some(vec![&**one]),
        Value::String(list) => Some(list.split(',').collect()),
        Value::Array(items) => items.iter().map(Value::as_str).collect(),
        _ => None,
    }
    .ok_or("has `paths` that are no list of patterns")?;
    let (mut set, bad) =
        (GlobSetBuilder::new(), |error: globset::Error| format!("has a bad pattern: {error}"));
    for text in texts.iter().map(|text| text.trim()).filter(|text| !text.is_empty()) {
        // As in an ignore file: a bare name matches in any folder, and a folder covers what it holds.
        let start = if text.trim_end_matches('/').contains('/') { "" } else { "**/" };
        let pattern = format!("{start}{}", text.trim_start_matches("./").trim_matches('/'));
        let inside = (!pattern.ends_with('*')).then(|| format!("{pattern}/**"));
        for pattern in inside.into_iter().chain([pattern]) {
            set.add(GlobBuilder::new(&pattern).literal_separator(true).build().map_err(bad)?);
        }
    }
    set.build().map_err(bad)
}
