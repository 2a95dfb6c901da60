//! This module checks the models for ghost text and for next edits, with a text of its own.

use std::time::{Duration, Instant};

use super::{Finding, Report};
use crate::api::text::one_line;
use crate::config::{FillFormat, Model, Settings};
use crate::providers::{self, BaseModel, Continuation, Gap, ProviderError};
use crate::sys::blocking;

/// A user has typed on by the time that a slower answer comes.
const USEFUL_TIME: Duration = Duration::from_secs(1);
const SAMPLE: &str = "def add(first, second):\n    return ";

pub async fn check(settings: &Settings, report: &mut Report) {
    let prediction = &settings.prediction;
    if let Some(name) = &prediction.completion_model {
        check_filling("Model for ghost text", settings.models.resolve_named(name), prediction.format, report)
            .await;
    }
    if let Some(name) = &prediction.next_edit_model {
        report.add(Finding::Heading("Model for next edits".to_owned()));
        if let Some(base) = connect(settings.models.resolve_named(name), report).await {
            report.add(timed(base.go_on(SAMPLE, 8)).await);
        }
    }
}

pub async fn check_filling(
    heading: &str,
    model: Result<Model, String>,
    format: Option<FillFormat>,
    report: &mut Report,
) {
    report.add(Finding::Heading(heading.to_owned()));
    let Some(base) = connect(model, report).await else { return };
    if let Some(format) = format.or_else(|| providers::format_of(base.model()).ok()) {
        report.add(Finding::Fine(format!("It is asked in the format {format}")));
    }
    let gap = Gap {
        file: "add.py".to_owned(),
        before: SAMPLE.to_owned(),
        after: "\n".to_owned(),
        ..Gap::default()
    };
    report.add(timed(base.fill(format, &gap)).await);
}

async fn connect(model: Result<Model, String>, report: &mut Report) -> Option<BaseModel> {
    let connected = blocking::run(|| BaseModel::connect(&model?).map_err(|error| error.to_string())).await;
    report.add(match &connected {
        Ok(base) => Finding::Fine(base.model().describe()),
        Err(problem) => Finding::Fault(problem.clone()),
    });
    connected.ok()
}

async fn timed(answer: impl Future<Output = Result<Continuation, ProviderError>>) -> Finding {
    let start = Instant::now();
    let text = match answer.await {
        Ok(answer) => one_line(&answer.text, 40),
        Err(error) => return Finding::Fault(error.to_string()),
    };
    let line = format!("It goes on from `return` with `{text}`, in {:.1} s", start.elapsed().as_secs_f64());
    if text.is_empty() {
        Finding::Warning(
            "It answers with no text. Check that it is a base model that was trained for this.".to_owned(),
        )
    } else if start.elapsed() > USEFUL_TIME {
        Finding::Warning(format!("{line}. That is slow, unless it had to be loaded."))
    } else {
        Finding::Fine(line)
    }
}
