//! `emend setup model` has the user choose a server and a model, tries that model, and writes the setting.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use serde_json::Value;

use super::change::Change;
use super::model_table::{with_completion_model, with_model};
use super::servers::{self, Server};
use super::{Options, ask, read_answer};
use crate::api::text::printable;
use crate::cli::{doctor, login, settings};
use crate::config::{Catalog, KeySource, Model, config_folder, no_home};
use crate::providers;

const MAX_SHOWN: usize = 30;
const FAILED_TEST: &str = "nothing was written, as the model failed that test.";
const NOTHING_FOUND: &str = "No key was found in the environment, and no server on this machine. Set a key such as \
    ANTHROPIC_API_KEY, or start Ollama, LM Studio, llama.cpp or vLLM, or give --base-url.";

pub fn run(options: &Options) -> io::Result<ExitCode> {
    let catalog = settings(Value::Null)?.models;
    let file = config_folder().ok_or_else(no_home)?.join("config.toml");
    // A file that cannot be changed is found before the user has chosen anything.
    Change::of(file.clone(), |text| with_model(text, &[], &[]))?;
    let server = choose_server(options, &catalog)?;
    let name = match &options.name {
        Some(name) => name.clone(),
        None => choose_name(options, &server, &catalog)?,
    };
    let table = server.table(&name);
    let model =
        catalog.with_model(&table).and_then(|changed| changed.resolve(None)).map_err(io::Error::other)?;
    if options.completion {
        return set_up_completion(options, file, &table, &model);
    }
    if !wait_for(doctor::try_model(&model))? {
        return Err(io::Error::other(FAILED_TEST));
    }

    let mut neighbours = catalog.names();
    neighbours.retain(|&name| {
        catalog.own_server().is_some() && catalog.server_of(Some(name)) == catalog.own_server()
    });
    neighbours.retain(|&name| Some(name) != catalog.chosen());
    let change = Change::of(file, |text| with_model(text, &table, &neighbours))?;
    if !write_if_agreed(&change, options)? {
        return Ok(ExitCode::FAILURE);
    }
    match settings(Value::Null)?.models.resolve(None) {
        Ok(used) if used.signer() == model.signer() => {
            writeln!(io::stdout(), "The model is {}.", used.describe())?
        }
        _ => eprintln!(
            "emend: a variable or this project's settings override that. `emend doctor` lists them."
        ),
    }
    Ok(ExitCode::SUCCESS)
}

fn set_up_completion(
    options: &Options,
    file: PathBuf,
    table: &[(&str, &str)],
    model: &Model,
) -> io::Result<ExitCode> {
    if !wait_for(doctor::try_filling(model, settings(Value::Null)?.prediction.format))? {
        return Err(io::Error::other(FAILED_TEST));
    }
    if !write_if_agreed(&Change::of(file, |text| with_completion_model(text, table))?, options)? {
        return Ok(ExitCode::FAILURE);
    }
    writeln!(io::stdout(), "As you type, the text around the cursor now goes to {}.", model.describe())?;
    Ok(ExitCode::SUCCESS)
}

/// Returns whether the file is now as the change would have it.
fn write_if_agreed(change: &Change, options: &Options) -> io::Result<bool> {
    if change.is_needed() {
        writeln!(io::stdout(), "\n{}", change.diff())?;
        if !options.yes && !ask("Write this?")? {
            writeln!(io::stdout(), "Left as it is.")?;
            return Ok(false);
        }
        writeln!(io::stdout(), "{}", change.apply()?)?;
    }
    Ok(true)
}

fn choose_server(options: &Options, catalog: &Catalog) -> io::Result<Server> {
    let server = if options.provider.is_some() || options.base_url.is_some() {
        let given = Server {
            label: String::new(),
            provider: options.provider.clone(),
            base_url: options.base_url.clone(),
        };
        if given.is_the_one_in(catalog) { Server::default() } else { given }
    } else {
        let mut found = wait_for(servers::find(catalog))?;
        if found.iter().all(Server::is_chatgpt) {
            if options.yes {
                return Err(io::Error::other(NOTHING_FOUND));
            }
            writeln!(io::stdout(), "{NOTHING_FOUND}\n")?;
        }
        let labels: Vec<String> = found.iter().map(|server| server.label.clone()).collect();
        let chosen = choose("Which provider?", &labels, options.yes)?;
        let at = labels.iter().position(|label| label.starts_with(&chosen));
        found.swap_remove(
            at.ok_or_else(|| io::Error::other("that is none of them. For another, give --provider."))?,
        )
    };
    let model = server.any_model(catalog).map_err(io::Error::other)?;
    if let KeySource::Given(variable, _) = &model.key
        && server.base_url.is_some()
        && !model.is_hosted()
    {
        let fact = format!("{} would get the key in {variable}.", model.address());
        if options.yes {
            writeln!(io::stdout(), "{fact}")?;
        } else if !ask(&format!("{fact} Go on?"))? {
            return Err(io::Error::other(format!(
                "nothing was sent. Run this with {variable} unset, or set to that server's key."
            )));
        }
    }
    if let KeySource::Login(service) = &model.key
        && wait_for(providers::list_models(&model))?.is_err()
    {
        wait_for(login::log_in_to_model(&model, service))??;
    }
    Ok(server)
}

fn choose_name(options: &Options, server: &Server, catalog: &Catalog) -> io::Result<String> {
    let model = server.any_model(catalog).map_err(io::Error::other)?;
    let problem = match wait_for(providers::list_models(&model))? {
        Ok(names) if !names.is_empty() => return choose("Which model?", &names, options.yes),
        Ok(_) => "The server lists no models. For Ollama, `ollama pull NAME` gets one.".to_owned(),
        Err(error) => format!("The server did not list its models. {error}"),
    };
    if options.yes || !io::stdin().is_terminal() {
        return Err(io::Error::other(format!("{problem}\nYou can name the model with --name.")));
    }
    writeln!(io::stdout(), "{problem}")?;
    read_answer("What is the model's name?")
}

/// Returns the item whose number the user gives, or else what they have typed.
fn choose(question: &str, items: &[String], takes_first: bool) -> io::Result<String> {
    writeln!(io::stdout(), "{question}{}", if takes_first { " Taking the first." } else { "" })?;
    for (number, item) in (1..).zip(items.iter().take(MAX_SHOWN)) {
        writeln!(io::stdout(), "{number:3}. {}", printable(item))?;
    }
    if items.len() > MAX_SHOWN {
        writeln!(io::stdout(), "     and {} more, which you can type by name", items.len() - MAX_SHOWN)?;
    }
    loop {
        let answer = if takes_first {
            String::new()
        } else {
            read_answer(&format!("A number from 1 to {} [1]:", items.len()))?
        };
        let Ok(number) = (if answer.is_empty() { Ok(1) } else { answer.parse::<usize>() }) else {
            return Ok(answer);
        };
        if let Some(item) = number.checked_sub(1).and_then(|at| items.get(at)) {
            return Ok(item.clone());
        }
    }
}

/// Each step has a runtime of its own, because the questions between the steps block.
fn wait_for<T>(work: impl Future<Output = T>) -> io::Result<T> {
    Ok(tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(work))
}
