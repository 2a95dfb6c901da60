//! Notes that tell the model what a person would see at a glance: the date, the branch and the project's top folder.
//! They change, so they go in messages and not in the system prompt. Everything here blocks.

use serde_json::json;

use crate::api::text::shorten;
use crate::git;
use crate::permissions::Screen;
use crate::workspace::Workspace;

/// Each note starts with one of these texts, by which it is found in a history.
pub const TODAY: &str = "[Today is ";
pub const LISTING: &str = "[The project's top folder holds ";

const MAX_NAMES: usize = 60;
const MAX_COUNTED: usize = 5_000;

pub fn today(workspace: &Workspace) -> String {
    let repository = match git::checkout_at(&workspace.roots.first()) {
        None => "The project is in no git repository".to_owned(),
        Some(git::Checkout::Branch(name)) => {
            format!("The project is a git repository, on branch {}", shorten(&name, 100))
        }
        Some(git::Checkout::Detached) => "The project is a git repository, with a detached HEAD".to_owned(),
        Some(git::Checkout::Unknown) => "The project is a git repository".to_owned(),
    };
    format!("{TODAY}{}. {repository}.]", chrono::Local::now().format("%A %Y-%m-%d"))
}

pub fn listing(workspace: &Workspace, screen: &Screen) -> String {
    let mut walk = workspace.walk(Some(&workspace.roots.first()));
    walk.max_depth = Some(1);
    let entries =
        walk.collect(MAX_COUNTED, || false, |entry| screen.shows_name("list_directory", &entry.path));
    let Ok(entries) = entries else { return format!("{LISTING}nothing that can be listed.]") };
    let mut names = Vec::from_iter(walk.top_names(&entries));
    // Folders and visible names say more about a project, so they are the last to be cut.
    names.sort_by_key(|name| (name.starts_with('.'), !name.ends_with('/')));
    let more = match names.len().saturating_sub(MAX_NAMES) {
        0 => String::new(),
        count => format!(" and at least {count} more"),
    };
    names.truncate(MAX_NAMES);
    // A name can hold any character, so each is quoted.
    format!("{LISTING}{}{more}, besides what is ignored.]", json!(names))
}
