//! This module changes the `model` table in the text of `config.toml`, and keeps the rest as the user wrote it.

use toml_edit::{DocumentMut, Item, Table, Value};

/// These keys say where requests go and with which key, so they must not be left for another server.
const SERVER_KEYS: &[&str] = &["provider", "baseUrl", "protocol", "envKey", "keyCommand", "oauth", "headers"];
/// These keys suit only the models of the server that they were written for.
const TUNING_KEYS: &[&str] = &["extraBody", "contextWindow", "maxOutputTokens", "reasoning", "prices"];

/// Sets the keys. If they give a server, the old one's settings move to the `neighbours`, which are the other models
/// that were using it.
pub fn with_model(text: &str, keys: &[(&str, &str)], neighbours: &[&str]) -> Result<String, String> {
    let mut document: DocumentMut = text.parse().map_err(|error| format!("is not valid TOML: {error}"))?;
    make_model_table(&mut document);
    let has_new_server = keys.iter().any(|(key, _)| SERVER_KEYS.contains(key));
    if has_new_server {
        for name in neighbours {
            keep_on_old_server(&mut document, name);
        }
    }
    let table = document["model"].as_table_like_mut().ok_or("has a `model` that is no table")?;
    for old in SERVER_KEYS.iter().chain(TUNING_KEYS) {
        if has_new_server && keys.iter().all(|(key, _)| key != old) {
            table.remove(old);
        }
    }
    for &(key, text) in keys {
        match table.get_mut(key).and_then(Item::as_value_mut) {
            Some(old) => {
                let comment = old.decor().clone();
                *old = text.into();
                *old.decor_mut() = comment;
            }
            None => drop(table.insert(key, Value::from(text).into())),
        }
    }
    Ok(document.to_string())
}

/// Describes the model under `models.completion`, in place of any that was there, and chooses it for ghost text.
pub fn with_completion_model(text: &str, keys: &[(&str, &str)]) -> Result<String, String> {
    const NAME: &str = "completion";
    let mut document: DocumentMut = text.parse().map_err(|error| format!("is not valid TOML: {error}"))?;
    let described: Table = keys.iter().copied().collect();
    for (name, key, item) in
        [("models", NAME, described.into()), ("completion", "model", toml_edit::value(NAME))]
    {
        let mut implicit = Table::new();
        implicit.set_implicit(true);
        let table = document.entry(name).or_insert(implicit.into()).as_table_like_mut();
        table.ok_or_else(|| format!("has a `{name}` that is no table"))?.insert(key, item);
    }
    Ok(document.to_string())
}

/// A table takes the place of `model = "name"`, and keeps the comments around that.
fn make_model_table(document: &mut DocumentMut) {
    let mut table = Table::new();
    match document.get_key_value("model") {
        Some((_, item)) if item.is_table_like() => return,
        Some((key, item)) => {
            *table.decor_mut() = key.leaf_decor().clone();
            let after = item.as_value().and_then(|value| value.decor().suffix().cloned());
            table.decor_mut().set_suffix(after.unwrap_or_default());
        }
        None if document.is_empty() => {
            table.decor_mut().set_prefix(document.trailing().clone());
            document.set_trailing("");
        }
        None => {}
    }
    document.remove("model");
    document["model"] = table.into();
}

fn keep_on_old_server(document: &mut DocumentMut, name: &str) {
    let names_a_server = |table: &Item| table.get("provider").is_some() || table.get("baseUrl").is_some();
    let old = document["model"].clone();
    if !names_a_server(&old)
        || document.get("models").and_then(|models| models.get(name)).is_some_and(names_a_server)
    {
        return;
    }
    let mut implicit = Table::new();
    implicit.set_implicit(true);
    let Some(models) = document.entry("models").or_insert(implicit.into()).as_table_like_mut() else {
        return;
    };
    let Some(table) = models.entry(name).or_insert(toml_edit::table()).as_table_like_mut() else { return };
    let has_own_key = ["envKey", "keyCommand", "oauth"].iter().any(|key| table.contains_key(key));
    for key in
        SERVER_KEYS.iter().filter(|key| !has_own_key || !["envKey", "keyCommand", "oauth"].contains(key))
    {
        if let Some(value) = old.get(key).and_then(|item| item.clone().into_value().ok()) {
            table.entry(key).or_insert(value.into());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_stay_and_so_do_the_settings_of_the_same_server() {
        for (before, after) in [
            ("# top\nmodel = 'a' # mine\n", "# top\n[model] # mine\nname = \"b\"\n"),
            ("# top\n", "# top\n[model]\nname = \"b\"\n"),
            (
                "# top\nmodel.name = 'a' # c\nmodel.envKey = 'K'\n",
                "# top\nmodel.name = \"b\" # c\nmodel.envKey = 'K'\n",
            ),
        ] {
            assert_eq!(with_model(before, &[("name", "b")], &[]).unwrap(), after);
        }
    }

    #[test]
    fn a_new_server_gets_neither_the_old_key_nor_the_other_models() {
        let before = "[model]\nbaseUrl = 'http://old'\nenvKey = 'K'\n[models.fast]\nname = 'mini'\n";
        let after = with_model(before, &[("provider", "openai"), ("name", "b")], &["fast", "bare"]).unwrap();
        let expected = toml::toml! {
            model = { provider = "openai", name = "b" }
            models.fast = { name = "mini", baseUrl = "http://old", envKey = "K" }
            models.bare = { baseUrl = "http://old", envKey = "K" }
        };
        assert_eq!(after.parse::<toml::Table>().unwrap(), expected);
    }
}
