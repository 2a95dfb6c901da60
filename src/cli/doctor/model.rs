//! This module checks that a model answers, can call a tool, and has the window that emend believes it has.

use std::sync::Arc;
use std::time::Instant;

use super::conversation::{Conversation, TOOL};
use super::{Finding, Report};
use crate::api::{Content, StopReason};
use crate::config::{KeySource, Model};
use crate::providers::{ProviderError, ServedWindow};

/// The instructions, the tools and a few files take about this many tokens.
const USEFUL_WINDOW: u64 = 16_000;

pub async fn check(heading: &str, model: Result<Model, String>, is_thorough: bool, report: &mut Report) {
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

    let mut talk = match Conversation::open(&model, Arc::default()).await {
        Ok(talk) => talk,
        Err(error) => return report.add(Finding::Fault(error.to_string())),
    };
    let start = Instant::now();
    let has_answered = match try_a_call(&mut talk).await {
        Err(error @ ProviderError::Unreachable { .. }) => {
            return report.add(Finding::Fault(error.to_string()));
        }
        Err(error) => {
            report.add(Finding::Fault(error.to_string()));
            false
        }
        Ok(call) => {
            report.add(Finding::Fine(format!("It answers, in {:.1} s", start.elapsed().as_secs_f64())));
            report.add(call);
            true
        }
    };
    report.add(check_window(&model, talk.provider.survey().await.window));
    talk.report_corrections(report);
    if is_thorough && has_answered {
        report
            .add(Finding::Heading(format!("A short conversation, with emend {}", env!("CARGO_PKG_VERSION"))));
        talk.try_thoroughly(report).await;
    }
}

async fn try_a_call(talk: &mut Conversation) -> Result<Finding, ProviderError> {
    let reply = talk.say(vec![Content::Text(format!("Call the tool {TOOL} with the word hello."))]).await?;
    let has_called = reply.calls.iter().any(|call| call.fault.is_none());
    let (is_cut, model) = (reply.stop == StopReason::Length, &talk.model);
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

fn check_window(model: &Model, served: Option<ServedWindow>) -> Finding {
    let assumed = model.window;
    let setting = format!("{}.contextWindow", model.table);
    let Some(served) = served else {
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
    let Some(remedy) = served.remedy else { return Finding::Fine(size) };
    match (served.tokens < USEFUL_WINDOW, served.truncates_silently) {
        (true, true) => Finding::Fault(format!("{size}, and the rest is dropped silently: {remedy}.")),
        (true, false) => Finding::Warning(format!("{size}, which holds little code: {remedy}.")),
        _ if model.is_window_set && served.tokens != assumed => {
            Finding::Warning(format!("{size}, and {setting} is {assumed}. The smaller counts."))
        }
        _ => Finding::Fine(size),
    }
}
