//! `emend conversations` lists, exports or deletes the conversations of the project in the working directory.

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
        // Deleting goes through the engine, which tells the hooks.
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

/// Returns the id of the conversation that `--continue` or `--resume` chooses.
pub fn chosen(sources: &Sources, is_latest: bool, start: Option<&str>) -> io::Result<Option<String>> {
    let store = ConversationStore::of(&sources.project);
    let none = || io::Error::other("This project has no conversation to continue. Leave out --continue.");
    match start {
        Some(start) => store.find(start).map(Some),
        None if is_latest => Ok(Some(store.latest("").ok_or_else(none)?.id)),
        None => Ok(None),
    }
}
