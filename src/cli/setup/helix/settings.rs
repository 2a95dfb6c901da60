//! This module adds and removes emend's part of `config.toml`. What the user has set or bound is never replaced.

use toml_edit::{Item, Value};

use super::document::{Document, data, is_marked, marked};

const EXAMPLE: &str = include_str!("../../../../editors/helix/config.toml");
const SETTINGS: [[&str; 3]; 2] =
    [["editor", "lsp", "display-progress-messages"], ["editor", "inline-diagnostics", "cursor-line"]];
const MODES: [&str; 2] = ["normal", "select"];
/// Keys after `space` that Helix leaves free.
const MENU_KEYS: [&str; 4] = ["i", "I", "m", "M"];

const KEY_GUIDE: &str = "\
  i  prompt about the selection   y  allow                k  keep the change here
  e  edit the selection in place  w  save all and allow   z  revert the change here
  c  open the chat                n  reject               j  go to the next change
  s  send the chat's message      r  read what is asked   d  show the last run's changes
  o  start a new conversation     x  cancel the run       u  undo the last run
  l  list the conversations       X  cancel, and prompt   v  review my changes
  m  switch to the next mode      M  to the next model    h  list the commands
  a  apply the next edit          A  apply it everywhere  p  pause predictions
  f  finish my edit of a signature, a type or a name
After i, e and X, write \\\" for a quote and %% for a percent sign.";

fn bindings(example: &Document) -> Vec<(&str, Value)> {
    let menu = example.get(&["keys", MODES[0], "space", MENU_KEYS[0]]).and_then(Item::as_table);
    menu.into_iter().flatten().filter_map(|(key, action)| Some((key, action.as_value()?.clone()))).collect()
}

/// Helix has two names for the space bar, and a table under one would replace the user's under the other.
fn menu_path<'a>(document: &Document, mode: &'a str, key: &'a str) -> [&'a str; 4] {
    ["keys", mode, if document.get(&["keys", mode, " "]).is_some() { " " } else { "space" }, key]
}

/// Returns the new text, and a guide to the keys.
pub fn add(text: &str) -> Result<(String, String), String> {
    let mut document = Document::parse(text)?;
    let example = Document::parse(EXAMPLE)?;
    for path in SETTINGS {
        if document.get(&path).is_none()
            && let Some(value) = example.get(&path).and_then(Item::as_value)
        {
            document.put(&path[..2], vec![(path[2], marked(value.clone()))]);
        }
    }
    let menu = |document: &Document, mode, key| document.get(&menu_path(document, mode, key)).cloned();
    let is_ours = |item: &Item| item.is_table_like() && item.to_string().contains("emend.");
    let in_use =
        MENU_KEYS.into_iter().find(|key| menu(&document, MODES[0], key).is_some_and(|found| is_ours(&found)));
    let is_free = |key: &&'static str| MODES.iter().all(|mode| menu(&document, mode, key).is_none());
    let mut key = in_use.or_else(|| MENU_KEYS.into_iter().find(is_free));
    if let Some(known) = in_use {
        // A menu from an earlier set-up gains the keys that it lacks.
        for mode in MODES {
            let path = menu_path(&document, mode, known);
            let mut missing = bindings(&example);
            missing.retain(|(key, _)| document.get(&[&path[..], &[key]].concat()).is_none());
            if document.get(&path).is_some_and(is_ours) {
                document.put(&path, missing);
            }
        }
    } else if let Some(free) = key {
        let mut bind = |mode, key| document.put(&menu_path(&document, mode, key), bindings(&example));
        if bind(MODES[0], free).is_some() {
            bind(MODES[1], free);
        } else {
            key = None;
        }
    }
    let guide = match key {
        Some(key) => format!("In Helix, press space {key}, and then:\n  {KEY_GUIDE}"),
        None => "No keys were bound, as you use them all. `space a` offers the same.".to_owned(),
    };
    Ok((document.finish()?, guide))
}

pub fn remove(text: &str) -> Result<String, String> {
    let mut document = Document::parse(text)?;
    let example = Document::parse(EXAMPLE)?;
    for path in &SETTINGS {
        document.take(path, is_marked);
    }
    for (mode, menu) in MODES.into_iter().flat_map(|mode| MENU_KEYS.map(|menu| (mode, menu))) {
        for (key, action) in bindings(&example) {
            // An earlier set-up has bound the same command without the buffer's name.
            let plain = |value: &Value| {
                data(value).map(|data| format!("{data:?}").replace(r#" \"in\" \"%{buffer_name}\""#, ""))
            };
            let is_ours = |found: &Item| found.as_value().and_then(plain) == plain(&action);
            document.take(&[&menu_path(&document, mode, menu)[..], &[key]].concat(), is_ours);
        }
    }
    Ok(document.finish_removal())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_layout_gains_a_free_menu_once_and_comes_back_as_it_was() {
        for (text, key) in [
            ("", "i"),
            ("theme = 'x'\n\n[editor]\nlsp.snippets = false # why\n# mouse = false\n", "i"),
            ("[editor.lsp]\ndisplay-progress-messages = false\n\n[keys.select.space]\ni = 'yank'\n", "I"),
            ("[keys.normal]\nspace = { i = 'yank', I = { a = 'yank' } }\n", "m"),
            ("[keys.normal]\nspace.q = ':quit'\n", "i"),
            ("[editor.inline-diagnostics]\n# cursor-line = 'error'\n\n[editor.lsp]\n", "i"),
        ] {
            let (added, guide) = add(text).unwrap();
            let data: serde_json::Value = toml::from_str(&added).unwrap();
            for mode in MODES {
                assert_eq!(data["keys"][mode]["space"][key]["w"][0], ":write-all", "{added}");
            }
            assert_eq!(
                data["editor"]["lsp"]["display-progress-messages"],
                !text.contains("messages = false")
            );
            assert!(guide.contains(&format!("space {key},")));
            assert_eq!(add(&added).unwrap(), (added.clone(), guide));
            assert_eq!(remove(&added).unwrap(), text, "{added}");
        }
    }

    #[test]
    fn the_space_bars_other_name_is_kept_to() {
        let text = "[keys.normal.' ']\ni = 'yank'\n";
        let (added, _) = add(text).unwrap();
        assert!(added.contains("[keys.normal.\" \".I]") && !added.contains("normal.space"), "{added}");
        assert_eq!(remove(&added).unwrap(), text);
    }

    #[test]
    fn a_space_bar_that_is_a_command_stays_one() {
        let (added, guide) = add("[keys.normal]\nspace = 'page_down'\n").unwrap();
        assert!(guide.starts_with("No keys") && !added.contains("emend.prompt"), "{added}");
    }
}
