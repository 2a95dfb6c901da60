//! What the model is told besides the conversation: its instructions, and where the user is.

mod diagnostics;
mod mentions;
mod prompt;

pub use diagnostics::{NewDiagnostics, describe as describe_diagnostic};
pub use prompt::render;

use crate::workspace::Roots;

/// The same bytes at every turn, so that providers' caches hit.
pub fn system_prompt(roots: &Roots) -> String {
    let folders: Vec<String> = roots.all().iter().map(|folder| folder.display().to_string()).collect();
    format!(
        "{}\n# Environment\nSystem: {}\nProject folders (relative paths and commands start in the first): {}\n",
        include_str!("system_prompt.md"),
        std::env::consts::OS,
        folders.join(", ")
    )
}
