//! This module shows a run's start, its steps and its end, and the same for work in the background.

use std::time::Instant;

use super::Presenter;
use super::shown::{Shown, THINKING};
use crate::api::text::{one_line, printable};
use crate::api::{Level, Outcome};
use crate::lsp::state::view_state::Note;
use crate::lsp::view::client_event::EventBody;
use crate::lsp::view::progress::Progress;

/// Neovim stops for a key press after a message that is wider than its window.
const SUMMARY_CHARS: usize = 55;
const MIN_ANSWER_CHARS: usize = 20;

impl Presenter {
    /// Only work in the background has a title.
    pub(super) async fn begin_run(&mut self, title: Option<String>) {
        self.runs += 1;
        self.session.view_state.send_modify(|view_state| {
            if self.is_current {
                view_state.dismiss();
            }
            view_state.runs.insert(self.activity, self.runs);
        });
        let mut progress = None;
        if self.session.features.progress {
            progress =
                Progress::begin(self.session.peer.clone(), self.runs, title.as_deref().unwrap_or("Agent"))
                    .await;
        }
        let is_background = title.is_some();
        self.shown.insert(self.activity, Shown { progress, title, ..Shown::default() });
        if is_background {
            self.list_background().await;
        }
    }

    pub(super) async fn end_background(&mut self, summary: String) {
        self.session.view_state.send_modify(|view_state| {
            view_state.runs.remove(&self.activity);
        });
        if let Some(progress) = self.shown.remove(&self.activity).and_then(|shown| shown.progress) {
            progress.end(format!("It {summary}")).await;
        }
        self.list_background().await;
    }

    async fn list_background(&self) {
        let titles: Vec<String> = self.shown.values().filter_map(|shown| shown.title.clone()).collect();
        self.session.track(|view_state| view_state.in_background = titles.len());
        if self.session.features.takes_events {
            self.send_events(vec![EventBody::Background { titles }.into()]).await;
        }
    }

    pub(super) async fn end_run(&mut self, outcome: Outcome) {
        let Shown { progress, changes, .. } = self.shown.remove(&self.activity).unwrap_or_default();
        let has_own_ui = self.session.features.has_own_ui;
        let in_chat = has_own_ui || self.session.chat.buffer(&self.session.workspace).is_some();
        let (mut summary, text, is_failure) = match outcome {
            // The engine has already said how a run that is out of view ended.
            _ if !self.is_current => ("Ended".to_owned(), String::new(), false),
            Outcome::Done(line) => (line, String::new(), false),
            Outcome::Answered(_) if in_chat => ("Answered in the chat".to_owned(), String::new(), false),
            Outcome::Answered(answer) if answer.trim().is_empty() => {
                ("Ended without an answer".to_owned(), String::new(), false)
            }
            Outcome::Answered(answer) => {
                (one_line(&answer, SUMMARY_CHARS), printable(answer.replace("\r\n", "\n").trim()), false)
            }
            Outcome::Cancelled => ("Cancelled".to_owned(), String::new(), false),
            Outcome::TurnLimit(problem)
            | Outcome::OverBudget(problem)
            | Outcome::Failed(problem)
            | Outcome::Declined(problem) => (one_line(&problem, SUMMARY_CHARS), problem, true),
        };
        let note = if text.is_empty() || has_own_ui {
            None
        } else {
            let more_lines = self.session.view_state.borrow().more_prompt_lines;
            self.prompt_place().map(|place| Note { place, more_lines, text: text.clone(), is_failure })
        };
        // A failure always needs a message, and an answer does if nothing else will show it.
        let is_unseen = !text.is_empty() && (note.is_none() || progress.is_none());
        self.session.view_state.send_modify(|view_state| {
            view_state.runs.remove(&self.activity);
            if self.is_current {
                view_state.note = note;
            }
        });
        self.redraw().await;
        // An editor shows only its latest line, so the last of all has the changes again.
        if let Some(changes) = changes {
            self.show_message(Level::Info, &changes).await;
            let room = SUMMARY_CHARS.saturating_sub(changes.chars().count());
            summary = format!("{} · {changes}", one_line(&summary, room.max(MIN_ANSWER_CHARS)));
        }
        if is_failure || is_unseen {
            self.show_message(if is_failure { Level::Error } else { Level::Info }, &text).await;
        }
        if let Some(progress) = progress {
            progress.end(summary).await;
        }
    }

    /// The amount is added after a second, and changes once a second, so that a fast stream costs few messages.
    pub(super) async fn report_stream(&mut self, what: &'static str, more: usize) {
        let Some(shown) = self.shown.get_mut(&self.activity) else { return };
        shown.streaming.take_if(|(earlier, ..)| *earlier != what);
        let (_, since, bytes) = shown.streaming.get_or_insert((what, Instant::now(), 0));
        *bytes += more;
        let start = format!("{what} · {} s", since.elapsed().as_secs());
        let step = match since.elapsed().as_secs() {
            0 if what == THINKING => what.to_owned(),
            // Most calls are there at once, and then their own title follows.
            0 => return,
            _ if shown.step.starts_with(&start) => return,
            _ => format!("{start}, {:.1} kB", *bytes as f64 / 1_000.0),
        };
        self.report(&step).await;
    }

    pub(super) async fn report(&mut self, step: &str) {
        let step = one_line(step, SUMMARY_CHARS + 5);
        let Some(shown) = self.shown.get_mut(&self.activity).filter(|shown| shown.step != step) else {
            return;
        };
        shown.step.clone_from(&step);
        if let Some(progress) = &shown.progress {
            let message =
                if shown.stage.is_empty() { step.clone() } else { format!("{} · {step}", shown.stage) };
            progress.report(&message).await;
        }
        if self.is_current && self.session.features.takes_events {
            self.send_events(vec![EventBody::Step { text: step }.into()]).await;
        }
    }
}
