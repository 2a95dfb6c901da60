//! This module adds and removes emend's part of `languages.toml`.

use std::collections::HashSet;

use toml_edit::{Array, InlineTable, Item, Table, Value};

use super::defaults::Defaults;
use super::document::{Document, NOTE, discard, is_marked, marked, unmark};

const SERVER: [&str; 2] = ["language-server", "emend"];
const SERVERS: &str = "language-servers";
const SOFT_WRAP: &str = "soft-wrap";

const EXPLANATION: [&str; 2] = [
    "a list that ends in `# emend` and a checksum is Helix's own, plus emend.",
    "run `emend setup helix` after an upgrade, to renew those that you have not changed.",
];

pub fn add(text: &str, defaults: &Defaults, program: &str) -> Result<String, String> {
    let mut document = Document::parse(text)?;
    let command = [SERVER[0], SERVER[1], "command"];
    if document.get(&SERVER).is_none() {
        document.appendix += "\n";
        document.appendix.extend(EXPLANATION.map(|line| format!("{NOTE}{line}\n")));
        document.appendix.pop();
    }
    if document.get(&command).is_none() {
        let values = vec![("command", marked(program)), ("args", Value::from_iter(["lsp"]))];
        document.put(&SERVER, values).ok_or("has a `language-server` that is no table. Mend it first.")?;
    } else if document.get(&command).is_some_and(is_marked) {
        document.tree[command[0]][command[1]][command[2]] = marked(program).into();
    }

    let mut unlisted = defaults.clone();
    // Helix merges entries of one name, so a list of defaults in one would replace the user's in another.
    let (listing, others): (Vec<_>, Vec<_>) =
        entries(&mut document)?.into_iter().partition(|entry| entry.contains_key(SERVERS));
    let mut done = HashSet::new();
    for entry in listing.into_iter().chain(others) {
        let name = name_of(entry);
        unlisted.remove(&name);
        if done.insert(name.clone()) || entry.contains_key(SERVERS) {
            add_to(entry, defaults.get(&name).cloned().unwrap_or_default())?;
        }
    }
    for (name, servers) in unlisted {
        let mut entry = Table::from_iter([("name", name)]);
        add_to(&mut entry, servers)?;
        document.appendix += &format!("\n[[language]]\n{entry}");
    }
    document.finish()
}

pub fn remove(text: &str) -> Result<String, String> {
    let mut document = Document::parse(text)?;
    // A server entry that the user has written or added to stays. With no language to use it, it does nothing.
    document.take(&SERVER, |server| {
        let is_plain =
            server.as_table_like().is_some_and(|table| table.len() == 2) && server.get("args").is_some();
        is_plain
            && server.get("command").is_some_and(|command| is_marked(command) || server.is_inline_table())
    });
    for entry in entries(&mut document)? {
        let size = entry.len();
        entry.retain(|_, item| !is_marked(item));
        if let Some(list) = entry.get_mut(SERVERS).and_then(Item::as_value_mut) {
            unmark(list);
            if let Some(servers) = list.as_array_mut() {
                take_emend_out(servers);
            }
        }
        if entry.len() == 1 && size > 1 && !entry.to_string().contains('#') {
            discard(entry);
        }
    }
    Ok(document.finish_removal())
}

fn entries(document: &mut Document) -> Result<Vec<&mut Table>, String> {
    match document.tree.get_mut("language") {
        None => Ok(Vec::new()),
        Some(Item::ArrayOfTables(entries)) => Ok(entries.iter_mut().collect()),
        Some(_) => {
            Err("was left alone. Write each of its languages under a `[[language]]` first.".to_owned())
        }
    }
}

fn name_of(entry: &Table) -> String {
    entry.get("name").and_then(Item::as_str).unwrap_or_default().to_owned()
}

fn is_emend(server: &Value) -> bool {
    let name = server.as_inline_table().and_then(|table| table.get("name")).unwrap_or(server);
    name.as_str() == Some("emend")
}

/// emend goes last, because Helix takes some things, such as its spinner, from the first server alone.
fn add_to(entry: &mut Table, mut defaults: Array) -> Result<(), String> {
    let name = name_of(entry);
    match entry.get_mut(SERVERS).filter(|list| !is_marked(list)) {
        None => {
            defaults.push("emend");
            entry[SERVERS] = marked(defaults).into();
        }
        Some(Item::Value(Value::Array(own))) => put_emend_in(own),
        Some(_) => {
            return Err(format!("was left alone. Write {name}'s `{SERVERS}` as a list in brackets first."));
        }
    }
    // The chat is Markdown, and a model's paragraph is one long line.
    if name == "markdown" && !entry.contains_key(SOFT_WRAP) {
        entry[SOFT_WRAP] = marked(InlineTable::from_iter([("enable", true)])).into();
    }
    Ok(())
}

/// Returns what comes before the closing bracket: a space, a line break, or a comment on the last item.
fn ending_of(list: &Array) -> String {
    let after_last = list.iter().last().and_then(|last| last.decor().suffix()?.as_str());
    [after_last.unwrap_or_default(), list.trailing().as_str().unwrap_or_default()].concat()
}

