//! Memory holds notes that outlast a conversation, in Markdown files that the user may edit.

mod extract;
mod recall;

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

pub use self::extract::extract;
pub use self::recall::recall;
use crate::api::text::one_line;
use crate::config::{config_folder, digest, no_home, short_name};
use crate::edits::{Patch, lines};
use crate::sys::blocking;
use crate::sys::platform::{make_private_folder, private_file};
use crate::workspace::{FileError, Workspace, real_path};

const MAX_NOTE_CHARS: usize = 1_000;
const MARK: &str = "<!-- emend memory, format 1: each list item or paragraph is one note. -->";

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    #[default]
    Project,
    #[serde(alias = "global")]
    User,
}

/// The file that holds one scope's notes. It is outside the project, so a repository cannot plant a note.
pub struct Memory {
    pub path: PathBuf,
    heading: String,
}

impl Memory {
    /// Locates the file that holds the notes of `scope`. This function blocks.
    pub fn of(scope: Scope, project: &Path) -> io::Result<Self> {
        let folder = config_folder().ok_or_else(no_home)?;
        let (name, subject) = match scope {
            Scope::User => ("user.md".to_owned(), "all projects".to_owned()),
            Scope::Project => {
                let name = project.file_name().unwrap_or_default().to_string_lossy();
                (
                    format!("{name}-{}.md", digest(project.as_os_str().as_encoded_bytes(), 4)),
                    short_name(project),
                )
            }
        };
        Ok(Self {
            path: real_path(&folder.join("memory").join(name))?,
            heading: format!("# Notes for {subject}\n\n{MARK}\n\n"),
        })
    }

    /// Returns the notes, oldest first. An error is a line for the user. This function blocks.
    pub fn notes(&self, workspace: &Workspace) -> Result<Vec<String>, String> {
        match workspace.read_now(&self.path) {
            Ok(text) => Ok(parse(&text)),
            Err(FileError::Missing) => Ok(Vec::new()),
            Err(error) => Err(format!("{} {error}", short_name(&self.path))),
        }
    }

    /// Opens the file for appending, and creates it if there is none. This function blocks.
    pub fn open(&self) -> io::Result<File> {
        make_private_folder(self.path.parent().unwrap_or(&self.path))?;
        let mut file = private_file().append(true).create(true).open(&self.path)?;
        if file.metadata()?.len() == 0 {
            file.write_all(self.heading.as_bytes())?;
        }
        Ok(file)
    }
}

/// Returns the fact as it would be saved. An error is a whole sentence.
pub fn as_note(fact: &str) -> Result<String, String> {
    let note = one_line(fact.trim_start().trim_start_matches("- "), usize::MAX);
    let is_fit = (1..=MAX_NOTE_CHARS).contains(&note.chars().count());
    if !is_fit {
        return Err(format!("A note holds between 1 and {MAX_NOTE_CHARS} characters."));
    }
    Ok(note)
}

/// Saves the note, and returns a line for the user whether it succeeds or fails.
pub async fn save(
    note: String,
    scope: Scope,
    project: PathBuf,
    workspace: &Arc<Workspace>,
) -> Result<String, String> {
    let shared = workspace.clone();
    let wanted = note.clone();
    let (memory, is_known) = blocking::run(move || {
        let memory = Memory::of(scope, &project).map_err(|error| error.to_string())?;
        let is_known = memory.notes(&shared)?.iter().any(|known| known.eq_ignore_ascii_case(&wanted));
        Ok::<_, String>((memory, is_known))
    })
    .await?;
    let name = short_name(&memory.path);
    let addition = move |text: &str| {
        let gap = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
        lines::with_endings(&format!("{gap}- {note}\n"), lines::ending_near(text, text.len()))
    };
    let text = workspace.read(&memory.path).await.unwrap_or_default();
    if is_known {
        return Ok(format!("That is in {name} already"));
    }
    let failed = |cause: String| format!("Cannot write {name}: {cause}.");
    match workspace.buffers.at(&memory.path) {
        Some(buffer) => {
            let patch = Patch::between(text.clone(), &format!("{text}{}", addition(&text)));
            workspace.apply_in_buffer(&buffer.key, patch).await.map_err(|error| failed(error.to_string()))?;
            Ok(format!("Noted in the open {name}: save it"))
        }
        None => {
            let written = blocking::run(move || memory.open()?.write_all(addition(&text).as_bytes())).await;
            written.map(|()| format!("Noted in {name}")).map_err(|error| failed(error.to_string()))
        }
    }
}

fn parse(text: &str) -> Vec<String> {
    let mut pieces = text.split("<!--");
    let mut shown = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        shown.push_str(piece.split_once("-->").map_or(piece, |(_, after)| after));
    }
    let mut notes = Vec::<String>::new();
    let mut is_open = false;
    for line in shown.lines().map(str::trim_end) {
        let after_number = line.trim_start_matches(|character: char| character.is_ascii_digit());
        let marks = if after_number == line { &["- ", "* ", "+ "][..] } else { &[". ", ") "] };
        let item = marks.iter().find_map(|mark| after_number.strip_prefix(mark));
        let is_heading = line.starts_with('#') && line.trim_start_matches('#').starts_with(' ');
        let is_text = !line.is_empty() && !is_heading;
        if is_text {
            let continues_note = is_open && item.is_none();
            match notes.last_mut() {
                Some(note) if continues_note => *note += &format!(" {}", line.trim()),
                _ => notes.push(item.unwrap_or(line).trim().to_owned()),
            }
        }
        is_open = is_text;
    }
    notes
}

#[cfg(test)]
mod tests {
    #[test]
    fn items_and_paragraphs_are_notes_and_comments_are_not() {
        assert_eq!(
            super::parse("# H\n<!-- a\nb -->\n1. One\n2. Two\n\n#13 is\nslow"),
            ["One", "Two", "#13 is slow"]
        );
    }
}
