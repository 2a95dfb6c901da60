//! This module reads the flags of `emend run`. They are also taken with no command, as Qwen Code's SDKs pass them.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};
use serde_json::json;
use uuid::Uuid;

use super::{conversations, piped_input};
use crate::agent::commands;
use crate::api::text::slash_command;
use crate::api::{Command, Content, Mode, Prompt};
use crate::config::{RuleKind, Sources, parse_rules};
use crate::headless::{Format, Job};
use crate::permissions;
use crate::store::{self, ConversationStore};

pub const EXAMPLES: &str = "\
Examples:
  emend run --mode auto-edit \"add a --verbose flag\"
  git diff | emend run review this change
  emend run --continue --output-format json \"and the tests?\"

Exit codes: 0 answered, 1 failed, 2 bad arguments, 53 turn limit, 55 time or call limit, 130 Ctrl-C, 143 terminated";

/// Those that change the settings.
#[derive(Args)]
pub struct Tuning {
    /// What may happen without asking: plan, default, auto-edit, auto or yolo
    #[arg(long, alias = "approval-mode")]
    mode: Option<Mode>,
    #[arg(long, short, hide = true, conflicts_with = "mode")]
    yolo: bool,
    /// A model that the settings name, or a model's id
    #[arg(long, short)]
    model: Option<String>,
    /// Stop after this many requests to the model
    #[arg(long, alias = "max-session-turns", value_name = "N", allow_negative_numbers = true, value_parser = turns, help_heading = "Limits")]
    max_turns: Option<i64>,
    /// Stop after this long, such as 90 or 5m
    #[arg(long, alias = "max-wall-time", value_name = "TIME", value_parser = time, help_heading = "Limits")]
    max_time: Option<Duration>,
    /// Stop after this many tool calls
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = clap::value_parser!(i64).range(-1..), help_heading = "Limits")]
    max_tool_calls: Option<i64>,
    /// Rules for what runs without asking, such as "Bash(npm test),Edit"
    #[arg(long, value_name = "RULES", help_heading = "Limits")]
    allowed_tools: Vec<String>,
    /// Rules for what never runs
    #[arg(long, value_name = "RULES", help_heading = "Limits")]
    exclude_tools: Vec<String>,
    /// Run commands in the sandbox
    #[arg(long, help_heading = "Limits")]
    sandbox: bool,
    /// In place of emend's own instructions to the model
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    system_prompt: Option<String>,
    /// Add to the model's instructions
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    append_system_prompt: Option<String>,
    /// Go without hooks, MCP servers, instruction files, skills, commands and agents' definitions
    #[arg(long)]
    safe_mode: bool,
    #[arg(long, hide = true)]
    core_tools: Vec<String>,
    #[arg(long, hide = true)]
    auth_type: Option<String>,
    #[arg(long, hide = true)]
    max_subagent_depth: Option<u64>,
    #[arg(long, hide = true, value_delimiter = ',')]
    allowed_mcp_server_names: Vec<String>,
    #[arg(long, hide = true, value_delimiter = ',')]
    fallback_model: Vec<String>,
    #[arg(long, hide = true)]
    proxy: Option<String>,
    #[arg(long, hide = true, value_delimiter = ',')]
    disabled_slash_commands: Vec<String>,
    #[arg(long, hide = true)]
    extensions: Vec<String>,
    #[arg(long, hide = true)]
    insecure: bool,
    #[arg(long, hide = true)]
    channel: Option<String>,
}

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    pub tuning: Tuning,
    /// The prompt, as a flag
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true, hide = true)]
    prompt: Option<String>,
    /// Go on with this project's latest conversation
    #[arg(long = "continue", short = 'c', group = "earlier", help_heading = "Conversation")]
    is_latest: bool,
    /// Go on with the conversation whose id starts like this
    #[arg(long, short, value_name = "ID", group = "earlier", help_heading = "Conversation")]
    resume: Option<String>,
    /// Go on in a copy of it
    #[arg(long, requires = "earlier", help_heading = "Conversation")]
    fork_session: bool,
    /// The id for a new conversation
    #[arg(long, value_name = "ID", help_heading = "Conversation")]
    session_id: Option<String>,
    /// More folders that count as the project
    #[arg(long, value_name = "FOLDERS", value_delimiter = ',')]
    include_directories: Vec<PathBuf>,
    /// Work in a git worktree, which is kept if anything in it changes
    #[arg(long)]
    worktree: bool,
    /// What goes to stdout [default: text]
    #[arg(long, short, value_name = "FORMAT", help_heading = "Input and output")]
    output_format: Option<Format>,
    /// With stream-json, another program sends prompts and answers approvals on stdin
    #[arg(long, value_name = "FORMAT", help_heading = "Input and output")]
    input_format: Option<Input>,
    /// With stream-json output, also send each reply as it streams
    #[arg(long, help_heading = "Input and output")]
    include_partial_messages: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Input {
    Text,
    StreamJson,
}

