//! `emend trust` and `emend rules` manage what the user has granted in the project in the working directory.

use std::io::{self, Write};
use std::process::ExitCode;

use crate::api::text::printable;
use crate::config::{Settings, Sources};
use crate::permissions::Grants;

pub fn trust(sources: &Sources, revoke: bool) -> io::Result<ExitCode> {
    let Settings { withheld, problems, .. } = sources.load(None);
    let project = sources.project.display();
    let fingerprint = withheld.fingerprint().filter(|_| !revoke);
    Grants::of(&sources.project).trust(fingerprint.as_ref())?;
    if revoke {
        Grants::of(&sources.project).forget_language_servers()?;
    }
    match fingerprint {
        _ if revoke => writeln!(io::stdout(), "{project} is no longer trusted.")?,
        Some(_) => writeln!(
            io::stdout(),
            "{}\n\nThese settings of {project} are trusted until they change.",
            printable(&withheld.to_string())
        )?,
        // A file that cannot be read may be just the one that was meant.
        None if !problems.is_empty() => writeln!(
            io::stdout(),
            "{}\n\nNothing that could be read needs trust.",
            printable(&problems.join("\n"))
        )?,
        None => writeln!(io::stdout(), "{project} has no settings that need trust.")?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Lists the stored rules, after forgetting those that are named.
pub fn rules(sources: &Sources, forget: &[String], forget_all: bool) -> io::Result<ExitCode> {
    let grants = Grants::of(&sources.project);
    let stored = grants.rules()?;
    if let Some(unknown) = forget.iter().find(|rule| !stored.contains(rule)) {
        return Err(io::Error::other(format!(
            "{unknown} is not stored for this project. `emend rules` lists those that are."
        )));
    }
    if forget_all || !forget.is_empty() {
        grants.forget(|rule| forget_all || forget.iter().any(|unwanted| unwanted == rule))?;
    }
    for rule in grants.rules()? {
        writeln!(io::stdout(), "{}", printable(&rule))?;
    }
    Ok(ExitCode::SUCCESS)
}
