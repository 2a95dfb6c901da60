//! This module holds a short conversation with a real model, through the steps at which servers most often refuse a
//! history. It sends nothing of the user's, and reports none of the model's words.

use std::sync::Arc;
use std::time::Instant;

use futures::TryStreamExt;
use serde_json::json;

use super::{Finding, Report};
use crate::agent::shrink;
use crate::api::text::counted;
use crate::api::{
    Content, Image, Message, Part, PartKind, StopReason, ToolCall, ToolResult, ToolSpec, Usage,
};
use crate::config::Model;
use crate::providers::{self, Delta, Learned, Provider, ProviderError, Request};
use crate::store::Compression;
use crate::sys::blocking;

pub const TOOL: &str = "ping";
const INSTRUCTIONS: &str = "This is a test of the connection. Do just what each message asks, in few words.";
/// A PNG of a red square, 64 pixels wide.
const RED_SQUARE: &str = "iVBORw0KGgoAAAANSUhEUgAAAEAAAABAAQMAAACQp+OdAAAAA1BMVEX/AAAZ4gk3AAAAD0lEQVR42mNgGAWjgHwAAAJAAAHgTR1EAAAAAElFTkSuQmCC";

pub struct Conversation {
    pub model: Model,
    pub provider: Arc<dyn Provider>,
    learned: Arc<Learned>,
    instructions: String,
    messages: Vec<Message>,
    /// The corrections that have been made and not yet reported.
    corrections: Vec<String>,
}

#[derive(Default)]
pub struct Reply {
    pub calls: Vec<ToolCall>,
    pub stop: StopReason,
    text: String,
    parts: Vec<Part>,
    has_reasoning: bool,
    usage: Usage,
}

impl Conversation {
    pub async fn open(model: &Model, learned: Arc<Learned>) -> Result<Self, ProviderError> {
        let (wanted, shared) = (model.clone(), learned.clone());
        Ok(Self {
            provider: blocking::run(move || providers::connect(&wanted, shared)).await?,
            model: model.clone(),
            learned,
            instructions: INSTRUCTIONS.to_owned(),
            messages: Vec::new(),
            corrections: Vec::new(),
        })
    }

    pub async fn try_thoroughly(mut self, report: &mut Report) {
        for step in [Step::ParallelCalls, Step::Picture, Step::Compression, Step::Resume] {
            let start = Instant::now();
            let before = self.messages.clone();
            let result = match step {
                Step::ParallelCalls => self.try_parallel_calls().await,
                Step::Picture => self.try_picture().await,
                Step::Compression => self.try_compression().await,
                Step::Resume => self.try_resume().await,
            };
            let name = step.name();
            report.add(match result {
                Ok((reply, None)) => Finding::Fine(format!("{name} ({})", reply.figures(start))),
                Ok((reply, Some(doubt))) => {
                    Finding::Warning(format!("{name}: {doubt} ({})", reply.figures(start)))
                }
                Err(error) => {
                    self.messages = before;
                    Finding::Fault(format!("{name}: {error}"))
                }
            });
            self.report_corrections(report);
        }
    }

    pub fn report_corrections(&mut self, report: &mut Report) {
        for line in self.corrections.drain(..).chain(self.learned.take_notices()) {
            report.add(Finding::Warning(line));
        }
    }

    async fn try_parallel_calls(&mut self) -> Outcome {
        let prompt = format!(
            "Call {TOOL} twice in one reply, with the words left and right. Then say what came back."
        );
        let count = self.say(vec![Content::Text(prompt)]).await?.calls.len();
        let reply = if count > 0 { self.ask().await? } else { Reply::default() };
        Ok((reply, (count < 2).then(|| format!("the model made {}", counted(count, "call")))))
    }

    async fn try_picture(&mut self) -> Outcome {
        let picture = Content::Image(Image { media_type: "image/png".into(), base64: RED_SQUARE.into() });
        let reply = self.say(vec![Content::Text("What colour is this picture?".to_owned()), picture]).await?;
        let is_seen = reply.text.to_lowercase().contains("red");
        Ok((reply, (!is_seen).then(|| "the model did not name its colour".to_owned())))
    }

    /// The summary is a side job, which has settings of its own.
    async fn try_compression(&mut self) -> Outcome {
        let mut side_job = Self::open(&self.model.clone().for_side_job(256), self.learned.clone()).await?;
        let prompt =
            format!("Summarise in one line: the user had the tool {TOOL} called, and showed a picture.");
        side_job.messages.push(Message::User(vec![Content::Text(prompt)]));
        let summary = side_job.request(&[]).await?.text;
        let doubt = summary.trim().is_empty().then(|| "the summary was empty".to_owned());
        // The last reply stays, because its signatures are what a changed history puts at risk.
        let old_messages = self.messages.iter().rposition(|message| matches!(message, Message::Assistant(_)));
        let compression = Compression {
            old_messages: old_messages.unwrap_or(0),
            summary: Some(format!("[Summary of the conversation so far]\n{summary}")),
            ..Compression::default()
        };
        shrink::apply(&compression, &mut self.messages, "");
        Ok((self.say(vec![Content::Text(format!("Call {TOOL} with the word again."))]).await?, doubt))
    }

