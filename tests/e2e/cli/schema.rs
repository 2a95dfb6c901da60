//! `emend schema`, and the page that is made from it.

use crate::support::*;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/keys.md");
const HEAD: &str = "| Key | Takes | Default | Needs trust | Meaning |\n|---|---|---|---|---|\n";

pub fn schema() -> Value {
    serde_json::from_str(&Project::new(vec![]).invoke(&["schema"]).stdout).unwrap()
}

fn rows(table: &Value, prefix: &str, is_wanted: &dyn Fn(&str) -> bool) -> String {
    let code = |value: &Value| format!("`{}`", value.to_string().trim_matches('"'));
    let row = |(name, key): (&String, &Value)| {
        let name = format!("{prefix}{name}");
        match key["description"].as_str() {
            None if key["properties"].is_object() => rows(key, &format!("{name}."), is_wanted),
            Some(meaning) if is_wanted(&name) => {
                let kind = key["title"]
                    .as_str()
                    .or(key["type"].as_str())
                    .unwrap_or_default()
                    .replace("string", "text");
                let takes = key["enum"]
                    .as_array()
                    .map_or(kind, |all| all.iter().map(code).collect::<Vec<_>>().join(", "));
                let trust = if key["x-needsTrust"] == true { "yes" } else { "" };
                format!(
                    "| `{name}` | {takes} | {} | {trust} | {meaning} |\n",
                    key.get("default").map(code).unwrap_or_default()
                )
            }
            _ => String::new(),
        }
    };
    table["properties"].as_object().unwrap().iter().map(row).collect()
}

#[test]
fn the_page_of_keys_is_up_to_date() {
    let schema = schema();
    let model = &schema["properties"]["models"]["additionalProperties"];
    let is_general =
        |name: &str| name.strip_prefix("model.").is_none_or(|name| model["properties"][name].is_null());
    let page = format!(
        "# Keys\n\n<!-- Made from src/config/schema.toml by: UPDATE_DOCS=1 scripts/test schema -->\n\n\
         [Settings](settings.md) says where these go. A key that needs [trust](permissions.md#trust) counts in a project's own files only with it.\n\n\
         {HEAD}{}\n## A model's keys\n\nFor `[model]`, or any `[models.NAME]`. In a project, every key of `[models.NAME]` needs trust.\n\n{HEAD}{}",
        rows(&schema, "", &is_general),
        rows(model, "", &|_| true),
    );
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(PAGE, &page).unwrap();
    }
    assert!(std::fs::read_to_string(PAGE).unwrap() == page, "run UPDATE_DOCS=1 scripts/test schema");
}
