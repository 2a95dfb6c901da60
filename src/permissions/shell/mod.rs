//! This module works out what a command line would do. Whatever is not understood counts as writing.

mod destructive;
mod effects;
mod folder_walk;
mod git;
mod git_output;
mod read_only;
mod script;
mod search;
mod words;

use std::path::Path;

pub use destructive::is_destructive;
pub use effects::{CommandEffects, FileAccess, Use};
pub use folder_walk::{FolderWalk, SEARCHERS};
pub use git::GitRead;
pub use git_output::GitOutput;
pub use read_only::ReadOnlyProgram;
pub use script::{Part, Script};
pub use search::Search;

/// Programs that run their arguments, or their input, as a command line.
pub const SHELLS: &[&str] =
    &["bash", "sh", "dash", "zsh", "ksh", "fish", "eval", "trap", "su", "source", "."];

/// This function blocks.
pub fn is_read_only(command: &str, folder: &Path) -> bool {
    let script = Script::parse(command, folder);
    script.is_understood
        && script.redirects.iter().all(|redirect| !redirect.is_write)
        && script.parts.iter().all(|part| part.is_guess || CommandEffects::of(part).only_reads)
}
