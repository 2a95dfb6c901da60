//! This module works out how large the model's window really is, from what its server tells, takes and refuses.

use std::sync::Arc;

use super::Run;
use crate::agent::conversation::history::History;
use crate::api::{Level, Outcome};
use crate::config::Model;
use crate::providers::{Learned, ProviderError};

/// Besides the instructions and the tools, a window must hold this many tokens: a task, a file and a reply.
const LEAST_WORKING_ROOM: u64 = 2_048;
const USUAL_OLLAMA_WINDOW: u64 = 4_096;

impl Run {
    /// Returns the model in use and what is known of it, or `None` for a replay.
    fn learned(&self) -> Option<(Model, Arc<Learned>)> {
        let models = &self.conversation.models;
        let model = models.current().ok()??;
        let learned = models.learned(&model);
        Some((model, learned))
    }

    /// Fails if the user's own server gives the model too small a window to work in.
    pub(super) fn check_window(&self) -> Result<(), Outcome> {
        let Some((model, learned)) = self.learned() else { return Ok(()) };
        let Some(served) = learned.served_window() else { return Ok(()) };
        let needed = self.frame_size + LEAST_WORKING_ROOM;
        match served.remedy {
            Some(remedy) if served.tokens < needed => Err(Outcome::Failed(format!(
                "The server gives {} a window of {} tokens, which is too small to work in. To raise it, {remedy}.",
                model.name, served.tokens
            ))),
            _ => Ok(()),
        }
    }

    /// Returns an error if the server has answered a request of this size only by dropping part of it.
    pub(super) fn silent_overflow(&self, size: u64) -> Option<ProviderError> {
        let served = self.learned()?.1.served_window()?;
        (served.truncates_silently && size > served.tokens).then(|| {
            let remedy = served.remedy.unwrap_or_default();
            ProviderError::Overflow(format!("its window is {} tokens. To raise it, {remedy}", served.tokens))
        })
    }

    /// Whether the next request is larger than any that the server has taken, and has a history worth compressing.
    pub(super) fn may_be_too_large(&self, history: &History) -> bool {
        let size = self.request_size(history);
        size > self.frame_size + LEAST_WORKING_ROOM
            && self.learned().is_some_and(|(_, learned)| learned.is_largest_yet(size))
    }

    /// Notes that a shorter request was refused too. The next prompts then pay for no summary to find that out again.
    pub(super) fn note_size_is_no_fault(&self, size: u64) {
        if let Some((_, learned)) = self.learned() {
            learned.note_accepted(size.saturating_add(size / 4));
        }
    }

    pub(super) fn lower_ceiling(&mut self, refused_size: u64) {
        self.ceiling = refused_size.saturating_mul(9) / 10;
    }

    /// Notes that a request of this size did not fit. It may have been the first, so the server is asked for its window.
    pub(super) async fn note_overflow(&mut self, size: u64) -> Result<(), Outcome> {
        self.lower_ceiling(size);
        if let Ok(connection) = self.conversation.models.connect().await {
            connection.survey().await;
        }
        self.check_window()
    }

    /// Notes that the server has taken a request of this size. If that came after `overflows`, which are its words
    /// about longer ones, a smaller window is remembered.
    pub(super) async fn note_accepted(&mut self, size: u64, overflows: &[String]) {
        let ceiling = std::mem::replace(&mut self.ceiling, u64::MAX);
        let Some((model, learned)) = self.learned() else { return };
        learned.note_accepted(size);
        let is_unknown =
            model.dialect.truncates_silently && !model.is_window_set && learned.served_window().is_none();
        if is_unknown && size > USUAL_OLLAMA_WINDOW {
            let line = format!(
                "Ollama does not tell its window, and drops what does not fit. Set {}.contextWindow to it.",
                model.table
            );
            self.conversation.report_problems(&[line]).await;
        }
        let window = learned.window_of(&model);
        // If the refusal names the window that we assume, the fault was elsewhere, such as in the room for the reply.
        let words = overflows.join(" ").replace(',', "");
        let agrees =
            words.split(|mark: char| !mark.is_ascii_digit()).any(|number| number.parse() == Ok(window));
        if !agrees && ceiling < window {
            learned.note_ceiling(&model, ceiling);
            let line = format!(
                "Taking {}'s window to be {ceiling} tokens. Set {}.contextWindow to the real one.",
                model.name, model.table
            );
            self.conversation.notify(Level::Warning, &line).await;
        }
    }
}
