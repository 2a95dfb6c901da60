//! An inline edit is one request with no tools, whose answer takes the place of the selected lines. The change is
//! marked for review, so it can be kept, reverted, changed by hand, or refined with another inline edit.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::agent::caller::{Caller, InternalCall};
use crate::agent::conversation::Conversation;
use crate::agent::conversation::front_end::Proposal;
use crate::agent::conversation::prompts::admit_prompt;
use crate::agent::models::side_jobs::SideJobs;
use crate::api::text::{fenced, one_line};
use crate::api::{CallStatus, Level, Outcome, Prompt, StopReason};
use crate::edits::lines;
use crate::providers::SideJob;
use crate::syntax::Language;
use crate::sys::blocking;
use crate::tools::{self, ToolContext};
use crate::workspace::BufferKind;

const SYSTEM: &str = "You rewrite a part of a file as the user asks. Reply with one fenced code block, which holds all \
that is to stand in place of the lines to rewrite, indented as it must be in the file. Repeat the lines that do not \
change, and include none from before or after. Change only what was asked for. If it cannot be done within those lines, \
say why in one sentence, with no code block.";
const MAX_SELECTED_BYTES: usize = 40_000;
/// The model is shown about this much of the file on each side.
const CONTEXT_BYTES: usize = 6_000;

pub struct InlineEdit {
    pub title: String,
    prompt: Prompt,
    path: PathBuf,
    /// The file as it was when the user asked. What they type afterwards is merged like any typing during an edit.
    text: Arc<str>,
    selected: Range<usize>,
    /// The proposal that the user is refining.
    earlier: Option<Proposal>,
    /// The request counts towards the spending of the conversation that the user is in.
    side_jobs: Arc<SideJobs>,
}

impl InlineEdit {
    pub fn new(mut prompt: Prompt, from: &Conversation) -> Result<Self, String> {
        let focus = prompt.focus.take().filter(|focus| focus.has_lines);
        let buffer = focus.as_ref().and_then(|focus| from.workspace.buffers.at(&focus.path));
        let (focus, buffer) = focus.zip(buffer).ok_or("Select the lines to change, in an open file")?;
        if buffer.kind == BufferKind::Nameless {
            return Err("Save the buffer under a name first".to_owned());
        }
        let text = buffer.text();
        let starts = lines::starts(&text);
        let offset = |line: usize| starts.get(line).copied().unwrap_or(text.len());
        let first = *focus.lines.start();
        let mut selected = offset(first)..offset(focus.lines.end() + 1);
        let is_unreviewed =
            from.workspace.review.file(&focus.path).is_some_and(|marked| !marked.hunks.is_empty());
        let mut earlier = from
            .front_end
            .last_proposal
            .lock()
            .clone()
            .filter(|last| last.path == focus.path && is_unreviewed && !last.text.is_empty());
        let places = earlier
            .iter()
            .flat_map(|last| text.match_indices(&last.text))
            .map(|(at, found)| at..at + found.len());
        match places.into_iter().find(|place| place.start <= selected.start && selected.end <= place.end) {
            Some(place) => selected = place,
            None => earlier = None,
        }
        if selected.len() > MAX_SELECTED_BYTES {
            return Err(format!(
                "An inline edit takes up to {} kB. Select less, or send a prompt",
                MAX_SELECTED_BYTES / 1_000
            ));
        }
        let title = format!("Editing {}:{}", from.workspace.name(&focus.path), first + 1);
        Ok(Self {
            title,
            prompt,
            path: focus.path,
            text,
            selected,
            earlier,
            side_jobs: from.side_jobs.clone(),
        })
    }

