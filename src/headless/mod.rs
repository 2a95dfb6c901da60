//! `emend run` takes prompts from the command line or from another program, and carries them out on the disk.

mod stream;
mod terminal;
mod undo;

use std::collections::VecDeque;
use std::io;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use futures::future::OptionFuture;
use tokio::sync::mpsc;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

pub use self::stream::Format;
use self::stream::{Control, Host, HostAction, Transcript};
use self::terminal::Terminal;
pub use self::undo::reverse;
use crate::agent::{self, Connection, FrontEndKind};
use crate::api::{Command, Conclusion, Event, Outcome, Prompt, Response, Usage};
use crate::config::Sources;
use crate::mcp::Hosted;
use crate::orchestration::{self, Worktree};
use crate::sys::platform::{self, Signals};
use crate::sys::{Secrets, blocking, stdio};
use crate::workspace::{Roots, Workspace};
use crate::{permissions, store};

const EXIT_TURN_LIMIT: u8 = 53;
const EXIT_BUDGET: u8 = 55;
const MAX_WAITING_PROMPTS: usize = 256;
/// After a signal or the time limit, emend waits at most this long to deliver its result, because whoever reads it may be stuck.
const GRACE: Duration = Duration::from_secs(3);

pub struct Job {
    pub sources: Sources,
    /// The folders that the workspace has besides the project.
    pub folders: Vec<PathBuf>,
    pub is_in_worktree: bool,
    /// The commands that bring the engine to the right conversation.
    pub opening: Vec<Command>,
    pub prompt: Option<Prompt>,
    pub format: Format,
    pub has_partial_messages: bool,
    /// Whether another program sends prompts and answers on stdin.
    pub has_host: bool,
}

/// Why the engine was asked for something.
enum Purpose {
    Opening,
    Prompt,
    Control(Control),
}

struct Driver {
    engine: Connection,
    hosted: mpsc::Receiver<Hosted>,
    /// The commands that have yet to be sent before any input is taken.
    opening: VecDeque<Command>,
    /// What a built-in command has asked to show, which becomes its answer.
    document: String,
    /// What is printed often ends up in a log, so these secrets are taken out of it.
    secrets: Secrets,
    transcript: Transcript,
    terminal: Terminal,
    host: Option<Host>,
    prompts: VecDeque<Prompt>,
    requests: agent::Requests<Purpose>,
    /// Whether a prompt was sent or a run has started, and has not concluded yet.
    is_busy: bool,
    /// Whether the process is to end as soon as it can.
    is_ending: bool,
    /// When the time limit ends, once the run has started. With a host, each prompt has a limit of its own.
    deadline: Option<Instant>,
    code: u8,
}

async fn workspace_in(folders: Vec<PathBuf>, project: PathBuf) -> Arc<Workspace> {
    let folders = [vec![project.clone()], folders].concat();
    Workspace::new(blocking::run(|| Roots::new(folders, project)).await, None)
}

/// Carries out one command that starts no run.
pub async fn command(command: Command, sources: Sources) -> io::Result<ExitCode> {
    let workspace = workspace_in(Vec::new(), sources.project.clone()).await;
    let (manager, _) = orchestration::start(sources, workspace.clone());
    let engine = manager.attach(FrontEndKind::Headless { has_person: false }, workspace).await;
    engine.send(command).await.map_err(io::Error::other)?;
    engine.close().await;
    Ok(ExitCode::SUCCESS)
}

pub async fn run(job: Job) -> io::Result<ExitCode> {
    let mut signals = Signals::new()?;
    let sources = job.sources;
    let worktree = if job.is_in_worktree { Some(make_worktree(&sources).await?) } else { None };
    let project =
        worktree.as_ref().map_or(sources.project.clone(), |worktree| worktree.mirror.workspace.roots.first());
    let secrets = Secrets::default();
    let workspace = workspace_in(job.folders, project.clone()).await;
    let (manager, hosted) = orchestration::start(sources, workspace.clone());
    let mut opening = VecDeque::from(job.opening);
    if job.format != Format::Text {
        opening.push_back(Command::AnnounceCapabilities);
    }
    let terminal = Terminal::new(job.has_host, secrets.clone());
    let mut driver = Driver {
        transcript: Transcript::new(job.format, job.has_partial_messages, project, secrets.clone()),
        engine: manager.attach(FrontEndKind::Headless { has_person: terminal.has_person }, workspace).await,
        hosted,
        opening,
        document: String::new(),
        terminal,
        host: job.has_host.then(|| Host::new(secrets.clone())),
        secrets,
        prompts: job.prompt.into_iter().collect(),
        requests: Default::default(),
        is_busy: false,
        is_ending: false,
        deadline: None,
        code: 0,
    };
    let (stop, stops) = mpsc::channel(1);
    let forced_exit = async {
        let code = signals.next().await;
        let _ = stop.try_send(code);
        let _ = tokio::time::timeout(GRACE, signals.next()).await;
        code
    };
    let code = tokio::select! {
        code = driver.serve(stops) => code,
        code = forced_exit => Ok(code),
    };
    drop(driver.host);
    driver.engine.close().await;
    if let Some(worktree) = &worktree
        && let Some(line) = worktree.remove_if_unchanged().await
    {
        let _ = tokio::time::timeout(GRACE, stdio::log(&format!("emend: {line}\n"))).await;
    }
    code.map(ExitCode::from)
}

