//! `emend login` and `emend logout` store and remove the token for a model's service, or for an MCP server.

use std::io::{self, Write};
use std::process::ExitCode;

use url::Url;

use crate::config::{
    CHATGPT, KeySource, Model, OAuth, QWEN_OAUTH_CLOSED, ServerLogin, Settings, StateFile, Transport,
    web_address,
};
use crate::mcp;
use crate::providers::{BrowserLogin, DeviceLogin, token_file};
use crate::sys::http::proxy_for;

pub async fn log_in(settings: Settings, name: Option<String>) -> io::Result<ExitCode> {
    let (name, file) = match find_server(&settings, name.as_deref()) {
        Some((address, login)) => {
            let failed = |error| io::Error::other(format!("The login failed: {error}."));
            let proxy = proxy_for(&address, settings.models.proxy.as_ref());
            let login = mcp::login::Login::start(&address, &login, proxy).await.map_err(failed)?;
            ask_to_open(&login.address)?;
            (name.unwrap_or_default(), login.finish().await.map_err(failed)?)
        }
        None => {
            let (model, service) = find(&settings, name)?;
            let file = log_in_to_model(&model, &service).await?;
            (model.name, file)
        }
    };
    writeln!(io::stdout(), "Logged in for {name}. The token is in {}.", file.name())?;
    Ok(ExitCode::SUCCESS)
}

pub(super) async fn log_in_to_model(model: &Model, service: &OAuth) -> io::Result<StateFile> {
    let finished = match (&service.device_url, &service.authorize_url) {
        (Some(url), _) => {
            let login = DeviceLogin::start(model, service, url).await.map_err(io::Error::other)?;
            writeln!(
                io::stdout(),
                "Open {} and enter or confirm the code {}",
                login.address,
                login.user_code
            )?;
            login.finish().await
        }
        (None, Some(url)) => {
            let login = BrowserLogin::start(model, service, url).await.map_err(io::Error::other)?;
            ask_to_open(&login.address)?;
            login.finish().await
        }
        (None, None) => return Err(io::Error::other("`oauth` has neither deviceUrl nor authorizeUrl.")),
    };
    finished.map_err(io::Error::other)
}

fn ask_to_open(address: &Url) -> io::Result<()> {
    writeln!(io::stdout(), "Open this address in a browser on this machine:\n{address}")
}

pub fn log_out(settings: &Settings, name: Option<String>) -> io::Result<ExitCode> {
    let (name, file) = match find_server(settings, name.as_deref()) {
        Some((address, _)) => (name.unwrap_or_default(), mcp::login::token_file(&address)?),
        None => {
            let (model, service) = find(settings, name)?;
            (model.name, token_file(&service)?)
        }
    };
    writeln!(
        io::stdout(),
        "{} for {name}.",
        if file.remove()? { "Logged out" } else { "There was no login" }
    )?;
    Ok(ExitCode::SUCCESS)
}

/// Returns the address of the MCP server of that name, unless a model has the name too.
fn find_server(settings: &Settings, name: Option<&str>) -> Option<(Url, ServerLogin)> {
    let name = name.filter(|name| !settings.models.names().contains(name))?;
    match settings.external.servers().into_iter().find(|server| server.name == name)?.transport {
        Transport::Http { url, login, .. } => Some((web_address(url.expose())?, login)),
        _ => None,
    }
}

fn find(settings: &Settings, name: Option<String>) -> io::Result<(Model, OAuth)> {
    for problem in &settings.problems {
        eprintln!("emend: {problem}");
    }
    let models = &settings.models;
    let with_login = |model: Model| match model.key.clone() {
        KeySource::Login(service) => Ok((model, *service)),
        _ => Err(format!("{} has no login. Set {}.oauth, or use an API key.", model.name, model.table)),
    };
    let found = models.resolve(name.as_deref()).and_then(with_login).or_else(|problem| {
        match name.as_deref().map(str::to_lowercase).as_deref() {
            Some("qwen" | "qwen-oauth") => Err(QWEN_OAUTH_CLOSED.to_owned()),
            Some(name) if name == CHATGPT.name => {
                with_login(models.with_model(&[("provider", name), ("name", name)])?.resolve(None)?)
            }
            Some(_) if name.as_deref().is_some_and(|name| !models.names().contains(&name)) => {
                Err("The settings have no model of that name, and no MCP server with an address.".to_owned())
            }
            Some(_) => Err(problem),
            None => {
                let mut others: Vec<_> = models
                    .names()
                    .into_iter()
                    .flat_map(|name| models.resolve(Some(name)).and_then(with_login))
                    .collect();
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
