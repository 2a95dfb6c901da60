//! The conversation as Markdown. It only grows, so a buffer can follow it by appending.

use crate::protocol::text::{fenced, printable};
use crate::protocol::{Event, ExecutionMode, Level, Outcome, Todo};

const INTRODUCTION: &str = "# emend\n\nWrite under the last heading, then choose the Send code action.";

#[derive(Clone, Copy, PartialEq)]
enum Block {
    User,
    Text,
    Step,
    Other,
}

pub struct Transcript {
    text: String,
    last: Block,
    /// Whether the latest prompt was a `/command`, to which a notice may be the only reply.
    follows_command: bool,
}

impl Default for Transcript {
    fn default() -> Self {
        Self { text: INTRODUCTION.to_owned(), last: Block::Other, follows_command: false }
    }
}

impl Transcript {
    /// Without trailing blanks, which the next block may replace.
    pub fn text(&self) -> &str {
        self.text.trim_end()
    }

    pub fn record(&mut self, event: &Event) {
        match event {
            Event::Prompted(prompt) => {
                self.follows_command = prompt.starts_with('/');
                self.add(Block::User, &format!("## You\n\n{}", prompt.trim()))
            }
            Event::Notice(Level::Info, line)
                if self.follows_command && matches!(self.last, Block::User | Block::Other) =>
            {
                self.add(Block::Other, &format!("> {line}"))
            }
            Event::Text(text) if self.last == Block::Text => self.text.push_str(&clean(text)),
            Event::Text(text) if !text.trim().is_empty() => self.add(Block::Text, text.trim_start()),
            Event::CallEnded { title, status, execution_mode, .. } => self.add(
                Block::Step,
                &format!("- {}", status.describe(&ExecutionMode::after(title, *execution_mode))),
            ),
            Event::ApprovalRequested(approval) => {
                let question = &approval.question;
                let block = match question.at {
                    _ if question.needs_editor => format!("> {}", question.title),
                    None if question.diff_start().is_some() => fenced("diff", &question.full_text()),
                    _ if question.is_inquiry => question.full_text(),
                    _ if question.detail.is_empty() => format!("> Allow? {}", question.title),
                    Some(_) => fenced("diff", &question.detail),
                    None => fenced("", &question.detail),
                };
                self.add(Block::Other, &block);
            }
            Event::Notice(Level::Warning | Level::Error, line)
            | Event::RunEnded(Outcome::Failed(line) | Outcome::TurnLimit(line) | Outcome::OverBudget(line)) => {
                self.add(Block::Other, &format!("> {line}"))
            }
            Event::Retrying(line) if self.last == Block::Text => {
                self.add(Block::Other, &format!("> That reply is dropped. {line}"))
            }
            Event::RunEnded(Outcome::Cancelled) => self.add(Block::Other, "> Cancelled."),
            Event::Todos(todos) if !todos.is_empty() => {
                self.add(Block::Other, &todos.iter().map(Todo::line).collect::<Vec<_>>().join("\n"))
            }
            Event::Undone { .. } => self.add(Block::Other, "> Undone."),
            Event::Entered { id, past, .. } => {
                self.last = Block::Other;
                let heading = if past.is_empty() {
                    "# New conversation".to_owned()
                } else {
                    format!("# Conversation {id}")
                };
                self.add(Block::Other, &heading);
                let follows_command = self.follows_command;
                past.iter().for_each(|event| self.record(event));
                (self.follows_command, self.last) = (follows_command, Block::Other);
            }
            _ => {}
        }
    }

    fn add(&mut self, block: Block, text: &str) {
        self.text.truncate(self.text().len());
        self.text.push_str(match (self.last, block) {
            (Block::Step, Block::Step) => "\n",
            (Block::User, Block::Text | Block::Step | Block::Other) => "\n\n## emend\n\n",
            _ => "\n\n",
        });
        self.text.push_str(&clean(text));
        self.last = block;
    }
}

fn clean(text: &str) -> String {
    printable(&text.replace('\r', ""))
}
