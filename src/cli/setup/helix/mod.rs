//! Helix has no setting for every language, and a language's `language-servers` replaces its
//! defaults. So each language gets an entry that repeats them.

mod defaults;
mod document;
mod languages;
mod settings;

use std::io;
use std::path::Path;

use super::{Change, Offer};

pub fn additions(folder: &Path, program: &str) -> io::Result<Vec<Offer>> {
    eprintln!("Asking Helix for each language's default servers…");
    let defaults = defaults::ask_helix()?;
    let languages =
        Change::of(folder.join("languages.toml"), |text| languages::add(text, &defaults, program))?;
    let mut advice = String::new();
    let settings = Change::of(folder.join("config.toml"), |text| {
        let (text, guide) = settings::add(text)?;
        advice = guide;
        Ok(text)
    })?;
    Ok(vec![
        Offer { question: "Add emend to every language?", changes: vec![languages], advice: String::new() },
        Offer { question: "Add progress messages and key bindings too?", changes: vec![settings], advice },
    ])
}

pub fn removal(folder: &Path) -> io::Result<Offer> {
    let changes = vec![
        Change::of(folder.join("languages.toml"), languages::remove)?,
        Change::of(folder.join("config.toml"), settings::remove)?,
    ];
    Ok(Offer { question: "Remove this?", changes, advice: String::new() })
}