pub enum ArgumentError {
    Usage(String),
    Other(io::Error),
}

impl From<io::Error> for ArgumentError {
    fn from(error: io::Error) -> Self {
        Self::Other(error)
    }
}

fn turns(text: &str) -> Result<i64, &'static str> {
    text.parse()
        .ok()
        .filter(|&turns| turns > 0 || turns == -1)
        .ok_or("give a whole number above 0, or -1 for no limit")
}

fn time(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds
        .or_else(|| humantime::parse_duration(text).ok())
        .filter(|time| !time.is_zero())
        .ok_or("give seconds, or a time such as 5m")
}

impl Tuning {
    fn mode(&self) -> Option<Mode> {
        self.mode.or(self.yolo.then_some(Mode::Yolo))
    }

    pub fn sources(&self) -> Result<Sources, ArgumentError> {
        for (is_given, flag) in [(self.insecure, "--insecure"), (!self.extensions.is_empty(), "--extensions")]
        {
            if is_given {
                eprintln!("emend: {flag} has no effect");
            }
        }
        let flags = json!({
            "mode": self.mode().map(|mode| mode.to_string()), "model": self.model,
            "model.maxTurns": self.max_turns.map(|turns| u64::try_from(turns).unwrap_or(u64::MAX)),
            "model.maxWallTimeSeconds": self.max_time.map(|time| time.as_secs_f64()), "model.maxToolCalls": self.max_tool_calls,
            "systemPrompt": self.system_prompt, "appendSystemPrompt": self.append_system_prompt,
            "safeMode": self.safe_mode.then_some(true),
        });
        let qwen_flags = json!({
            "tools": {
                "core": self.core_tools, "allowed": self.allowed_tools, "exclude": self.exclude_tools,
                "sandbox": self.sandbox.then_some(true),
            },
            "mcp": { "allowed": Some(&self.allowed_mcp_server_names).filter(|names| !names.is_empty()) }, "modelFallbacks": self.fallback_model, "proxy": self.proxy,
            "model": { "maxSubagentDepth": self.max_subagent_depth }, "slashCommands": { "disabled": self.disabled_slash_commands },
        });
        let sources = Sources { qwen_flags, auth_type: self.auth_type.clone(), ..super::sources(flags)? };
        self.check_rules(&sources)?;
        Ok(sources)
    }

    /// Refuses a rule that has no effect, because a script that went on would be less safe than its author thinks.
    fn check_rules(&self, sources: &Sources) -> Result<(), ArgumentError> {
        for (flag, kind, entries) in [
            ("--exclude-tools", RuleKind::Deny, &self.exclude_tools),
            ("--allowed-tools", RuleKind::Allow, &self.allowed_tools),
            ("--core-tools", RuleKind::Allow, &self.core_tools),
        ] {
            for entry in entries.iter().filter(|entry| parse_rules(entry, kind, false).is_err()) {
                let has_discovered_tools =
                    permissions::load_settings(sources).permissions.has_discovered_tools;
                if let Err(problem) = parse_rules(entry, kind, has_discovered_tools) {
                    return Err(ArgumentError::Usage(format!("{flag} holds {entry:?}, which {problem}")));
                }
            }
        }
        Ok(())
    }
}

