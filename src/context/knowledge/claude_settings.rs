//! Users who come from Claude Code may count on its deny rules. emend does not read its settings, and says so.

use serde_json::Value;

use super::reader::{Reader, top_of};
use crate::api::text::{counted, one_line};
use crate::config::{Rule, home_folder};

const FILES: [&str; 2] = [".claude/settings.json", ".claude/settings.local.json"];

pub fn mention_unapplied_rules(reader: &mut Reader<'_>, ours: &[Rule]) {
    let roots = reader.workspace.roots.all();
    let mut folders: Vec<_> =
        home_folder().into_iter().chain(roots.iter().map(|root| top_of(root).to_owned())).collect();
    folders.dedup();
    for path in folders.iter().flat_map(|folder| FILES.map(|name| folder.join(name))) {
        let Ok(text) = reader.workspace.read_now(&path) else { continue };
        let Ok(settings) = serde_json::from_str::<Value>(&text) else {
            if text.contains("\"deny\"") {
                reader.complain(
                    &path,
                    "has deny rules that emend does not apply. Copy them to `permissions.deny`".to_owned(),
                );
            }
            continue;
        };
        let denied =
            settings["permissions"]["deny"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let missing: Vec<&str> = denied.filter(|text| ours.iter().all(|rule| rule.text != *text)).collect();
        if let Some(first) = missing.first() {
            let rules = counted(missing.len(), "deny rule");
            reader.complain(
                &path,
                format!(
                    "has {rules} that emend does not apply, such as {}. Copy them to `permissions.deny`",
                    one_line(first, 60)
                ),
            );
        }
    }
}
