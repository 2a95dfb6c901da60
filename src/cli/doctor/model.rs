//! This module checks that a model answers, can call a tool, and has the window that emend believes it has.

use std::time::Instant;

use futures::TryStreamExt;
use serde_json::json;

use super::{Finding, Report};
use crate::api::{Content, Message, StopReason, ToolSpec};
use crate::config::{KeySource, Model};
use crate::providers::{self, Delta, ProviderError, Request};
use crate::sys::blocking;

const TOOL: &str = "ping";
/// The instructions, the tools and a few files take about this many tokens.
const USEFUL_WINDOW: u64 = 16_000;

pub async fn check(heading: &str, model: Result<Model, String>, report: &mut Report) {
    report.add(Finding::Heading(heading.to_owned()));
    let model = match model {
        Ok(model) => model,
        Err(problem) => return report.add(Finding::Fault(problem)),
    };
    let key = match &model.key {
        KeySource::Missing(_) => "no key".to_owned(),
        KeySource::Given(place, _) => format!("key from {place}"),
        KeySource::Command(_) => "key from keyCommand".to_owned(),
        KeySource::Login(_) => "token from emend login".to_owned(),
    };
    report.add(Finding::Fine(model.describe()));
    let protocol = model.protocol.name();
    let dialect = model.dialect.name;
    report.add(Finding::Fine(format!("{}, protocol {protocol}, dialect {dialect}, {key}", model.address())));

    let start = Instant::now();
    match try_a_call(&model).await {
        Err(error @ ProviderError::Unreachable { .. }) => {
            return report.add(Finding::Fault(error.to_string()));
        }
        Err(error) => report.add(Finding::Fault(error.to_string())),
        Ok(call) => {
            report.add(Finding::Fine(format!("It answers, in {:.1} s", start.elapsed().as_secs_f64())));
            report.add(call);
        }
    }
    report.add(check_window(&model).await);
}

async fn try_a_call(model: &Model) -> Result<Finding, ProviderError> {
    let word = json!({ "word": { "type": "string" } });
    let parameters = json!({ "type": "object", "properties": word, "required": ["word"] });
    let request = Request {
        system: "This is a test of the connection. Answer with a tool call alone.",
        tools: &[ToolSpec { name: TOOL, description: "Send a word.", parameters }],
        messages: &[Message::User(vec![Content::Text(format!("Call the tool {TOOL} with the word hello."))])],
    };
    let wanted = model.clone();
    let mut reply = blocking::run(move || providers::connect(&wanted)).await?.stream(request).await?;
    let mut has_called = false;
    let mut is_cut = false;
    while let Some(delta) = reply.try_next().await? {
        has_called |=
            matches!(&delta, Delta::Part(part) if part.call().is_some_and(|call| call.fault.is_none()));
        is_cut |= delta == Delta::Stop(StopReason::Length);
    }
    Ok(match (has_called, is_cut) {
        (true, _) => Finding::Fine("It can call a tool".to_owned()),
        (false, true) => Finding::Fault(format!(
            "It was cut off before any tool call. Raise {}.maxOutputTokens.",
            model.table
        )),
        (false, false) => Finding::Fault(
            "It did not call a tool. Choose a model that can; llama-server also needs --jinja, \
             and vLLM --enable-auto-tool-choice and --tool-call-parser."
                .to_owned(),
        ),
    })
}

async fn check_window(model: &Model) -> Finding {
    let assumed = model.window;
    let setting = format!("{}.contextWindow", model.table);
    let Some(served) = providers::served_window(model).await else {
        if model.dialect.truncates_silently {
            return Finding::Warning(
                "Ollama does not say what its window is. It is often 4096 tokens, and the rest is dropped silently: \
                 start Ollama with OLLAMA_CONTEXT_LENGTH=32768 or more."
                    .to_owned(),
            );
        }
        return Finding::Fine(format!("Its window is taken to be {assumed} tokens ({setting})"));
    };
    let size = format!("The server's window is {} tokens", served.tokens);
    let remedy = served.remedy;
    match (served.tokens < USEFUL_WINDOW, served.truncates_silently) {
        (true, true) => Finding::Fault(format!("{size}, and the rest is dropped silently: {remedy}.")),
        (true, false) => Finding::Warning(format!("{size}, which holds little code: {remedy}.")),
        _ if served.tokens != assumed => {
            Finding::Warning(format!("{size}, not {assumed}. Set {setting} to that."))
        }
        _ => Finding::Fine(size),
    }
}