    pub(super) async fn run(self, caller: &Arc<Caller>, cancel: CancellationToken) -> Outcome {
        let context = caller.context(cancel);
        let code = match context.cancel.run_until_cancelled(self.ask(caller, &context)).await {
            Some(Ok(code)) => code,
            Some(Err(outcome)) => return outcome,
            None => return Outcome::Cancelled,
        };
        let Range { start, end } = self.selected;
        let new = fitted(&code, &self.text[start..end], &self.text);
        let after = [&self.text[..start], &new, &self.text[end..]].concat();
        let (original, requests) = match self.earlier {
            Some(earlier) => (earlier.original, format!("{}\n{}", earlier.requests, self.prompt.text)),
            None => (self.text[start..end].to_owned(), self.prompt.text),
        };
        let proposal = Proposal { path: self.path.clone(), text: new, original, requests };
        if *after == *self.text {
            return Outcome::Failed(
                "The model left those lines as they are. Say more of what you want.".to_owned(),
            );
        }
        let proposed = tools::propose_rewrite(self.path, self.text, after, &context).await;
        let call = proposed.map(|(arguments, invocation)| InternalCall {
            tool: "edit",
            arguments,
            invocation,
            is_chosen: true,
            is_proposal: true,
        });
        let answered = caller.carry_out("Edit", call, &context).await;
        if answered.status != CallStatus::Done {
            return Outcome::Failed(answered.status.describe(&answered.title));
        }
        *caller.conversation.front_end.last_proposal.lock() = Some(proposal);
        caller
            .conversation
            .notify(Level::Info, &format!("{}: keep it, revert it, or edit again", answered.title))
            .await;
        Outcome::Done(answered.title)
    }

    async fn ask(&self, caller: &Caller, context: &ToolContext) -> Result<String, Outcome> {
        let conversation = &caller.conversation;
        let name = conversation.workspace.name(&self.path);
        let (screen, path, knowledge, workspace) = (
            conversation.gate.screen(),
            self.path.clone(),
            caller.knowledge.clone(),
            conversation.workspace.clone(),
        );
        let instructions = blocking::run(move || {
            let (particular, _) = knowledge.about(std::slice::from_ref(&path), &workspace, &screen);
            let all = knowledge
                .standing
                .iter()
                .chain(&particular)
                .map(|instructions| format!("\n\n{}", instructions.render()));
            screen.may_quote(&path).then(|| all.collect::<String>())
        });
        let withheld = || {
            Outcome::Failed(format!(
                "{name} is not sent to a model unless you allow that. Send a prompt, which asks."
            ))
        };
        let system = SYSTEM.to_owned() + &instructions.await.ok_or_else(withheld)?;
        // A buffer that is out of step, or behind its file, must not be sent or edited.
        conversation
            .workspace
            .read_to_edit(&self.path)
            .await
            .map_err(|error| Outcome::Failed(format!("{name} {error}")))?;
        let words = &self.prompt.text;
        let request = admit_prompt(conversation, &self.prompt, words, words, context).await?.text();
        let prompt =
            format!("{}\n\nThe request: {request}", context.secrets.scrub_for_model(&self.describe(&name)));
        let model = conversation.models.current().map_err(Outcome::Failed)?;
        let model = model.ok_or_else(|| {
            Outcome::Failed("An inline edit needs a real model. Run `emend setup model`.".to_owned())
        })?;
        let max_tokens = 4_096 + self.selected.len() as u64 / 2;
        let job = SideJob { model: None, system: &system, prompt: &prompt, max_tokens, time: Duration::MAX };
        let reply =
            self.side_jobs.ask(model, &job).await.map_err(|error| Outcome::Failed(error.to_string()))?;
        if reply.stop == StopReason::Length {
            return Err(Outcome::Failed(
                "The model's answer was cut off, so nothing was changed. Select less.".to_owned(),
            ));
        }
        let block = code_in(&reply.text).filter(|block| fits_file(&block.language, &self.path));
        let refusal = || {
            Outcome::Failed(format!("Nothing was changed. The model said: {}", one_line(&reply.text, 300)))
        };
        let Block { code, prose, .. } = block.ok_or_else(refusal)?;
        if !prose.trim().is_empty() {
            conversation.notify(Level::Info, &format!("The model said: {prose}")).await;
        }
        Ok(code)
    }

