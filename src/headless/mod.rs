//! `emend run`: one prompt, on the disk. The answer goes to stdout and the steps to stderr.

use std::io::IsTerminal;
use std::process::ExitCode;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines, Stdin};
use tokio::signal::unix::{SignalKind, signal};

use crate::config::Sources;
use crate::orchestration::{self, Lifetime};
use crate::protocol::text::printable;
use crate::protocol::{
    Approval, ApprovalId, CallStatus, Command, Event, ExecutionMode, Level, Outcome, Prompt, Verdict,
};
use crate::workspace::{Roots, Workspace};
use crate::{agent, blocking};

const EXIT_TURN_LIMIT: u8 = 53;
const EXIT_CANCELLED: u8 = 130;

async fn start(sources: Sources) -> agent::Handle {
    let directory = sources.project.clone();
    let roots = blocking::run(|| Roots::new(Vec::new(), directory)).await;
    orchestration::start(sources, Workspace::new(roots, None), Lifetime::Headless)
}

/// For a command that starts no run.
pub async fn command(command: Command, sources: Sources) -> std::io::Result<ExitCode> {
    let mut engine = start(sources).await;
    engine.commands.send(command).await.map_err(std::io::Error::other)?;
    close(&mut engine).await;
    Ok(ExitCode::SUCCESS)
}

/// What the engine says as it closes may be where it has left an agent's work.
async fn close(engine: &mut agent::Handle) {
    let mut closed = std::pin::pin!(agent::close(&engine.commands));
    loop {
        let report = tokio::select! {
            biased;
            report = engine.events.recv() => report,
            () = &mut closed => None,
        };
        match report.map(|report| report.event) {
            Some(Event::Notice(_, text)) => log(&format!("emend: {text}\n")).await,
            Some(_) => {}
            None => return,
        }
    }
}

pub async fn run(prompt: Prompt, sources: Sources) -> std::io::Result<ExitCode> {
    let mut interrupts = signal(SignalKind::interrupt())?;
    let mut engine = start(sources).await;
    let mut terminal = Terminal {
        input: std::io::stdin().is_terminal().then(|| BufReader::new(tokio::io::stdin()).lines()),
        asking: Vec::new(),
        last_answered: 0,
    };

    let (mut command, mut answered) = (Some(Command::Prompt(prompt)), None);
    let outcome = loop {
        if let Some(command) = command {
            engine.commands.send(command).await.map_err(std::io::Error::other)?;
        }
        command = tokio::select! {
            _ = interrupts.recv() => {
                answered = answered.map(|_| Outcome::Cancelled);
                Some(Command::Cancel(None))
            }
            answer = terminal.next_answer() => Some(answer),
            event = engine.events.recv() => match event.ok_or_else(|| std::io::Error::other("the engine stopped"))?.event {
                // The prompt was refused, so no run will end.
                Event::Notice(Level::Error, problem) => return finish(Outcome::Failed(problem)).await,
                // Agents in the background may yet lead to another.
                Event::RunEnded(outcome @ Outcome::Answered(_)) => {
                    answered = Some(outcome);
                    None
                }
                Event::RunStarted => {
                    if let Some(Outcome::Answered(earlier)) = answered.take() {
                        log(&format!("{}\n", printable(earlier.trim_end()))).await;
                    }
                    None
                }
                Event::RunEnded(outcome) => break outcome,
                Event::Idle if let Some(outcome) = answered.take() => break outcome,
                event => terminal.show(event).await,
            },
        };
    };
    let code = finish(outcome).await;
    close(&mut engine).await;
    code
}

struct Terminal {
    /// `None` when nobody is there.
    input: Option<Lines<BufReader<Stdin>>>,
    /// The first is the one on the screen.
    asking: Vec<Approval>,
    last_answered: ApprovalId,
}

impl Terminal {
    async fn show(&mut self, event: Event) -> Option<Command> {
        let was_asking = self.asking.first().map(|approval| approval.id);
        let (agent, event) = match event {
            Event::Inside { agent, event } => (format!("{agent}: "), *event),
            event => (String::new(), event),
        };
        match event {
            Event::CallEnded { title, status: CallStatus::Rejected, .. } if self.input.is_none() => {
                log(&format!("- {agent}{title}: denied, as nobody is here to approve it; see --mode\n"))
                    .await;
            }
            Event::CallEnded { title, status, execution_mode, .. } => {
                log(&format!("- {agent}{}\n", status.describe(&ExecutionMode::after(&title, execution_mode))))
                    .await
            }
            Event::Notice(_, text) | Event::Retrying(text) => log(&format!("emend: {text}\n")).await,
            Event::ApprovalRequested(approval) if self.input.is_none() => {
                return Some(Command::Answer(approval.id, Verdict::Unattended));
            }
            Event::ApprovalRequested(approval) => self.asking.push(approval),
            Event::ApprovalSettled(id) => self.asking.retain(|approval| approval.id != id),
            _ => {}
        }
        if let Some(Approval { question, .. }) =
            self.asking.first().filter(|approval| Some(approval.id) != was_asking)
        {
            let always = question.footnote.as_ref().map(|note| format!("({note})\n"));
            let keys = match always {
                _ if question.is_inquiry => "Your answer, or its number",
                Some(_) => "Allow? [y]es, [a]lways, [N]o",
                None => "Allow? [y]es, [N]o",
            };
            log(&format!("\n{}{}\n{keys}: ", always.unwrap_or_default(), question.full_text())).await;
        }
        None
    }

    async fn next_answer(&mut self) -> Command {
        let unanswered = self.asking.first().filter(|approval| approval.id != self.last_answered);
        let (Some(input), Some(approval)) = (&mut self.input, unanswered) else {
            return std::future::pending().await;
        };
        let line = input.next_line().await.ok().flatten().unwrap_or_default();
        let verdict = match line.trim().to_lowercase().as_str() {
            "" => Verdict::Reject { reason: None },
            _ if approval.question.is_inquiry => Verdict::Reject { reason: Some(line.trim().to_owned()) },
            "y" | "yes" => Verdict::Allow,
            "a" | "always" => Verdict::AllowAlways,
            _ => Verdict::Reject { reason: None },
        };
        self.last_answered = approval.id;
        Command::Answer(approval.id, verdict)
    }
}

async fn finish(outcome: Outcome) -> std::io::Result<ExitCode> {
    let (code, problem) = match outcome {
        Outcome::Answered(answer) => {
            let answer = if std::io::stdout().is_terminal() { printable(&answer) } else { answer };
            let mut stdout = tokio::io::stdout();
            stdout.write_all(format!("{}\n", answer.trim_end()).as_bytes()).await?;
            return stdout.flush().await.map(|()| ExitCode::SUCCESS);
        }
        Outcome::Done(_) => return Ok(ExitCode::SUCCESS),
        Outcome::Cancelled => (EXIT_CANCELLED, "Cancelled.".to_owned()),
        Outcome::TurnLimit(problem) => (EXIT_TURN_LIMIT, problem),
        Outcome::Failed(problem) => (1, problem),
    };
    log(&format!("emend: {problem}\n")).await;
    Ok(code.into())
}

/// A closed stderr is no reason to stop the run.
async fn log(text: &str) {
    let mut stderr = tokio::io::stderr();
    let _ = stderr.write_all(text.as_bytes()).await;
    let _ = stderr.flush().await;
}
