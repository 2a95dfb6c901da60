//! This module shows steps and diffs on stderr, and asks for approvals there if a person is at the terminal.

use std::collections::HashMap;
use std::io::IsTerminal;

use tokio::task::JoinHandle;

use crate::api::text::printable;
use crate::api::{
    Approval, ApprovalId, CallId, CallStatus, Command, Event, ExecutionMode, Level, Outcome, Verdict,
};
use crate::config::variable;
use crate::sys::platform::discard_typing;
use crate::sys::{Secrets, stdio};

const RED: &str = "31";
const GREEN: &str = "32";
const YELLOW: &str = "33";
const CYAN: &str = "36";
const DIM: &str = "2";

pub struct Terminal {
    /// Whether there is a host, which gets the steps as messages and is asked in a person's place.
    has_host: bool,
    secrets: Secrets,
    has_colour: bool,
    pub has_person: bool,
    /// The read of stdin that is in progress. It cannot be cancelled, so it may outlast its question.
    reading: Option<JoinHandle<String>>,
    /// The pending approvals. The first is the one on the screen.
    asking: Vec<Approval>,
    last_answered: ApprovalId,
    /// The diffs of the edits that are under way. A diff is empty if its edit has been shown for approval.
    diffs: HashMap<CallId, String>,
    /// The answer of the last run. It is shown here if another run follows before the conclusion.
    answer: Option<String>,
}

impl Terminal {
    pub fn new(has_host: bool, secrets: Secrets) -> Self {
        Self {
            has_colour: std::io::stderr().is_terminal()
                && variable("NO_COLOR").is_none()
                && variable("TERM").as_deref() != Some("dumb"),
            has_person: std::io::stdin().is_terminal() && std::io::stderr().is_terminal() && !has_host,
            reading: None,
            asking: Vec::new(),
            last_answered: 0,
            diffs: HashMap::new(),
            answer: None,
            has_host,
            secrets,
        }
    }

    pub async fn show(&mut self, event: &Event) -> Option<Command> {
        let was_asking = self.asking.first().map(|approval| approval.id);
        let (agent, event) = match event {
            Event::Inside { agent, event, .. } => (format!("{agent}: "), &**event),
            event => (String::new(), event),
        };
        match event {
            Event::Notice(Level::Info, text) | Event::Retrying(text) => self.log_notice(DIM, text).await,
            Event::Notice(_, text) => self.log_notice(YELLOW, text).await,
            _ if self.has_host => {}
            Event::RunChanged(line) => self.log_notice(DIM, line).await,
            Event::Draft(prompt) => {
                self.log_notice(DIM, &format!("The prompt was: {}", printable(prompt))).await
            }
            Event::RunEnded(Outcome::Answered(answer)) => self.answer = Some(printable(answer.trim_end())),
            Event::RunStarted => {
                if let Some(earlier) = self.answer.take() {
                    self.log(&format!("{earlier}\n")).await;
                }
            }
            Event::CallStarted { id, edit: Some((_, diff)), .. } => {
                self.diffs.entry(*id).or_insert_with(|| printable(diff));
            }
            Event::CallEnded { id, title, status, execution_mode, .. } => {
                self.show_call(*id, &(agent + &ExecutionMode::titled(title, *execution_mode)), status).await
            }
            Event::ApprovalRequested(approval) if !self.has_person => {
                return Some(Command::Answer(approval.id, Verdict::Unattended));
            }
            Event::ApprovalRequested(approval) => {
                if let Some(call) = &approval.question.call {
                    self.diffs.insert(call.id, String::new());
                }
                self.asking.push(approval.clone())
            }
            Event::ApprovalSettled(id) => self.asking.retain(|approval| approval.id != *id),
            _ => {}
        }
        if let Some(Approval { question, .. }) =
            self.asking.first().filter(|approval| Some(approval.id) != was_asking)
        {
            // What was typed before the question cannot be its answer.
            discard_typing();
            self.reading.take_if(|reading| reading.is_finished());
            let always = question.footnote.as_ref().map(|note| format!("({note})\n"));
            let keys = match always {
                _ if question.is_question => "Your answer, or its number",
                Some(_) => "Allow? [y]es, [a]lways, [N]o",
                None => "Allow? [y]es, [N]o",
            };
            let text = if question.details.has_diff() {
                self.paint_diff(&question.full_text(), "")
            } else {
                question.full_text() + "\n"
            };
            self.log(&format!("\n{}{text}{}: ", always.unwrap_or_default(), self.paint(YELLOW, keys))).await;
        }
        None
    }

    async fn show_call(&mut self, id: CallId, title: &str, status: &CallStatus) {
        let diff = self.diffs.remove(&id).filter(|_| *status == CallStatus::Done).unwrap_or_default();
        let line = match status {
            CallStatus::Done => format!("- {title}"),
            CallStatus::Rejected if !self.has_person => {
                self.paint(YELLOW, &format!("- {title}: denied, as nobody is here to approve it; see --mode"))
            }
            _ => self.paint(RED, &format!("- {}", status.describe(title))),
        };
        self.log(&format!("{line}\n{}", self.paint_diff(&diff, "  "))).await;
    }

    pub async fn conclude(&mut self, outcome: &Outcome) {
        self.answer = None;
        match outcome {
            Outcome::Answered(_) | Outcome::Done(_) => {}
            Outcome::Cancelled => self.log_notice(YELLOW, "Cancelled.").await,
            Outcome::TurnLimit(problem)
            | Outcome::OverBudget(problem)
            | Outcome::Failed(problem)
            | Outcome::Declined(problem) => self.log_notice(RED, problem).await,
        }
    }

    pub async fn next_answer(&mut self) -> Command {
        let unanswered = self.asking.first().filter(|approval| approval.id != self.last_answered);
        let Some(approval) = unanswered else { return std::future::pending().await };
        let read = || std::io::stdin().lines().next().and_then(Result::ok).unwrap_or_default();
        let line =
            self.reading.get_or_insert_with(|| tokio::task::spawn_blocking(read)).await.unwrap_or_default();
        self.reading = None;
        let verdict = match line.trim().to_lowercase().as_str() {
            "" => Verdict::Reject { reason: None },
            _ if approval.question.is_question => Verdict::Reject { reason: Some(line.trim().to_owned()) },
            "y" | "yes" => Verdict::Allow,
            "a" | "always" => Verdict::AllowAlways,
            _ => Verdict::Reject { reason: None },
        };
        self.last_answered = approval.id;
        Command::Answer(approval.id, verdict)
    }

    async fn log(&self, text: &str) {
        stdio::log(&self.secrets.scrub(text)).await;
    }

    async fn log_notice(&self, colour: &str, text: &str) {
        self.log(&format!("{}\n", self.paint(colour, &format!("emend: {text}")))).await;
    }

    fn paint(&self, colour: &str, text: &str) -> String {
        if self.has_colour { format!("\x1b[{colour}m{text}\x1b[0m") } else { text.to_owned() }
    }

    fn paint_diff(&self, diff: &str, indent: &str) -> String {
        let painted = |line: &str| match line.chars().next() {
            Some('+') => self.paint(GREEN, line),
            Some('-') => self.paint(RED, line),
            Some('@') => self.paint(CYAN, line),
            Some('!') => self.paint(YELLOW, line),
            _ => line.to_owned(),
        };
        diff.lines().map(|line| format!("{indent}{}\n", painted(line))).collect()
    }
}