    fn describe(&self, name: &str) -> String {
        let Range { start, end } = self.selected;
        let text = &*self.text;
        // Only whole lines are shown, as half of a key would not be recognised.
        let mut before = &text[text.ceil_char_boundary(start.saturating_sub(CONTEXT_BYTES))..start];
        if before.len() < start {
            before = before.split_once('\n').unwrap_or_default().1;
        }
        let mut after = &text[end..text.floor_char_boundary(end + CONTEXT_BYTES)];
        if end + after.len() < text.len() {
            after = after.rsplit_once('\n').unwrap_or_default().0;
        }
        let sections = [
            ("Before them", before),
            ("After them", after),
            (
                "You wrote them for these requests, which the user now refines",
                self.earlier.as_ref().map_or("", |earlier| &earlier.requests),
            ),
            ("They took the place of these", self.earlier.as_ref().map_or("", |earlier| &earlier.original)),
        ];
        let mut shown = format!("The lines to rewrite, in {name}:\n{}", fenced("", &text[start..end]));
        for (heading, section) in sections.iter().filter(|(_, section)| !section.is_empty()) {
            shown += &format!("\n\n{heading}:\n{}", fenced("", section));
        }
        shown.replace("\r\n", "\n")
    }
}

struct Block {
    language: String,
    code: String,
    /// What the reply says around the block.
    prose: String,
}

/// Returns the reply's code block, unless it has none or several.
fn code_in(reply: &str) -> Option<Block> {
    let all: Vec<&str> = reply.lines().collect();
    let first = all.iter().position(|line| line.starts_with("```"))?;
    let (fence, language) = all[first].split_at(all[first].bytes().take_while(|&byte| byte == b'`').count());
    let last = all.iter().rposition(|line| line.trim_end() == fence).filter(|&last| last > first)?;
    let code = &all[first + 1..last];
    // A block inside the code opens with a language's name, and one that closes first shows a second block.
    let inner = code.iter().find(|line| line.starts_with(fence));
    inner.is_none_or(|line| line.trim_end() != fence).then(|| Block {
        language: language.trim().to_lowercase(),
        code: code.iter().map(|line| format!("{line}\n")).collect(),
        prose: [&all[..first], &all[last + 1..]].concat().join(" "),
    })
}

/// A diff, or a command to run, is no text for a source file in another language.
fn fits_file(language: &str, path: &Path) -> bool {
    let is_for_terminal = ["sh", "bash", "shell", "console", "diff", "patch"].contains(&language);
    !is_for_terminal
        || Language::of(path).is_none_or(|own| Some(own) == Language::named("bash") && language != "diff")
}

/// Gives the code the file's line endings, and the old lines' indentation if the model has left that out.
fn fitted(code: &str, old: &str, file: &str) -> String {
    fn margin(text: &str) -> &str {
        let first = text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
        &first[..first.len() - first.trim_start().len()]
    }
    let ending = if file.contains("\r\n") { "\r\n" } else { "\n" };
    let with_margin = |margin: &str| {
        let line = |line: &str| format!("{}{line}{ending}", if line.is_empty() { "" } else { margin });
        let new: String = code.lines().map(line).collect();
        if old.ends_with('\n') || old.is_empty() { new } else { lines::content(&new).to_owned() }
    };
    let indented = with_margin(margin(old));
    // If the indentation is all that differs, then that is what was asked for.
    if margin(code).is_empty() && indented != old { indented } else { with_margin("") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_one_code_block_is_taken_and_two_are_not_guessed_between() {
        assert_eq!(code_in("Here:\n```py\na\n```\nDone.").unwrap().code, "a\n");
        assert_eq!(code_in("```md\n```sh\nls\n```\n```").unwrap().code, "```sh\nls\n```\n");
        assert_eq!(code_in("```\n```").unwrap().code, "");
        for reply in ["No.", "```\ncut", "```\nold\n```\nbecomes\n```\nnew\n```"] {
            assert!(code_in(reply).is_none(), "{reply}");
        }
    }

    #[test]
    fn the_code_takes_the_files_form() {
        assert_eq!(fitted("if a:\n  b\n\nc\n", "\tx\r\n", "f\r\n\tx\r\n"), "\tif a:\r\n\t  b\r\n\r\n\tc\r\n");
        assert_eq!(fitted("  y\n", "    x", "    x"), "  y");
        assert_eq!(fitted("x\n", "  x\n", ""), "x\n");
        assert_eq!(fitted("  g()\ndef g():\n", "  x\n", ""), "  g()\ndef g():\n");
    }
}