fn put_emend_in(list: &mut Array) {
    if list.iter().any(is_emend) {
        return;
    }
    let ending = ending_of(list);
    let before_last = list.iter().last().and_then(|last| last.decor().prefix()?.as_str());
    let indent = before_last.and_then(|space| space.rsplit_once('\n')).map_or("  ", |(_, indent)| indent);
    let (before, after) = match ending.rsplit_once('\n') {
        Some((comment, closing)) => (format!("{comment}\n{indent}"), format!("\n{closing}")),
        None => (" ".repeat(list.len().min(1)), ending.clone()),
    };
    if let Some(last) = list.iter_mut().last() {
        last.decor_mut().set_suffix("");
    }
    list.push_formatted(Value::from("emend").decorated(before, ""));
    list.set_trailing(after);
}

fn take_emend_out(list: &mut Array) {
    let find = |list: &Array| list.iter().position(is_emend);
    while let Some(index) = find(list) {
        let ending = ending_of(list);
        let removed = list.remove(index);
        // A comment on the previous item is part of the removed item's prefix.
        let prefix = removed.decor().prefix().and_then(|prefix| prefix.as_str()).unwrap_or_default();
        let comment = prefix.rsplit_once('\n').map_or("", |(comment, _)| comment);
        let line_break = |rest: &str| if comment.is_empty() || rest.contains('\n') { "" } else { "\n" };
        match list.get_mut(index) {
            Some(next) => {
                let own = next.decor().prefix().and_then(|own| own.as_str()).unwrap_or_default().to_owned();
                let kept = if own.contains('\n') { format!("{comment}{own}") } else { prefix.to_owned() };
                next.decor_mut().set_prefix(kept);
            }
            None => list.set_trailing(format!("{comment}{}{ending}", line_break(&ending))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn defaults(python: &[&str]) -> Defaults {
        [("python", Array::from_iter(python.iter().copied())), ("markdown", Array::new())]
            .map(|(name, servers)| (name.to_owned(), servers))
            .into()
    }

    fn servers_of(text: &str, name: &str) -> String {
        let data: serde_json::Value = toml::from_str(text).unwrap();
        let mut entries = data["language"].as_array().unwrap().iter();
        entries.rfind(|entry| entry["name"] == name && entry[SERVERS].is_array()).unwrap()[SERVERS]
            .to_string()
    }

    #[test]
    fn any_layout_gains_emend_once_and_comes_back_as_it_was() {
        let python = |rest: &str| format!("# mine\n[[language]]\nname = 'python' # é\n{rest}");
        for (text, expected) in [
            (String::new(), r#"["ty","emend"]"#),
            ("# only a comment\n".to_owned(), r#"["ty","emend"]"#),
            ("[language-server]\nmine = { command = 'm' }\n".to_owned(), r#"["ty","emend"]"#),
            ("language-server = { mine = { command = 'm' } }\n".to_owned(), r#"["ty","emend"]"#),
            (python("auto-format = true\n# rulers = [80]\n"), r#"["ty","emend"]"#),
            (python("[language.indent]\nunit = ' '\n\n[[grammar]]\nname = 'x'\n"), r#"["ty","emend"]"#),
            (
                python("language-servers = ['a']\n[[language]]\nname = 'python'\nrulers = []\n"),
                r#"["a","emend"]"#,
            ),
            (python("[language-server.emend] # own\ncommand = 'e'\nargs = ['lsp']\n"), r#"["ty","emend"]"#),
            (python("language-servers = []\n"), r#"["emend"]"#),
            (python("language-servers = [ 'a', 'b' ] # why\n"), r#"["a","b","emend"]"#),
            (python("language-servers = [\n    'a', # one\n    # 'b',\n]\n"), r#"["a","emend"]"#),
            (python("language-servers = [\n  { name = 'a' } # one\n]\n"), r#"[{"name":"a"},"emend"]"#),
        ] {
            let added = add(&text, &defaults(&["ty"]), "emend").unwrap();
            assert_eq!(servers_of(&added, "python"), expected, "{added}");
            assert_eq!(add(&added, &defaults(&["ty"]), "emend").unwrap(), added);
            assert_eq!(remove(&added).unwrap(), text, "{added}");
        }
    }

    #[test]
    fn a_closing_comment_stays_with_its_table() {
        let text = "[[language]]\nname = 'python'\nlanguage-servers = ['emend', 'a']\n# rulers = [80]\n";
        let added = add(text, &defaults(&[]), "emend").unwrap();
        assert!(added.starts_with(text), "{added}");
        assert_eq!(remove(&added).unwrap(), text.replace("'emend', ", ""));
    }

    #[test]
    fn new_defaults_renew_only_what_the_user_has_not_changed() {
        let added = add("", &defaults(&["ty"]), "/old/emend").unwrap();
        let renewed = add(&added, &defaults(&["new"]), "emend").unwrap();
        assert_eq!(renewed, add("", &defaults(&["new"]), "emend").unwrap());

        let changed = added.replace("\"ty\"", "\"mine\"");
        assert_eq!(
            servers_of(&add(&changed, &defaults(&["new"]), "emend").unwrap(), "python"),
            r#"["mine","emend"]"#
        );
        assert_eq!(
            remove(&changed).unwrap().trim(),
            "[[language]]\nname = \"python\"\nlanguage-servers = [\"mine\"]"
        );
    }
}
