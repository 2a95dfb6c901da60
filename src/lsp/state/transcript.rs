//! The transcript is the conversation as Markdown. It grows only at its end, so a buffer can follow it by
//! appending.

use crate::api::text::{capitalised, fenced, printable};
use crate::api::{CallDetails, CallResult, CallStatus, Event, ExecutionMode, Level, Outcome, Todo};
use crate::lsp::failures;
use crate::tools;

const INTRODUCTION: &str = "# emend\n\nWrite under the last heading, then choose the Send code action.";

const LEFT_OUT: &str = "\n\n> Earlier text is left out; emend.export has it.";
/// Once the transcript is over twice this size, its oldest text is dropped and about this much is kept.
const KEPT_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
enum Block {
    User,
    Text,
    Step,
    Other,
}

pub struct Transcript {
    text: String,
    /// How many bytes came before `text`.
    dropped: usize,
    last: Block,
    /// Whether the latest prompt was a `/command`, to which a notice may be the only reply.
    follows_command: bool,
    /// Whether an approval has just shown the diff or the plan of the call that ends next.
    has_shown_details: bool,
}

impl Default for Transcript {
    fn default() -> Self {
        Self {
            text: INTRODUCTION.to_owned(),
            dropped: 0,
            last: Block::Other,
            follows_command: false,
            has_shown_details: false,
        }
    }
}

impl Transcript {
    /// Returns the offset of the transcript's end, before any trailing blanks, which the next block may replace.
    pub fn end(&self) -> usize {
        self.dropped + self.text.trim_end().len()
    }

    /// Returns the text after an offset that `end` returned earlier.
    pub fn since(&self, end: usize) -> String {
        match end.checked_sub(self.dropped) {
            Some(start) => self.text.trim_end()[start..].to_owned(),
            None => [if end == 0 { INTRODUCTION } else { "" }, LEFT_OUT, self.text.trim_end()].concat(),
        }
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
            Event::CallEnded { title, status, execution_mode, result, .. } => {
                self.add(
                    Block::Step,
                    &format!("- {}", status.describe(&ExecutionMode::titled(title, *execution_mode))),
                );
                self.add_details(status, result);
            }
            Event::Attached(line) => self.add(Block::User, &format!("> {line}")),
            Event::ApprovalRequested(approval) => {
                let question = &approval.question;
                let block = match question.at {
                    _ if question.needs_editor || (question.has_picks() && !question.is_question) => {
                        format!("> {}", question.title)
                    }
                    None if question.details.has_diff() => fenced("diff", &question.full_text()),
                    _ if question.is_question || question.is_markdown => question.full_text(),
                    _ if question.details.is_empty() => format!("> Allow? {}", question.title),
                    Some(_) => fenced("diff", &question.details.to_string()),
                    None => fenced("", &question.details.to_string()),
                };
                self.add(Block::Other, &block);
                self.has_shown_details = !question.details.is_empty() && !question.is_question;
            }
            Event::Notice(Level::Warning | Level::Error, line)
            | Event::RunEnded(
                Outcome::Failed(line)
                | Outcome::Declined(line)
                | Outcome::TurnLimit(line)
                | Outcome::OverBudget(line),
            ) => self.add(Block::Other, &format!("> {line}")),
            Event::Retrying(line) if self.last == Block::Text => {
                self.add(Block::Other, &format!("> That reply is dropped. {line}"))
            }
            Event::RunEnded(Outcome::Cancelled) => self.add(Block::Other, "> Cancelled."),
            Event::Todos(todos) if !todos.is_empty() => {
                self.add(Block::Other, &todos.iter().map(Todo::line).collect::<Vec<_>>().join("\n"))
            }
            Event::Reversed(direction) => {
                self.add(Block::Other, &format!("> {}.", capitalised(direction.participle())))
            }
            Event::RunChanged(line) => self.add(Block::Other, &format!("> {line}")),
            Event::Entered { id, past, .. } => {
                self.last = Block::Other;
                let heading = if past.is_empty() {
                    "# New conversation".to_owned()
                } else {
                    format!("# Conversation {id}")
                };
                self.add(Block::Other, &heading);
                let follows_command = self.follows_command;
                for event in past {
                    match event {
                        Event::Notice(_, line) => self.add(Block::Other, &format!("> {line}")),
                        event => self.record(event),
                    }
                }
                self.follows_command = follows_command;
                self.last = Block::Other;
            }
            _ => {}
        }
    }

    fn add_details(&mut self, status: &CallStatus, result: &CallResult) {
        let is_repeat = std::mem::take(&mut self.has_shown_details) && *status == CallStatus::Done;
        let CallDetails { diff, note, .. } = &result.details;
        if !diff.is_empty() && !is_repeat {
            self.add(Block::Other, &fenced("diff", diff));
        }
        let is_shown_plan = is_repeat && diff.is_empty();
        if !note.is_empty() && !is_shown_plan {
            self.add(Block::Other, note);
        }
        if let Some(lines) = failures::of(status, result) {
            self.add(Block::Other, &fenced("", &lines));
        }
        if let Some(path) = tools::stored_path(&result.text) {
            self.add(Block::Other, &format!("> All of the output is in {}", path.display()));
        }
    }

    fn add(&mut self, block: Block, text: &str) {
        self.text.truncate(self.text.trim_end().len());
        if self.text.len() > 2 * KEPT_BYTES {
            let near = self.text.floor_char_boundary(self.text.len() - KEPT_BYTES);
            let start =
                near + ["\n\n## ", "\n"].iter().find_map(|&end| self.text[near..].find(end)).unwrap_or(0);
            self.text.drain(..start);
            self.dropped += start;
        }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_text_is_dropped_and_a_follower_misses_nothing() {
        let mut transcript = Transcript::default();
        let mut followed = String::new();
        for number in 0..50 {
            transcript.record(&Event::Prompted(format!("{number} {}", "é".repeat(50_000))));
            followed += &transcript.since(followed.len());
        }
        assert_eq!(followed.matches("## You").count(), 50);
        let kept = transcript.since(0);
        assert!(kept.len() < 3 * KEPT_BYTES && kept.contains("\n49 é"));
        assert!(kept.starts_with(&format!("{INTRODUCTION}{LEFT_OUT}\n\n## You")));
    }

    #[test]
    fn the_end_of_one_long_turn_is_kept() {
        let mut transcript = Transcript::default();
        transcript.record(&Event::Prompted(format!("{}the end", "line\n".repeat(KEPT_BYTES / 2))));
        transcript.record(&Event::RunEnded(Outcome::Cancelled));
        let kept = transcript.since(0);
        assert!(kept.len() < 2 * KEPT_BYTES && kept.contains("line\nthe end"));
    }
}
