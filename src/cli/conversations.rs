//! `emend conversations`: those of the project in the working directory.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Subcommand;

use crate::api::Command;
use crate::config::Sources;
use crate::headless;
use crate::store::{self, ConversationStore};

#[derive(Subcommand)]
pub enum Request {
    /// Print one as Markdown
    Export {
        /// Its id, or the start of that
        id: String,
    },
    /// Delete one, with what undo needs for it
    Delete {
        /// Its id, or the start of that
        id: String,
    },
}

pub fn run(sources: Sources, request: Option<Request>) -> io::Result<ExitCode> {
    let store = ConversationStore::of(&sources.project);
    let text = match request {
        None => store.list().iter().map(|listed| listed.line() + "\n").collect(),
        Some(Request::Export { id }) => store::to_markdown(&store.read(&store.find(&id)?)?.records),
        // Through the engine, which tells the hooks.
        Some(Request::Delete { id }) => {
            let id = store.find(&id)?;
            super::block_on(headless::command(Command::Delete(id.clone()), sources))?;
            return Ok(if store.has(&id) { ExitCode::FAILURE } else { ExitCode::SUCCESS });
        }
    };
    if text.is_empty() {
        eprintln!("This project has no stored conversation.");
    }
    io::stdout().write_all(text.as_bytes()).map(|()| ExitCode::SUCCESS)
}

/// The id for `--continue` or `--resume`.
pub fn chosen(sources: &Sources, is_latest: bool, start: Option<&str>) -> io::Result<Option<String>> {
    let store = ConversationStore::of(&sources.project);
    let none = || io::Error::other("This project has no conversation to continue. Leave out --continue.");
    match start {
        Some(start) => store.find(start).map(Some),
        None => is_latest.then(|| store.latest("").map(|listed| listed.id).ok_or_else(none)).transpose(),
    }
}
