//! The command line.

mod conversations;
mod doctor;
mod editor;
mod grants;
mod login;
mod setup;
mod try_it;

use std::io;
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser, Subcommand};
use serde_json::{Value, json};
use tokio::signal::unix::{SignalKind, signal};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::config::{Settings, Sources};
use crate::protocol::{Mode, Prompt};
use crate::{headless, lsp, permissions};

/// A coding agent that is a language server.
#[derive(Parser)]
#[command(name = "emend", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Serve an editor on standard input and output
    Lsp {
        /// Accepted because editors pass it; there is no other transport
        #[arg(long)]
        stdio: bool,
    },
    /// Carry out one prompt in the working directory, on disk
    Run {
        /// What may happen without asking: plan, default, auto-edit, auto or yolo
        #[arg(long)]
        mode: Option<Mode>,
        /// A model that the settings name, or a model's id
        #[arg(long)]
        model: Option<String>,
        /// Go on with this project's latest conversation
        #[arg(long = "continue", short = 'c')]
        is_latest: bool,
        /// Go on with the conversation whose id starts like this
        #[arg(long, short, value_name = "ID", conflicts_with = "is_latest")]
        resume: Option<String>,
        /// What to do; @path includes a file
        #[arg(required = true)]
        prompt: Vec<String>,
    },
    /// List, export or delete this project's stored conversations
    Conversations {
        #[command(subcommand)]
        request: Option<conversations::Request>,
    },
    /// Add emend to Helix's configuration, or to Neovim's with no plugin; shows the change and asks
    Setup {
        editor: editor::Editor,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
        /// Take it out again
        #[arg(long)]
        remove: bool,
    },
    /// Check the settings, the model and the editors' set-up; sends the model one short request
    Doctor {
        /// The model to check, in place of the usual one
        #[arg(long)]
        model: Option<String>,
    },
    /// Let this project's own settings start hooks, allow things and choose a server, until they change
    Trust {
        /// Take it back
        #[arg(long)]
        revoke: bool,
    },
    /// List the rules that `Always allow` has stored for this project
    Rules {
        /// Forget this rule
        #[arg(long, value_name = "RULE")]
        forget: Vec<String>,
        /// Forget them all
        #[arg(long)]
        clear: bool,
    },
    /// Log in to a model's service by device code; the model needs `oauth` in its settings
    Login {
        /// Default: the usual model, or the only one with `oauth`
        model: Option<String>,
    },
    /// Forget the login to a model's service
    Logout {
        /// Default: as for login
        model: Option<String>,
    },
    /// Open Neovim or Helix on a sample project, with a temporary configuration
    Try {
        /// Default: the first of these that is installed
        editor: Option<editor::Editor>,
    },
}

/// Runs the `emend` command with the process's arguments.
pub fn main() -> ExitCode {
    let command = Arguments::parse().command;
    start_logging();
    let result = match command {
        Command::Lsp { .. } => block_on(async { Ok(lsp::serve().await) }),
        Command::Run { prompt, .. } if prompt.concat().trim().is_empty() => {
            Arguments::command().error(ErrorKind::InvalidValue, "the prompt is empty").exit()
        }
        Command::Run { mode, model, is_latest, resume, prompt } => {
            let flags = json!({ "mode": mode.map(|mode| mode.to_string()), "model": model });
            sources(flags).and_then(|found| {
                let conversation = conversations::chosen(&found, is_latest, resume.as_deref())?;
                block_on(headless::run(
                    Prompt { text: prompt.join(" "), conversation, ..Prompt::default() },
                    found,
                ))
            })
        }
        Command::Conversations { request } => {
            sources(Value::Null).and_then(|found| conversations::run(found, request))
        }
        Command::Doctor { model } => {
            settings(json!({ "model": model })).and_then(|found| block_on(doctor::run(found)))
        }
        Command::Login { model } => {
            settings(json!({})).and_then(|found| block_on(login::log_in(found, model)))
        }
        Command::Logout { model } => settings(json!({})).and_then(|found| login::log_out(&found, model)),
        Command::Trust { revoke } => sources(Value::Null).and_then(|found| grants::trust(&found, revoke)),
        Command::Rules { forget, clear } => {
            sources(Value::Null).and_then(|found| grants::rules(&found, &forget, clear))
        }
        Command::Setup { editor, yes, remove } => setup::run(editor, yes, remove),
        Command::Try { editor } => try_it::run(editor),
    };
    result.unwrap_or_else(|error| {
        eprintln!("emend: {error}");
        ExitCode::FAILURE
    })
}

/// For the working directory.
fn sources(flags: Value) -> io::Result<Sources> {
    Ok(Sources { project: std::env::current_dir()?, overrides: ("the command line", flags) })
}

fn settings(flags: Value) -> io::Result<Settings> {
    sources(flags).map(|sources| permissions::load_settings(&sources))
}

/// One thread is plenty for waiting; whatever blocks goes through `blocking::run`.
fn block_on(work: impl Future<Output = io::Result<ExitCode>>) -> io::Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(async {
        let mut terminate = signal(SignalKind::terminate())?;
        tokio::select! {
            result = work => result,
            _ = terminate.recv() => Ok(ExitCode::from(143)),
        }
    });
    // This drops every task, which ends their commands, and does not wait for a read of stdin.
    runtime.shutdown_background();
    result
}

/// To stderr, and from emend alone: libraries log the headers that hold keys.
fn start_logging() {
    let level =
        std::env::var("EMEND_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(LevelFilter::WARN);
    let output = tracing_subscriber::fmt::layer().with_writer(io::stderr);
    tracing_subscriber::registry().with(output).with(Targets::new().with_target("emend", level)).init();
}
