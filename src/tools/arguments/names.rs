//! This module gives the arguments of a built-in tool the names that its schema has for them.

use serde_json::Value;

use super::Fields;
use crate::api::text::one_line;

const MAX_NAMED: usize = 8;

/// Each parameter has its other spellings. One counts only for a tool that has the parameter and lacks the spelling.
const SPELLINGS: &[(&str, &[&str])] = &[
    ("file_path", &["path", "file", "filename", "absolute_path", "target_file"]),
    ("notebook_path", &["file_path", "path"]),
    ("path", &["dir_path", "directory", "dir", "folder", "file_path", "target_directory", "paths", "cwd"]),
    ("directory", &["workdir", "cwd", "working_directory", "working_dir", "dir_path", "dir"]),
    ("working_dir", &["workdir", "cwd", "working_directory", "directory"]),
    ("command", &["cmd", "script"]),
    ("timeout", &["timeout_ms"]),
    ("is_background", &["run_in_background", "background"]),
    ("run_in_background", &["is_background", "background"]),
    ("old_string", &["old_str", "old_text", "old"]),
    ("new_string", &["new_str", "new_text", "new"]),
    ("replace_all", &["all", "allow_multiple"]),
    ("content", &["contents", "file_text", "text", "step"]),
    ("new_source", &["source", "content"]),
    ("input", &["patch", "patch_text", "diff"]),
    ("source", &["from", "src", "source_path", "old_path", "file_path", "path"]),
    ("destination", &["to", "dest", "destination_path", "new_path", "target"]),
    ("start_line", &["line_start", "from_line", "start", "line"]),
    ("end_line", &["line_end", "to_line", "end"]),
    ("limit", &["head_limit", "max_results", "max_lines", "num_lines"]),
    ("pattern", &["query", "regex", "glob", "glob_pattern"]),
    ("query", &["symbol", "name", "q", "title"]),
    ("newName", &["new_name", "to"]),
    ("glob", &["include", "includes", "file_pattern", "include_pattern", "glob_pattern"]),
    ("exclude", &["excludes", "exclude_pattern"]),
    ("context", &["-C", "context_lines"]),
    ("before", &["-B", "before_context"]),
    ("after", &["-A", "after_context"]),
    ("ignore_case", &["-i", "case_insensitive"]),
    ("files_only", &["-l", "files_with_matches", "names_only"]),
    ("fixed_strings", &["-F", "literal"]),
    ("word", &["-w", "whole_word"]),
    ("include_ignored", &["no_ignore"]),
    ("task_id", &["shell_id", "bash_id", "agent_id", "id"]),
    ("todos", &["plan"]),
    ("skill", &["name", "command"]),
];

/// These only describe a call, or how its result is to be shown, so nothing is lost where a tool has no use for them.
const REMARKS: &[&str] = &[
    "description",
    "explanation",
    "instruction",
    "justification",
    "reason",
    "activeForm",
    "metadata",
    "originalRequest",
    "researchSummary",
    "max_output_tokens",
    "yield_time_ms",
];

/// The arguments that a tool does not take.
#[derive(Default)]
pub struct Unknown {
    names: Vec<String>,
    /// The parameters that the model is offered.
    parameters: Vec<String>,
}

impl Unknown {
    /// Finds the arguments that the schema does not name. An empty one asks for nothing, so it does not count.
    pub fn among(arguments: &Fields, schema: &Value) -> Self {
        let Some(properties) = schema["properties"].as_object() else { return Self::default() };
        let is_unknown =
            |(name, value): &(&String, &Value)| !properties.contains_key(*name) && !is_empty(value);
        let offered = properties.iter().filter(|(_, property)| property["hidden"] != true);
        Self {
            names: arguments.iter().filter(is_unknown).map(|(name, _)| name.clone()).collect(),
            parameters: offered.map(|(name, _)| name.clone()).collect(),
        }
    }

    /// Adds what the objects in a list have beyond their schema.
    pub fn with_nested(mut self, arguments: &Fields, schema: &Value) -> Self {
        for (name, value) in arguments {
            for item in value.as_array().into_iter().flatten().filter_map(Value::as_object) {
                let nested = Self::among(item, &schema["properties"][name]["items"]).without_remarks();
                for inner in nested.names.iter().map(|inner| format!("{name}[].{inner}")) {
                    if !self.names.contains(&inner) && self.names.len() < MAX_NAMED {
                        self.names.push(inner);
                    }
                }
            }
        }
        self
    }

    pub fn without_remarks(mut self) -> Self {
        self.names.retain(|name| !REMARKS.iter().any(|remark| is_same(name, remark)));
        self
    }

    /// Returns a sentence that names them, or `None` if there are none.
    pub fn describe(&self, tool: &str) -> Option<String> {
        let quoted: Vec<String> =
            self.names.iter().take(MAX_NAMED).map(|name| format!("`{}`", one_line(name, 40))).collect();
        let parameters =
            if self.parameters.is_empty() { "none".to_owned() } else { self.parameters.join(", ") };
        (!quoted.is_empty())
            .then(|| format!("{tool} has no parameter {}. It has {parameters}.", quoted.join(" or ")))
    }
}

/// Renames the arguments, and those in lists of objects. An error names two that say different things.
pub fn rename(arguments: &mut Fields, schema: &Value) -> Result<(), String> {
    let Some(properties) = schema["properties"].as_object() else { return Ok(()) };
    for (given, mut value) in std::mem::take(arguments) {
        if value.is_null() && !properties.contains_key(&given) {
            continue;
        }
        let name = parameter_for(&given, properties).unwrap_or(&given).to_owned();
        if let (Some(property), Some(items)) = (properties.get(&name), value.as_array_mut()) {
            for item in items.iter_mut().filter_map(Value::as_object_mut) {
                rename(item, &property["items"])?;
            }
        }
        match arguments.get(&name) {
            Some(earlier) if *earlier == value || is_empty(&value) => {}
            Some(earlier) if !is_empty(earlier) => {
                return Err(format!("`{name}` is given twice, under two names and with different values"));
            }
            _ => drop(arguments.insert(name, value)),
        }
    }
    Ok(())
}

fn parameter_for<'a>(given: &str, properties: &'a Fields) -> Option<&'a str> {
    let property = |name: &str| properties.keys().map(String::as_str).find(|known| is_same(name, known));
    let mut meant = SPELLINGS.iter().filter(|(_, others)| others.iter().any(|other| is_same(given, other)));
    property(given).or_else(|| meant.find_map(|(name, _)| property(name)))
}

/// Whether the two are one name in different styles, as `filePath` and `file_path` are. In a flag such as `-C`, letter
/// case counts.
fn is_same(one: &str, other: &str) -> bool {
    let folded = |name: &str| name.replace(['_', '-'], "").to_lowercase();
    if other.starts_with('-') {
        one.trim_start_matches('-') == &other[1..]
    } else {
        folded(one) == folded(other)
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}
