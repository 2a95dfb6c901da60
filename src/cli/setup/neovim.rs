//! This module sets up Neovim with no plugin, by writing one file that Neovim loads by itself.

use std::io;
use std::path::Path;

use super::{Change, Offer};

const FILE: &str = "plugin/emend.lua";
const HEADER: &str = "-- Written by `emend setup neovim`, which replaces it. `--remove` takes it out.\n";
const SNIPPET: &str = include_str!("../../../editors/neovim/minimal.lua");

pub fn addition(folder: &Path, program: &str) -> io::Result<Offer> {
    let snippet = SNIPPET.replacen("cmd = { 'emend'", &format!("cmd = {{ '{}'", escaped(program)), 1);
    let advice = ":Emend fix this  sends a prompt, K shows the answer, and gra lists the actions.";
    Ok(Offer {
        question: "Write this?",
        changes: vec![replace(folder, HEADER.to_owned() + &snippet)?],
        advice: advice.into(),
    })
}

pub fn removal(folder: &Path) -> io::Result<Offer> {
    Ok(Offer {
        question: "Remove this?",
        changes: vec![replace(folder, String::new())?],
        advice: String::new(),
    })
}

fn replace(folder: &Path, content: String) -> io::Result<Change> {
    Change::of(folder.join(FILE), |text| {
        if text.is_empty() || text.starts_with(HEADER) {
            Ok(content)
        } else {
            Err("is your own, and was left alone. Move it away first.".to_owned())
        }
    })
}

/// Escapes text for the inside of a Lua string.
fn escaped(text: &str) -> String {
    let escape = |letter: char| match letter {
        '\'' | '\\' | '\0'..' ' => format!("\\{:03}", letter as u32),
        _ => letter.to_string(),
    };
    text.chars().map(escape).collect()
}