/// Prints why nothing was run, for a program that reads only stdout.
pub async fn refuse(format: Format, problem: String) -> io::Result<()> {
    let mut transcript = Transcript::new(format, false, PathBuf::new(), Secrets::default());
    transcript.conclude(without_run(Outcome::Failed(problem))).await?;
    transcript.finish().await
}

async fn make_worktree(sources: &Sources) -> io::Result<Arc<Worktree>> {
    let original = workspace_in(Vec::new(), sources.project.clone()).await;
    let sources = sources.clone();
    let variables =
        blocking::run(move || permissions::load_settings(&sources).models.secret_variables()).await;
    Worktree::of(&store::new_id(), &original, None, variables, &CancellationToken::new())
        .await
        .map_err(io::Error::other)
}

impl Driver {
    async fn serve(&mut self, mut stops: mpsc::Receiver<u8>) -> io::Result<u8> {
        let mut output_closed = std::pin::pin!(platform::output_closed());
        loop {
            // The opening commands go one at a time, because each may change the conversation that the next is
            // addressed to.
            if self.requests.open.is_empty()
                && !self.is_ending
                && let Some(command) = self.opening.pop_front()
            {
                self.request(command, Purpose::Opening).await?;
            }
            if !self.is_busy && self.requests.open.is_empty() {
                match self.prompts.pop_front().filter(|_| !self.is_ending) {
                    Some(prompt) => {
                        self.is_busy = true;
                        self.request(Command::Prompt(prompt), Purpose::Prompt).await?
                    }
                    None if self.is_ending || self.host.as_ref().is_none_or(Host::is_gone) => {
                        let finished = unless_stuck(self.current_deadline(), self.transcript.finish()).await;
                        return finished.map_or(Ok(EXIT_BUDGET), |finished| finished.map(|()| self.code));
                    }
                    None => {}
                }
            }
            // A prompt can switch the conversation too, so input waits until the engine has taken or refused it.
            let takes_input =
                self.requests.open.values().all(|purpose| matches!(purpose, Purpose::Control(_)));
            tokio::select! {
                Some(code) = stops.recv() => {
                    self.code = code;
                    self.is_ending = true;
                    if self.is_busy {
                        self.send(Command::Cancel(None)).await?;
                    }
                }
                () = &mut output_closed => {
                    return Err(io::Error::other("stdout was closed, so the work is cancelled."));
                }
                answer = self.terminal.next_answer() => self.send(answer).await?,
                Some(actions) = OptionFuture::from(self.host.as_mut().map(Host::next)), if takes_input => {
                    for action in actions {
                        let Some(performed) = unless_stuck(self.current_deadline(), self.perform(action)).await else {
                            return Ok(EXIT_BUDGET);
                        };
                        performed?
                    }
                }
                Some(server) = self.hosted.recv() => {
                    if let Some(host) = &mut self.host {
                        host.relay_for(server);
                    }
                }
                event = self.engine.next_event() => {
                    let event = event.map_err(io::Error::other)?;
                    let Some(presented) = unless_stuck(self.current_deadline(), self.present(event)).await else {
                        return Ok(EXIT_BUDGET);
                    };
                    presented?
                }
            }
        }
    }

    /// Outside a run, each write gets the whole time limit.
    fn current_deadline(&self) -> Option<Instant> {
        self.deadline.or_else(|| {
            let limit = self.engine.manager.catalog.setting(|settings| settings.max_time).flatten();
            Instant::now().checked_add(limit?)
        })
    }

    async fn send(&mut self, command: Command) -> io::Result<()> {
        self.engine.send(command).await.map_err(io::Error::other)
    }

    async fn request(&mut self, command: Command, purpose: Purpose) -> io::Result<()> {
        self.engine.request(self.requests.add(purpose), command).await.map_err(io::Error::other)
    }

