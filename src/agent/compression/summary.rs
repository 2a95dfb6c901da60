//! This module has a model summarise messages, in as many pieces as its window needs.

use std::time::Duration;

use super::shrink::{ResultKind, ResultKinds};
use super::size;
use crate::agent::models::backoff;
use crate::agent::models::side_jobs::{SideJobs, SideReply};
use crate::api::text::head_and_tail;
use crate::api::{Content, Message, PartKind, StopReason, tool_names};
use crate::config::Model;
use crate::providers::{ProviderError, SideJob};

const INSTRUCTIONS: &str = include_str!("summary_prompt.md");
const LEAST_PIECE_BYTES: usize = 1_000;
const MAX_WORDS: u64 = 1_500;

pub struct Summariser<'a> {
    pub side_jobs: &'a SideJobs,
    pub model: Model,
    /// The window of `model`, in tokens.
    pub window: u64,
    /// The tokens that the whole history may take.
    pub room: u64,
    pub focus: &'a str,
}

/// Returns the messages as plain text, with only `limit` characters of each call and of its output.
pub fn retell(messages: &[Message], limit: usize) -> String {
    let excerpt = |text: &str| head_and_tail(text, limit, "[…]");
    let joined =
        |content: &[Content]| content.iter().filter_map(Content::text).collect::<Vec<_>>().join("\n");
    let mut text = String::new();
    let kinds = ResultKinds::among(messages);
    for message in messages {
        match message {
            Message::Tool(result) if kinds.of(result) == ResultKind::Report => {
                text += &format!("OUTPUT: {}\n", joined(&result.content))
            }
            Message::Tool(result) if kinds.of(result) == ResultKind::Output => {
                text += &format!("OUTPUT: {}\n", excerpt(&joined(&result.content)))
            }
            Message::User(_) | Message::Tool(_) => text += &format!("USER: {}\n", joined(message.content())),
            Message::Assistant(parts) => text.extend(parts.iter().map(|part| match &part.kind {
                PartKind::Text(said) => format!("AGENT: {said}\n"),
                PartKind::Call(call) if tool_names::meant_by(&call.name) == tool_names::EXIT_PLAN_MODE => {
                    format!("PLAN: {}\n", call.arguments)
                }
                PartKind::Call(call) => format!("CALL: {} {}\n", call.name, excerpt(&call.arguments)),
                PartKind::Reasoning(_) => String::new(),
            })),
        }
    }
    text
}

impl Summariser<'_> {
    /// Returns a summary of the messages. An error is a sentence for the user.
    pub async fn summarise(&self, messages: &[Message]) -> Result<String, String> {
        let transcript = retell(messages, size::characters_in(self.window / 256).clamp(400, 2_000));
        let mut rest = &*transcript;
        let mut notes = String::new();
        let mut retries = 0;
        let mut piece_bytes = size::characters_in(self.window / 2).max(LEAST_PIECE_BYTES);
        while !rest.is_empty() {
            let (piece, after) = rest.split_at(rest.floor_char_boundary(piece_bytes));
            match self.ask(&notes, piece).await {
                Ok(SideReply { text, stop: StopReason::Complete }) if !text.trim().is_empty() => {
                    notes = text.trim().to_owned();
                    rest = after;
                }
                Ok(_) => return Err("The model's summary was empty or cut off.".to_owned()),
                Err(error) if error.is_overflow() && piece.len() / 2 >= LEAST_PIECE_BYTES => {
                    piece_bytes = piece.len() / 2
                }
                Err(error) if backoff::wait_for_side_retry(&error, retries).await => retries += 1,
                Err(error) => return Err(error.to_string()),
            }
        }
        Ok(notes)
    }

    async fn ask(&self, notes: &str, piece: &str) -> Result<SideReply, ProviderError> {
        let section = |name: &str, text: &str| {
            if text.is_empty() { String::new() } else { format!("<{name}>\n{text}\n</{name}>\n\n") }
        };
        let words = (self.room / 8).clamp(60, MAX_WORDS);
        let prompt =
            [section("earlier_notes", notes), section("transcript", piece), section("must_keep", self.focus)]
                .concat()
                + &format!("Write the notes, in at most {words} words.");
        let model = self.model.clone();
        let max_tokens = (self.window / 5).clamp(256, model.max_output_tokens.unwrap_or(8_000).max(256));
        let job =
            SideJob { model: None, system: INSTRUCTIONS, prompt: &prompt, max_tokens, time: Duration::MAX };
        self.side_jobs.ask(model, &job).await
    }
}
