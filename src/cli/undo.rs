//! This module reads the flags of `emend undo` and `emend redo`.

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Args;

use crate::api::{Consent, Direction};
use crate::config::Sources;
use crate::headless;
use crate::store::ConversationStore;

#[derive(Args)]
pub struct Options {
    /// Do not ask; a conflict still changes nothing
    #[arg(long, short)]
    yes: bool,
    /// Do not ask, and at a conflict go on with the rest
    #[arg(long)]
    partial: bool,
}

pub fn run(sources: Sources, direction: Direction, options: &Options) -> io::Result<ExitCode> {
    let latest = ConversationStore::of(&sources.project).latest("");
    let latest = latest.ok_or_else(|| io::Error::other("This project has no stored conversation."))?;
    let consent = match options {
        Options { partial: true, .. } => Consent::Any,
        Options { yes: true, .. } => Consent::ToAnyRun,
        _ => Consent::To(Vec::new()),
    };
    super::block_on(async {
        let (report, code) = headless::reverse(sources, latest.id, direction, consent).await?;
        io::stdout().write_all(report.as_bytes()).map(|()| code)
    })
}