impl Options {
    pub fn format(&self) -> Format {
        let has_host = self.input_format == Some(Input::StreamJson);
        self.output_format.unwrap_or(if has_host { Format::StreamJson } else { Format::Text })
    }

    pub fn job(&self, words: Vec<String>) -> Result<Job, ArgumentError> {
        let has_host = self.input_format == Some(Input::StreamJson);
        let format = self.format();
        if has_host && format != Format::StreamJson {
            return Err(ArgumentError::Usage(
                "--input-format stream-json needs the same --output-format".to_owned(),
            ));
        }
        if let Some(folder) = self.include_directories.iter().find(|folder| !folder.is_dir()) {
            return Err(io::Error::other(format!(
                "{} is not a folder. Correct --include-directories.",
                folder.display()
            ))
            .into());
        }
        let sources = self.tuning.sources()?;
        let words: Vec<String> = self.prompt.iter().cloned().chain(words).collect();
        Ok(Job {
            opening: self.opening(&sources, format, &words.join(" "))?,
            prompt: if has_host {
                (!words.is_empty()).then(|| Prompt { text: words.join(" "), ..Prompt::default() })
            } else {
                Some(prompt(words)?)
            },
            folders: self.include_directories.iter().map(std::path::absolute).collect::<Result<_, _>>()?,
            is_in_worktree: self.worktree,
            has_partial_messages: self.include_partial_messages,
            sources,
            format,
            has_host,
        })
    }

    fn opening(
        &self,
        sources: &Sources,
        format: Format,
        prompt: &str,
    ) -> Result<Vec<Command>, ArgumentError> {
        let earlier = conversations::chosen(sources, self.is_latest, self.resume.as_deref())?;
        if earlier.is_some() && self.worktree {
            return Err(ArgumentError::Usage("--worktree starts a new conversation".to_owned()));
        }
        match &self.session_id {
            Some(_) if earlier.is_some() && !self.fork_session => {
                return Err(ArgumentError::Usage("--session-id is for a new conversation".to_owned()));
            }
            Some(id) if !store::is_valid_id(id) => {
                return Err(ArgumentError::Usage(
                    "--session-id takes up to 64 letters, digits, - and _".to_owned(),
                ));
            }
            Some(id) if ConversationStore::of(&sources.project).has(id) => {
                return Err(io::Error::other(format!(
                    "There is a conversation {id} already. Use --resume for it."
                ))
                .into());
            }
            _ => {}
        }
        // Qwen Code's SDKs resume no other kind of id.
        let new_id =
            self.session_id.clone().or_else(|| (format != Format::Text).then(|| Uuid::new_v4().to_string()));
        let Some(id) = earlier else { return Ok(Vec::from_iter(new_id.map(Command::Enter))) };
        if self.fork_session {
            return Ok(vec![Command::Enter(id), Command::Fork(new_id)]);
        }
        // A command such as `/undo` would do nothing in a copy, and the copy would become the latest conversation.
        let is_built_in = slash_command(prompt).is_some_and(|(name, _)| commands::named(name).is_some());
        Ok(vec![if is_built_in { Command::EnterOriginal(id) } else { Command::Enter(id) }])
    }
}

/// With no words the prompt is stdin. With words, stdin is attached.
fn prompt(mut words: Vec<String>) -> Result<Prompt, ArgumentError> {
    let must_wait = words.is_empty() || words.iter().any(|word| word == "-");
    let is_terminal = io::stdin().is_terminal();
    if words.is_empty() && is_terminal {
        return Err(ArgumentError::Usage("give a prompt, as words or on stdin".to_owned()));
    }
    words.retain(|word| word != "-");
    let input = if must_wait || !is_terminal { piped_input::read(must_wait)? } else { String::new() };
    let mut prompt = Prompt::default();
    if words.is_empty() {
        prompt.text = input.trim().to_owned();
    } else {
        prompt.text = words.join(" ");
        if !input.trim().is_empty() {
            prompt.attachments.push(Content::Text(input));
        }
    }
    if prompt.text.trim().is_empty() {
        Err(ArgumentError::Usage("the prompt is empty".to_owned()))
    } else {
        Ok(prompt)
    }
}
