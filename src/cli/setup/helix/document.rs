//! This module changes a user's TOML file so that its comments stay where they are and our part can be found again.

use toml_edit::{DocumentMut, InlineTable, Item, Key, Table, TableLike, Value};

use crate::config::digest;

/// Each comment line of ours starts with this text.
pub const NOTE: &str = "# emend setup: ";
/// This mark follows a header or a value of ours. After a value it has a checksum, which shows whether the user has
/// changed the value since.
const MARK: &str = " # emend ";
/// This mark follows the header of a table that is to be removed.
const UNWANTED: &str = " # emend: unwanted";

pub struct Document {
    pub tree: DocumentMut,
    /// New tables go in as text, or they would come between the last table and its closing comments.
    pub appendix: String,
}

impl Document {
    pub fn parse(text: &str) -> Result<Self, String> {
        let tree = text.parse().map_err(|error| format!("was left alone. Mend it first:\n{error}"))?;
        Ok(Self { tree, appendix: String::new() })
    }

    pub fn get(&self, path: &[&str]) -> Option<&Item> {
        path.iter().try_fold(self.tree.as_item(), |item, name| item.get(name))
    }

    /// Puts values in the table at `path`, which need not exist. Returns `None` if something else is in its way.
    pub fn put(&mut self, path: &[&str], values: Vec<(&str, Value)>) -> Option<()> {
        let depth = (0..=path.len()).rfind(|&depth| self.get(&path[..depth]).is_some())?;
        let mut item = path[..depth].iter().fold(self.tree.as_item_mut(), |item, name| &mut item[name]);
        if depth < path.len() && item.is_table() {
            let name: Vec<String> = path.iter().map(|&part| Key::new(part).to_string()).collect();
            self.appendix +=
                &format!("\n[{}]{}\n{}", name.join("."), MARK.trim_end(), Table::from_iter(values));
            return Some(());
        }
        for name in &path[depth..] {
            item = insert(item, name, InlineTable::new().into())?;
        }
        for (name, value) in values {
            insert(item, name, value)?;
        }
        Some(())
    }

    /// Removes the value at `path` if `is_ours`, and with it the tables of ours that it leaves empty.
    pub fn take(&mut self, path: &[&str], is_ours: impl Fn(&Item) -> bool) {
        if self.get(path).is_some_and(is_ours) {
            prune(self.tree.as_item_mut(), path);
        }
    }

    pub fn finish(self) -> Result<String, String> {
        let mut text = self.tree.to_string();
        if !self.appendix.is_empty() {
            text = if text.is_empty() { self.appendix[1..].to_owned() } else { text + &self.appendix };
        }
        let cannot =
            |error| format!("is laid out in a way that emend cannot add to, and was left alone:\n{error}");
        text.parse::<DocumentMut>().map(|_| text).map_err(cannot)
    }

    /// Returns the text without our notes and without the discarded tables. Comments above those tables stay.
    pub fn finish_removal(self) -> String {
        let text = self.tree.to_string();
        let mut kept = Vec::new();
        for line in text.lines().filter(|line| !line.starts_with(NOTE)) {
            if line.ends_with(UNWANTED) {
                kept.pop_if(|above: &mut &str| above.is_empty());
            } else {
                kept.push(line);
            }
        }
        kept.into_iter().flat_map(|line| [line, "\n"]).collect()
    }
}

fn insert<'a>(table: &'a mut Item, name: &str, mut value: Value) -> Option<&'a mut Item> {
    if let Some(inline) = table.as_inline_table_mut() {
        // An inline table can hold no comment, and the space before its closing brace moves to the new last value.
        value.decor_mut().clear();
        if let Some((_, last)) = inline.iter_mut().last().filter(|(_, last)| suffix(last) == " ") {
            last.decor_mut().set_suffix("");
        }
    }
    Some(table.as_table_like_mut()?.entry(name).or_insert(value.into()))
}

fn prune(item: &mut Item, path: &[&str]) {
    let ([name, rest @ ..], Some(table)) = (path, item.as_table_like_mut()) else { return };
    let Some(child) = table.get_mut(name) else { return };
    prune(child, rest);
    let is_removable = rest.is_empty() || child.as_table_like().is_some_and(TableLike::is_empty);
    match child {
        Item::Table(child) if !child.is_dotted() && !child.is_implicit() => {
            let header_comment = child.decor().suffix().and_then(|suffix| suffix.as_str());
            if is_removable && header_comment == Some(MARK.trim_end()) {
                discard(child);
            }
        }
        _ if is_removable => {
            table.remove(name);
            if let Some(inline) = item.as_inline_table_mut()
                && let Some((_, last)) = inline.iter_mut().last()
                && suffix(last).is_empty()
            {
                last.decor_mut().set_suffix(" ");
            }
        }
        _ => {}
    }
}

/// Empties a table, and has `finish_removal` leave its header out.
pub fn discard(table: &mut Table) {
    table.clear();
    table.decor_mut().set_suffix(UNWANTED);
}

fn suffix(value: &Value) -> &str {
    value.decor().suffix().and_then(|suffix| suffix.as_str()).unwrap_or_default()
}

/// Returns the value as data, whatever its layout.
pub fn data(value: &Value) -> Option<toml::Value> {
    value.clone().decorated("", "").to_string().parse().ok()
}

fn mark_for(value: &Value) -> String {
    let content = data(value).map(|data| data.to_string()).unwrap_or_default();
    format!("{MARK}{}", digest(content.as_bytes(), 2))
}

pub fn marked(value: impl Into<Value>) -> Value {
    let value = value.into();
    let mark = mark_for(&value);
    value.decorated(" ", mark)
}

/// Returns whether we wrote the item, and it has not been changed since.
pub fn is_marked(item: &Item) -> bool {
    item.as_value().is_some_and(|value| suffix(value) == mark_for(value))
}

pub fn unmark(value: &mut Value) {
    if suffix(value).starts_with(MARK) && suffix(value).len() == mark_for(value).len() {
        value.decor_mut().set_suffix("");
    }
}
