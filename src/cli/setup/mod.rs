//! `emend setup` chooses a model, or adds emend to an editor's configuration or takes it out.

mod change;
mod helix;
mod model;
mod model_table;
mod neovim;
mod servers;

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use self::change::Change;
use super::editor::{Editor, emend_on_path};
use crate::config::no_home;

#[derive(Default, clap::Args)]
pub struct Options {
    what: Subject,
    /// Do not ask; for a model, take the first that is found
    #[arg(long, short)]
    yes: bool,
    /// Take emend out of the editor's configuration again
    #[arg(long)]
    remove: bool,
    /// For a model: its provider, in place of those that are found
    #[arg(long, conflicts_with = "remove")]
    provider: Option<String>,
    /// For a model: its server's address
    #[arg(long, value_name = "URL", conflicts_with = "remove")]
    base_url: Option<String>,
    /// For a model: its name, in place of those that the server lists
    #[arg(long, conflicts_with = "remove")]
    name: Option<String>,
    /// For a model: it is the one for ghost text, which fills in the middle of a text
    #[arg(long, conflicts_with = "remove")]
    completion: bool,
    /// Wait for Enter at the end, for an editor that would close the terminal at once
    #[arg(long, hide = true)]
    wait: bool,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Subject {
    #[default]
    Model,
    #[value(alias = "nvim")]
    Neovim,
    #[value(alias = "hx")]
    Helix,
}

/// Changes that are asked about together.
struct Offer {
    question: &'static str,
    changes: Vec<Change>,
    /// This text is printed once the changes are in place.
    advice: String,
}

impl Options {
    pub fn for_model() -> Self {
        Self { wait: true, ..Self::default() }
    }
}

pub fn run(options: &Options) -> io::Result<ExitCode> {
    let result = match options.what {
        Subject::Model if options.remove => Err(io::Error::other("--remove is for an editor.")),
        Subject::Model => model::run(options),
        Subject::Neovim => set_up_editor(Editor::Neovim, options.yes, options.remove),
        Subject::Helix => set_up_editor(Editor::Helix, options.yes, options.remove),
    };
    if !options.wait {
        return result;
    }
    let code = result.unwrap_or_else(|error| {
        eprintln!("emend: {error}");
        ExitCode::FAILURE
    });
    read_answer("Press Enter to close this.").map(|_| code)
}

fn set_up_editor(editor: Editor, is_agreed: bool, is_removal: bool) -> io::Result<ExitCode> {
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
            writeln!(io::stdout(), "{}", change.diff())?;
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
    Ok(["y", "yes"].contains(&&*read_answer(&format!("{question} [y/N]"))?.to_lowercase()))
}

fn read_answer(question: &str) -> io::Result<String> {
    if !io::stdin().is_terminal() {
        return Err(io::Error::other("nothing was written, as there is nobody to ask. Add --yes to agree."));
    }
    eprint!("{question} ");
    io::stderr().flush()?;
    let answer = io::stdin().lines().next().transpose()?;
    answer.map(|answer| answer.trim().to_owned()).ok_or_else(|| io::Error::other("there was no answer."))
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
