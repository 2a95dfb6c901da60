//! This module handles `workspace/executeCommand`. Every command answers at once, and a problem is shown as a
//! message, because Helix hides error replies.

mod answers;
mod arguments;
mod next_edit;
mod prompt;
mod review;

use std::sync::Arc;

use serde_json::Value;

use self::arguments::word;
use super::session::Session;
use super::state::request::ViewRequest;
use super::state::view_state::ViewState;
use super::{names, predictions};
use crate::agent::{self, commands};
use crate::api::text::shorten;
use crate::api::{Command, Level, Prompt};
use crate::providers;

const MAX_LISTING_CHARS: usize = 1_000;

pub async fn execute(session: &Arc<Session>, name: &str, arguments: Vec<Value>) {
    if let Err(problem) = try_execute(session, name, arguments).await {
        session.say(Level::Warning, problem);
    }
}

async fn try_execute(session: &Arc<Session>, name: &str, arguments: Vec<Value>) -> Result<(), String> {
    match name {
        names::PROMPT => prompt::from_arguments(session, arguments, Command::Prompt).await?,
        names::EDIT => {
            session.view_state.send_modify(ViewState::dismiss);
            prompt::from_arguments(session, arguments, Command::Edit).await?
        }
        names::INTERRUPT => prompt::from_arguments(session, arguments, Command::Interrupt).await?,
        names::PLAN if !arguments.is_empty() => {
            prompt::from_arguments(session, arguments, Command::Plan).await?
        }
        names::FINISH => {
            prompt::from_arguments(session, vec![format!("/{}", agent::FINISH).into()], Command::Prompt)
                .await?
        }
        names::OPEN => review::open(session, &arguments).await?,
        names::DISMISS if word(&arguments).as_deref() == Some(names::FINDINGS) => {
            session.view_state.send_modify(|view_state| view_state.findings.clear())
        }
        names::SEND => prompt::from_chat(session)?,
        names::ARENA => prompt::for_arena(session, arguments).await?,
        names::APPROVE => answers::approve(session, &arguments)?,
        names::REJECT => answers::reject(session, &arguments)?,
        names::REVIEW => session.send(ViewRequest::Review(answers::split_id(session, &arguments)?.0)),
        names::KEEP => {
            session.command(Command::Keep(review::target(session, &arguments).await?));
        }
        names::REVERT => {
            session.command(Command::Revert(review::target(session, &arguments).await?));
        }
        names::COMMENT => review::comment(session, &arguments).await?,
        names::NEXT_CHANGE => review::go_to_change(session, &arguments, true).await?,
        names::PREVIOUS_CHANGE => review::go_to_change(session, &arguments, false).await?,
        names::NEXT_EDIT => next_edit::apply(session, &arguments).await?,
        names::NEXT_EDIT_EVERYWHERE => {
            predictions::next_edit::apply_everywhere(
                session,
                arguments.first().and_then(|shown| shown["offer"].as_u64()),
            )
            .await?
        }
        names::DISMISS_NEXT_EDIT => predictions::next_edit::dismiss(session),
        names::TOGGLE_PREDICTIONS => predictions::next_edit::toggle(session),
        names::MODELS => list_models(session),
        names::CHAT => session.send(ViewRequest::OpenChat),
        names::DISMISS => session.view_state.send_modify(ViewState::dismiss),
        _ => {
            let built_in = name.strip_prefix(names::PREFIX).and_then(commands::named);
            let built_in = built_in.ok_or_else(|| format!("There is no command {name}"))?;
            let text = if name == names::REWIND {
                rewind_words(&arguments)
            } else {
                word(&arguments).unwrap_or_default()
            };
            let given = Prompt { text, ..Prompt::default() };
            session.command((built_in.parse)(given).map_err(|error| error.to_string())?);
        }
    }
    Ok(())
}

/// The server may take seconds to list its models, so they are shown when they come.
fn list_models(session: &Arc<Session>) {
    let catalog = session.settings.borrow().models.clone();
    let session = session.clone();
    tokio::spawn(async move {
        let (names, problem) = providers::offered_models(&catalog).await;
        let listed =
            if names.is_empty() { "none. Run `emend setup model`".to_owned() } else { names.join(", ") };
        session.say(
            Level::Info,
            format!(
                "Models: {}{}",
                shorten(&listed, MAX_LISTING_CHARS),
                problem.map(|line| format!(". {line}")).unwrap_or_default()
            ),
        );
    });
}

/// A program cannot answer a question, so with no argument this command takes back one prompt, where `/rewind` asks.
fn rewind_words(arguments: &[Value]) -> String {
    let words: Vec<String> = arguments.chunks(1).filter_map(word).collect();
    if words.is_empty() { "1".to_owned() } else { words.join(" ") }
}
