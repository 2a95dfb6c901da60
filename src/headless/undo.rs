//! `emend undo` and `emend redo` act on the project's latest conversation.

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use super::workspace_in;
use crate::agent::{Connection, FrontEndKind};
use crate::api::{Command, CommandError, Consent, ConversationId, Direction, Event, Response};
use crate::config::Sources;
use crate::orchestration;
use crate::sys::{blocking, stdio};

/// Returns the engine's report, if it has one. If the engine wants more than `consent`, a person is asked.
pub async fn reverse(
    sources: Sources,
    id: ConversationId,
    direction: Direction,
    consent: Consent,
) -> io::Result<(String, ExitCode)> {
    let workspace = workspace_in(Vec::new(), sources.project.clone()).await;
    let (manager, _) = orchestration::start(sources, workspace.clone());
    let mut engine = manager.attach(FrontEndKind::Headless { has_person: false }, workspace).await;
    let result = ask_and_reverse(&mut engine, id, direction, consent).await;
    engine.close().await;
    result
}

async fn ask_and_reverse(
    engine: &mut Connection,
    id: ConversationId,
    direction: Direction,
    mut consent: Consent,
) -> io::Result<(String, ExitCode)> {
    perform(engine, Command::EnterOriginal(id), false).await.map_err(io::Error::other)?;
    loop {
        let has_yes = consent == Consent::ToAnyRun;
        match perform(engine, Command::Reverse(direction, consent), true).await {
            // Problems have come as notices, in place of a report.
            Ok(report) if report.is_empty() => return Ok((report, ExitCode::FAILURE)),
            Ok(report) => return Ok((report + "\n", ExitCode::SUCCESS)),
            Err(CommandError::NeedsConsent { explanation, reasons, .. }) => {
                if has_yes || !io::stdin().is_terminal() {
                    let flag = if has_yes { "--partial" } else { "--yes" };
                    return Err(io::Error::other(format!(
                        "Nothing was changed. {explanation} {flag} goes ahead."
                    )));
                }
                stdio::log(&format!("{explanation}\nGo ahead? [y/N] ")).await;
                let answer =
                    blocking::run(|| io::stdin().lines().next().transpose()).await?.unwrap_or_default();
                if !matches!(answer.trim().to_lowercase().as_str(), "y" | "yes") {
                    return Err(io::Error::other("Nothing was changed."));
                }
                consent = Consent::To(reasons);
            }
            Err(error) => return Err(io::Error::other(error)),
        }
    }
}

/// Notices about the settings, the mode and the model come as a conversation is opened, and are of no use here.
async fn perform(
    engine: &mut Connection,
    command: Command,
    shows_notices: bool,
) -> Result<String, CommandError> {
    engine.request(0, command).await?;
    loop {
        match engine.next_event().await? {
            Event::Notice(_, text) if shows_notices => stdio::log(&format!("emend: {text}\n")).await,
            Event::Response(_, Ok(Response::Done(report))) => return Ok(report),
            Event::Response(_, result) => return result.map(|_| String::new()),
            _ => {}
        }
    }
}
