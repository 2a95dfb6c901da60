//! `emend login` and `emend logout` store and remove the token for a model's service.

use std::io::{self, Write};
use std::process::ExitCode;

use crate::config::{KeySource, Model, OAuth, QWEN_OAUTH_CLOSED, Settings};
use crate::providers::{DeviceLogin, token_file};

pub async fn log_in(settings: Settings, name: Option<String>) -> io::Result<ExitCode> {
    let (model, service) = find(&settings, name)?;
    let login = DeviceLogin::start(&model, &service).await.map_err(io::Error::other)?;
    writeln!(io::stdout(), "Open {} and enter or confirm the code {}", login.address, login.user_code)?;
    let file = login.finish().await.map_err(io::Error::other)?;
    writeln!(io::stdout(), "Logged in for {}. The token is in {}.", model.name, file.name())?;
    Ok(ExitCode::SUCCESS)
}

pub fn log_out(settings: &Settings, name: Option<String>) -> io::Result<ExitCode> {
    let (model, service) = find(settings, name)?;
    let was_there = token_file(&service)?.remove()?;
    writeln!(
        io::stdout(),
        "{} for {}.",
        if was_there { "Logged out" } else { "There was no login" },
        model.name
    )?;
    Ok(ExitCode::SUCCESS)
}

fn find(settings: &Settings, name: Option<String>) -> io::Result<(Model, OAuth)> {
    for problem in &settings.problems {
        eprintln!("emend: {problem}");
    }
    let models = &settings.models;
    let with_login = |name: Option<&str>| {
        let model = models.resolve(name)?;
        match model.key.clone() {
            KeySource::Login(service) => Ok((model, service)),
            _ => Err(format!("{} has no login. Set {}.oauth, or use an API key.", model.name, model.table)),
        }
    };
    let found = with_login(name.as_deref()).or_else(|problem| {
        match name.as_deref().map(str::to_lowercase).as_deref() {
            Some("qwen" | "qwen-oauth") => Err(QWEN_OAUTH_CLOSED.to_owned()),
            Some(_) => Err(problem),
            None => {
                let mut others: Vec<_> =
                    models.names().into_iter().flat_map(|name| with_login(Some(name))).collect();
                let names: Vec<&str> = others.iter().map(|(model, _)| model.name.as_str()).collect();
                if names.len() > 1 {
                    Err(format!("Name the model: {}.", names.join(", ")))
                } else {
                    others.pop().ok_or(problem)
                }
            }
        }
    });
    found.map_err(io::Error::other)
}
