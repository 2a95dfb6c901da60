//! `emend setup` adds emend to an editor's configuration, or takes it out.

mod change;
mod helix;
mod neovim;

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use self::change::Change;
use super::editor::{Editor, emend_on_path};
use crate::config::no_home;

/// Changes that are asked about together.
struct Offer {
    question: &'static str,
    changes: Vec<Change>,
    /// This text is printed once the changes are in place.
    advice: String,
}

pub fn run(editor: Editor, is_agreed: bool, is_removal: bool) -> io::Result<ExitCode> {
    let folder = editor.config_folder().ok_or_else(no_home)?;
    let offers = match (editor, is_removal) {
        (Editor::Helix, false) => helix::additions(&folder, &program()?)?,
        (Editor::Helix, true) => vec![helix::removal(&folder)?],
        (Editor::Neovim, false) => vec![neovim::addition(&folder, &program()?)?],
        (Editor::Neovim, true) => vec![neovim::removal(&folder)?],
    };
    let mut has_changed = false;
    for mut offer in offers {
        offer.changes.retain(Change::is_needed);
        for change in &offer.changes {
            writeln!(io::stdout(), "{}", change.diff(io::stdout().is_terminal()))?;
        }
        // An offer depends on those before it.
        if !(offer.changes.is_empty() || is_agreed || ask(offer.question)?) {
            writeln!(io::stdout(), "Left as it is.")?;
            return Ok(if has_changed { ExitCode::SUCCESS } else { ExitCode::FAILURE });
        }
        for change in &offer.changes {
            writeln!(io::stdout(), "{}", change.apply()?)?;
            has_changed = true;
        }
        if !offer.advice.is_empty() {
            writeln!(io::stdout(), "{}\n", offer.advice)?;
        }
    }
    writeln!(
        io::stdout(),
        "{}",
        if has_changed { "Restart the editor for this to take effect." } else { "Nothing to change." }
    )?;
    Ok(ExitCode::SUCCESS)
}

fn ask(question: &str) -> io::Result<bool> {
    if !io::stdin().is_terminal() {
        return Err(io::Error::other("nothing was written, as there is nobody to ask. Add --yes to agree."));
    }
    eprint!("{question} [y/N] ");
    io::stderr().flush()?;
    let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
    Ok(["y", "yes"].contains(&&*answer.trim().to_lowercase()))
}

/// Returns the name or path by which an editor is to start this very program.
fn program() -> io::Result<String> {
    let here = std::env::current_exe()?.canonicalize()?;
    if emend_on_path().as_ref() == Some(&here) {
        return Ok("emend".to_owned());
    }
    here.into_os_string()
        .into_string()
        .map_err(|_| io::Error::other("emend's path is not UTF-8. Put it on PATH."))
}
