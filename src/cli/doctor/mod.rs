//! `emend doctor` reports which settings are in effect, and whether they work.

mod conversation;
mod editors;
mod model;
mod prediction;

use std::io::{self, Write};
use std::process::ExitCode;

use super::logging;
use crate::api::text::{counted, printable};
use crate::config::{FillFormat, Model, Settings, config_folder, short_name};
use crate::sandbox::{self, Limits};
use crate::sys::blocking;

enum Finding {
    Heading(String),
    Fine(String),
    /// emend works, but perhaps not as the user expects.
    Warning(String),
    Fault(String),
}

#[derive(Default)]
struct Report {
    has_fault: bool,
}

impl Report {
    fn add(&mut self, finding: Finding) {
        self.has_fault |= matches!(finding, Finding::Fault(_));
        let line = match finding {
            Finding::Heading(text) => text,
            Finding::Fine(text) => format!("  ok    {text}"),
            Finding::Warning(text) => format!("  warn  {text}"),
            Finding::Fault(text) => format!("  FAIL  {text}"),
        };
        // If the reader is gone, the exit code still tells whether there was a fault.
        let _ = writeln!(io::stdout(), "{}", printable(&line));
    }
}

/// Prints how the model does at one call, and returns whether it can be used.
pub async fn try_model(model: &Model) -> bool {
    let mut report = Report::default();
    model::check("Trying the model", Ok(model.clone()), false, &mut report).await;
    !report.has_fault
}

/// Prints how the model fills in a text, and returns whether it can be used for that.
pub async fn try_filling(model: &Model, format: Option<FillFormat>) -> bool {
    let mut report = Report::default();
    prediction::check_filling("Trying the model", Ok(model.clone()), format, &mut report).await;
    !report.has_fault
}

pub async fn run(settings: Settings, is_thorough: bool) -> io::Result<ExitCode> {
    let mut report = Report::default();
    check_settings(&settings, &mut report);

    let models = &settings.models;
    if let Some(script) = &models.replay {
        report
            .add(Finding::Warning(format!("The replay {} plays in place of any model", short_name(script))));
    }
    let model = models.resolve(None);
    if model.is_ok() || models.replay.is_none() {
        model::check("Model", model, is_thorough, &mut report).await;
    }
    if let Some(fast) = models.fast.as_deref().filter(|&fast| Some(fast) != models.chosen()) {
        model::check("Fast model", models.resolve(Some(fast)), false, &mut report).await;
    }
    prediction::check(&settings, &mut report).await;
    let predicting =
        [&settings.prediction.completion_model, &settings.prediction.next_edit_model].map(Option::as_deref);
    let mut others = models.names();
    others.retain(|&name| {
        ![[models.chosen(), models.fast.as_deref()], predicting].as_flattened().contains(&Some(name))
    });
    if !others.is_empty() {
        report.add(Finding::Heading("Other models, not contacted (use --model)".to_owned()));
    }
    for name in others {
        report.add(match models.resolve(Some(name)) {
            Ok(model) => Finding::Fine(model.describe()),
            Err(problem) => Finding::Warning(format!("{name}: {problem}")),
        });
    }

    for finding in blocking::run(editors::check).await {
        report.add(finding);
    }
    report.add(Finding::Heading("Log, to attach to a report of a bug".to_owned()));
    report.add(match blocking::run(logging::usable_folder).await {
        Ok(folder) => Finding::Fine(format!(
            "{} has a file for each of the last {} days of use",
            short_name(&folder),
            logging::KEPT_DAYS
        )),
        Err(error) => Finding::Warning(format!("None is kept: {error}")),
    });
    Ok(if report.has_fault { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn check_settings(settings: &Settings, report: &mut Report) {
    report.add(Finding::Heading("Settings, each overriding those above it".to_owned()));
    for source in &settings.sources {
        report.add(Finding::Fine(source.clone()));
    }
    let own = config_folder().map(|folder| short_name(&folder.join("config.toml")));
    if let Some(own) = own.filter(|own| !settings.sources.contains(own)) {
        report.add(Finding::Fine(format!("({own} does not exist)")));
    }
    for problem in &settings.problems {
        report.add(Finding::Fault(problem.clone()));
    }
    if settings.withheld.fingerprint().is_some() {
        report.add(Finding::Warning(settings.withheld.notice()));
    }
    let rules = &settings.permissions;
    let hooks = settings.hooks.groups.iter().map(|group| group.hooks.len()).sum();
    let hooks = if settings.hooks.is_disabled { "hooks are off".to_owned() } else { counted(hooks, "hook") };
    report.add(Finding::Fine(format!(
        "Rules: {} allow, {} ask, {} deny; {hooks}",
        rules.allow.len(),
        rules.ask.len(),
        rules.deny.len()
    )));
    let servers: Vec<String> = settings.external.servers().into_iter().map(|server| server.name).collect();
    if !servers.is_empty() {
        report.add(Finding::Fine(format!("Tool servers, not started: {}", servers.join(", "))));
    }
    let folder = std::env::temp_dir();
    let limits = || Ok(Limits::new(&settings.sandbox, vec![folder.clone()], Default::default()));
    report.add(match (settings.sandbox.kind, sandbox::launch(&settings.sandbox, limits, &folder, None)) {
        (None, _) => Finding::Fine("No sandbox".to_owned()),
        (_, Ok(launch)) => Finding::Fine(format!("Sandbox: {}", short_name(&launch.program))),
        (_, Err(cause)) => Finding::Fault(format!("No command can run: {cause}.")),
    });
    report.add(Finding::Fine(format!("Mode {}: {}", settings.mode, settings.mode.summary())));
}
