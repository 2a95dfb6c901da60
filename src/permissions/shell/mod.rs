//! What a command line would do. Whatever is not understood counts as writing.

mod conduct;
mod descent;
mod destructive;
mod git;
mod lookers;
mod script;
mod words;

use std::path::Path;

pub use conduct::{Conduct, Touch, Use};
pub use descent::Descent;
pub use destructive::is_destructive;
pub use script::{Part, Script};

/// Programs that run their arguments, or their input, as a command line.
pub const SHELLS: &[&str] =
    &["bash", "sh", "dash", "zsh", "ksh", "fish", "eval", "trap", "su", "source", "."];

/// Blocks.
pub fn is_read_only(command: &str, folder: &Path) -> bool {
    let script = Script::parse(command, folder);
    script.is_understood
        && script.redirects.iter().all(|redirect| !redirect.is_write)
        && script.parts.iter().all(|part| part.is_guess || Conduct::of(part).only_looks)
}