    async fn perform(&mut self, action: HostAction) -> io::Result<()> {
        match action {
            HostAction::Prompt(prompt) if self.prompts.len() < MAX_WAITING_PROMPTS => {
                self.prompts.push_back(prompt)
            }
            HostAction::Prompt(_) => {
                self.transcript
                    .complain(&format!("Not sent: {MAX_WAITING_PROMPTS} prompts are waiting"))
                    .await?
            }
            HostAction::Fault(problem) => self.transcript.complain(&problem).await?,
            HostAction::Write(message) => self.transcript.write(message).await?,
            HostAction::Command(command) => self.send(command).await?,
            HostAction::Control(control) if self.requests.is_full(0) => {
                self.transcript.write(control.refusal(agent::TOO_MANY_REQUESTS)).await?
            }
            HostAction::Control(control) => match control.command() {
                Ok(command) => {
                    self.withdraw_for(&command).await?;
                    self.request(command, Purpose::Control(control)).await?
                }
                Err(problem) => {
                    // Prompts that follow would run without what the host has asked for.
                    if control.subtype() == "initialize" {
                        self.code = 1;
                        self.is_ending = true;
                    }
                    self.transcript.write(control.refusal(&problem)).await?
                }
            },
        }
        Ok(())
    }

    /// Cancels the next waiting prompt if the command is an interrupt and nothing is running. An interrupt that
    /// follows a prompt is meant for it, even if the engine has not got it yet.
    async fn withdraw_for(&mut self, command: &Command) -> io::Result<()> {
        if matches!(command, Command::Cancel(_)) && !self.is_busy && self.prompts.pop_front().is_some() {
            self.conclude(without_run(Outcome::Cancelled)).await?;
        }
        Ok(())
    }

    async fn present(&mut self, event: Event) -> io::Result<()> {
        // A key from a command or a login is known only once a request has used it.
        self.secrets.add_all(&self.engine.manager.catalog.secrets());
        self.transcript.record(&event).await?;
        let mut actions = match &mut self.host {
            Some(host) => host.follow(&event),
            None => Vec::new(),
        };
        if let Some(command) = self.terminal.show(&event).await {
            actions.push(HostAction::Command(command));
        }
        for action in actions {
            self.perform(action).await?;
        }
        match event {
            Event::RunStarted => {
                self.is_busy = true;
                self.deadline = self.current_deadline();
            }
            Event::Document { text, .. } => self.document = text,
            Event::Changes { changes, .. } => self.document = changes.diff,
            Event::Concluded(conclusion) => self.conclude(conclusion).await?,
            Event::Response(id, result) => match (self.requests.open.remove(&id), result) {
                (Some(Purpose::Control(control)), result) => {
                    self.is_busy |= result == Ok(Response::Started);
                    let reply = control.reply(result, &self.transcript, &self.engine.manager.catalog).await;
                    self.transcript.write(reply).await?
                }
                // The prompt was a built-in command, which has started no run.
                (Some(Purpose::Prompt), Ok(Response::Done(text))) => {
                    let answer = std::mem::take(&mut self.document) + &text;
                    self.conclude(without_run(Outcome::Answered(answer))).await?
                }
                (Some(Purpose::Prompt), Err(problem)) => {
                    self.conclude(without_run(Outcome::Failed(problem.to_string()))).await?
                }
                (Some(Purpose::Opening), Err(problem)) if !self.is_ending => {
                    self.conclude(without_run(Outcome::Failed(problem.to_string()))).await?;
                    self.code = 1;
                    self.is_ending = true;
                }
                _ => {}
            },
            _ => {}
        }
        Ok(())
    }

    async fn conclude(&mut self, conclusion: Conclusion) -> io::Result<()> {
        self.is_busy = false;
        // A host reads each result, and takes any code but 0 for a crash. It may take its time before the next prompt.
        if self.host.is_some() {
            self.deadline = None;
        } else if !self.is_ending {
            self.is_ending = true;
            self.code = match conclusion.outcome {
                Outcome::Answered(_) | Outcome::Done(_) => 0,
                Outcome::Cancelled => platform::EXIT_INTERRUPTED,
                Outcome::TurnLimit(_) => EXIT_TURN_LIMIT,
                Outcome::OverBudget(_) => EXIT_BUDGET,
                Outcome::Failed(_) | Outcome::Declined(_) => 1,
            };
        }
        self.terminal.conclude(&conclusion.outcome).await;
        self.transcript.conclude(conclusion).await
    }
}

/// Returns `None` if `writing` still waits for its reader some time after the deadline.
async fn unless_stuck<T>(deadline: Option<Instant>, writing: impl Future<Output = T>) -> Option<T> {
    let Some(deadline) = deadline else { return Some(writing.await) };
    let written = tokio::time::timeout_at(deadline.max(Instant::now()) + GRACE, writing).await;
    if written.is_err() {
        // The same reader may have stderr too.
        let line = "emend: Stopped at the time limit, with output that nobody has read.\n";
        let _ = tokio::time::timeout(GRACE, stdio::log(line)).await;
    }
    written.ok()
}

fn without_run(outcome: Outcome) -> Conclusion {
    Conclusion { outcome, turns: 0, usage: Usage::default() }
}
