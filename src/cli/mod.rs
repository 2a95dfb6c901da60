//! This module parses the command line, and runs the command that it names.

mod conversations;
mod doctor;
mod editor;
mod grants;
mod logging;
mod login;
mod piped_input;
mod run;
mod setup;
mod try_it;
mod undo;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use serde_json::{Value, json};

use self::run::ArgumentError;
use crate::api::Direction;
use crate::config::{self, Settings, Sources};
use crate::sys::platform::Signals;
use crate::{acp, headless, lsp, orchestration, permissions};

/// A coding agent that is a language server.
#[derive(Parser)]
#[command(name = "emend", version, args_conflicts_with_subcommands = true, arg_required_else_help = true)]
#[command(
    override_usage = "emend <COMMAND>",
    after_help = "With no command, emend takes the flags of `emend run`, with the prompt in -p, or --acp."
)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[arg(long, alias = "experimental-acp")]
    acp: bool,
    #[arg(long, requires = "acp")]
    set_up_model: bool,
    #[command(flatten)]
    options: run::Options,
}

#[derive(Subcommand)]
enum Command {
    /// Serve an editor on standard input and output
    Lsp {
        /// Accepted because editors pass it; there is no other transport
        #[arg(long)]
        stdio: bool,
    },
    /// Carry out a prompt in the working directory, on disk
    #[command(after_help = run::EXAMPLES)]
    Run {
        /// What to do; @path includes a file. Piped input is attached, and with no words it is the prompt
        #[arg(value_name = "PROMPT")]
        words: Vec<String>,
        #[command(flatten)]
        options: run::Options,
    },
    /// Serve an editor such as Zed by the Agent Client Protocol, on standard input and output
    Acp {
        #[command(flatten)]
        tuning: run::Tuning,
        /// Run `emend setup model` instead; a client adds this to its usual arguments
        #[arg(long, hide = true)]
        set_up_model: bool,
    },
    /// Take back what the latest conversation's last run did to files; shows which run and asks
    Undo(undo::Options),
    /// Put back what was undone
    Redo(undo::Options),
    /// List, export or delete this project's stored conversations
    Conversations {
        #[command(subcommand)]
        request: Option<conversations::Request>,
    },
    /// Choose a model, or add emend to Helix or to Neovim with no plugin; shows the change and asks
    Setup(setup::Options),
    /// Check the settings, the model and the editors' set-up; sends the model one short request
    Doctor {
        /// The model to check, in place of the usual one
        #[arg(long)]
        model: Option<String>,
        /// Also hold a short conversation: parallel calls, a picture, a compression and a resume
        #[arg(long)]
        thorough: bool,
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
    /// Log in to a model's service, to ChatGPT, or to an MCP server
    Login {
        /// A model, an MCP server or `chatgpt`. Default: the usual model, or the only one with a login
        name: Option<String>,
    },
    /// Forget a login
    Logout {
        /// Default: as for login
        name: Option<String>,
    },
    /// Open Neovim or Helix on a sample project, with a temporary configuration
    Try {
        /// Default: the first of these that is installed
        editor: Option<editor::Editor>,
    },
    /// Print the JSON Schema of the settings, for an editor to check and complete them
    Schema,
    /// Print the script that completes emend's arguments in a shell
    Completions { shell: clap_complete::Shell },
    #[command(name = orchestration::WORKFLOW_COMMAND, hide = true)]
    InterpretWorkflow,
}

/// Runs the `emend` command with the process's arguments.
pub fn main() -> ExitCode {
    let arguments =
        Arguments::from_arg_matches(&interface().get_matches()).unwrap_or_else(|error| error.exit());
    let command = arguments.command.unwrap_or(if arguments.acp {
        Command::Acp { tuning: arguments.options.tuning, set_up_model: arguments.set_up_model }
    } else {
        Command::Run { words: Vec::new(), options: arguments.options }
    });
    let has_engine = matches!(command, Command::Lsp { .. } | Command::Run { .. } | Command::Acp { .. });
    // The lines that are still queued for the file are written when this is dropped.
    let _log_writer = logging::start(has_engine);
    let result = match command {
        Command::Lsp { .. } => block_on_with_own_signals(lsp::serve()),
        Command::Run { words, options } => match options.job(words) {
            Ok(job) => block_on_with_own_signals(headless::run(job)),
            Err(ArgumentError::Usage(problem)) => interface().error(ErrorKind::InvalidValue, problem).exit(),
            Err(ArgumentError::Other(error)) => block_on(async {
                headless::refuse(options.format(), error.to_string()).await?;
                Err(error)
            }),
        },
        Command::Acp { set_up_model: true, .. } => setup::run(&setup::Options::for_model()),
        Command::Acp { tuning, .. } => match tuning.sources() {
            Ok(sources) => block_on_with_own_signals(acp::serve(sources)),
            Err(ArgumentError::Usage(problem)) => interface().error(ErrorKind::InvalidValue, problem).exit(),
            Err(ArgumentError::Other(error)) => Err(error),
        },
        Command::Schema => writeln!(io::stdout(), "{:#}", config::schema()).map(|()| ExitCode::SUCCESS),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut interface(), "emend", &mut script);
            io::stdout().write_all(&script).map(|()| ExitCode::SUCCESS)
        }
        Command::Conversations { request } => {
            sources(Value::Null).and_then(|found| conversations::run(found, request))
        }
        Command::Undo(options) => {
            sources(Value::Null).and_then(|found| undo::run(found, Direction::Undo, &options))
        }
        Command::Redo(options) => {
            sources(Value::Null).and_then(|found| undo::run(found, Direction::Redo, &options))
        }
        Command::Doctor { model, thorough } => {
            settings(json!({ "model": model })).and_then(|found| block_on(doctor::run(found, thorough)))
        }
        Command::Login { name } => settings(json!({})).and_then(|found| block_on(login::log_in(found, name))),
        Command::Logout { name } => settings(json!({})).and_then(|found| login::log_out(&found, name)),
        Command::Trust { revoke } => sources(Value::Null).and_then(|found| grants::trust(&found, revoke)),
        Command::Rules { forget, clear } => {
            sources(Value::Null).and_then(|found| grants::rules(&found, &forget, clear))
        }
        Command::InterpretWorkflow => orchestration::interpret_workflow().map(|()| ExitCode::SUCCESS),
        Command::Setup(options) => setup::run(&options),
        Command::Try { editor } => try_it::run(editor),
    };
    result.unwrap_or_else(|error| {
        eprintln!("emend: {error}");
        ExitCode::FAILURE
    })
}

/// Returns the command line's definition. The flags that need no command are hidden, because they are there for
/// other programs and would crowd the help.
fn interface() -> clap::Command {
    Arguments::command().mut_args(|flag| flag.hide(true))
}

/// Returns the sources of the settings for the project in the working directory.
fn sources(flags: Value) -> io::Result<Sources> {
    Ok(Sources {
        project: std::env::current_dir()?,
        overrides: ("the command line", flags),
        has_flags: true,
        ..Sources::default()
    })
}

fn settings(flags: Value) -> io::Result<Settings> {
    sources(flags).map(|sources| permissions::load_settings(&sources))
}

fn block_on(work: impl Future<Output = io::Result<ExitCode>>) -> io::Result<ExitCode> {
    block_on_with_own_signals(async {
        let mut signals = Signals::new()?;
        tokio::select! {
            result = work => result,
            code = signals.next() => Ok(code.into()),
        }
    })
}

/// One thread is plenty for waiting; whatever blocks goes through `blocking::run`.
fn block_on_with_own_signals(work: impl Future<Output = io::Result<ExitCode>>) -> io::Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(work);
    // This drops every task, which ends their commands, and does not wait for a read of stdin.
    runtime.shutdown_background();
    result
}