    /// A resumed conversation has a new connection, and often other instructions.
    async fn try_resume(&mut self) -> Outcome {
        *self =
            Self { messages: self.messages.clone(), ..Self::open(&self.model, self.learned.clone()).await? };
        self.instructions += " It is another day now.";
        Ok((self.say(vec![Content::Text("Say goodbye.".to_owned())]).await?, None))
    }

    pub async fn say(&mut self, content: Vec<Content>) -> Result<Reply, ProviderError> {
        match self.messages.last_mut() {
            Some(Message::User(unanswered)) => unanswered.extend(content),
            _ => self.messages.push(Message::User(content)),
        }
        self.ask().await
    }

    /// Gets a reply as a run would, and adds it and a result for each of its calls.
    async fn ask(&mut self) -> Result<Reply, ProviderError> {
        let parameters =
            json!({ "type": "object", "properties": { "word": { "type": "string" } }, "required": ["word"] });
        let tools = [ToolSpec { name: TOOL, description: "Send a word.", parameters }];
        let mut reply = match self.request(&tools).await {
            Err(ProviderError::BadSignature(detail)) => {
                self.corrections
                    .push(format!("The earlier reasoning was refused, and is left out: {detail}"));
                shrink::drop_signatures(&mut self.messages, |_| true);
                self.request(&tools).await?
            }
            reply => reply?,
        };
        for (at, part) in reply.parts.iter_mut().enumerate() {
            let PartKind::Call(call) = &mut part.kind else { continue };
            if call.id.is_empty() {
                call.id = format!("call{:03}{at:02}", self.messages.len());
            }
            reply.calls.push(call.clone());
        }
        if !reply.calls.is_empty() || !reply.text.trim().is_empty() {
            self.messages.push(Message::Assistant(std::mem::take(&mut reply.parts)));
        }
        for call in &reply.calls {
            let content = vec![Content::Text("pong".to_owned())];
            self.messages.push(Message::Tool(ToolResult {
                call_id: call.id.clone(),
                content,
                is_error: false,
                is_rejected: false,
            }));
        }
        Ok(reply)
    }

    async fn request(&self, tools: &[ToolSpec]) -> Result<Reply, ProviderError> {
        self.gather(tools).await.map_err(|error| match error {
            // The explanation may be in the model's own words.
            ProviderError::Declined(_) => ProviderError::Setup("The provider declined to answer.".to_owned()),
            error => error,
        })
    }

    async fn gather(&self, tools: &[ToolSpec]) -> Result<Reply, ProviderError> {
        let request = Request { system: &self.instructions, tools, messages: &self.messages };
        let mut deltas = self.provider.stream(request).await?;
        let mut reply = Reply::default();
        while let Some(delta) = deltas.try_next().await? {
            match (delta, reply.parts.last_mut()) {
                (Delta::Text(more), Some(Part { kind: PartKind::Text(text), signature: None })) => {
                    text.push_str(&more)
                }
                (Delta::Text(text), _) => reply.parts.push(PartKind::Text(text).into()),
                (Delta::Part(part), _) => reply.parts.push(part),
                (Delta::Reasoning(text), _) => reply.has_reasoning |= !text.is_empty(),
                (Delta::TextWasReasoning, _) => reply.parts.clear(),
                (Delta::Usage(usage), _) => reply.usage = usage,
                (Delta::Stop(stop), _) => reply.stop = stop,
                (Delta::Composing(_) | Delta::Cost(_), _) => {}
            }
        }
        reply.text = reply.parts.iter().filter_map(Part::text).collect();
        Ok(reply)
    }
}

/// A step's last reply, and what is doubtful about it although the server has taken every request.
type Outcome = Result<(Reply, Option<String>), ProviderError>;

#[derive(Clone, Copy)]
enum Step {
    ParallelCalls,
    Picture,
    Compression,
    Resume,
}

impl Step {
    fn name(self) -> &'static str {
        match self {
            Self::ParallelCalls => "Parallel calls",
            Self::Picture => "A picture",
            Self::Compression => "A compression",
            Self::Resume => "A resume",
        }
    }
}

impl Reply {
    fn figures(&self, start: Instant) -> String {
        let Usage { input_tokens, cache_read_tokens, output_tokens, .. } = self.usage;
        let reasoning = if self.has_reasoning { ", reasoning shown" } else { "" };
        let seconds = start.elapsed().as_secs_f64();
        format!(
            "{seconds:.1} s, {input_tokens} tokens in, {cache_read_tokens} cached, {output_tokens} out{reasoning}"
        )
    }
}
