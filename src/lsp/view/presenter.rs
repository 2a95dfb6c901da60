//! The task that turns each engine event into messages, in order.

use std::sync::Arc;

use tokio::sync::{mpsc, watch};
use tower_lsp::lsp_types::notification::ShowMessage;
use tower_lsp::lsp_types::{MessageType, ShowMessageParams};

use super::board::{Note, Place};
use super::diagnostics::Diagnostics;
use super::progress::Progress;
use super::{Errand, chat, files};
use crate::config::Settings;
use crate::lsp::session::Session;
use crate::protocol::text::{one_line, printable};
use crate::protocol::{Approval, Event, Level, Outcome};

/// Neovim stops for a key press after a message that is wider than its window.
const SUMMARY_CHARS: usize = 55;

pub struct Presenter {
    session: Arc<Session>,
    settings: watch::Receiver<Settings>,
    diagnostics: Diagnostics,
    progress: Option<Progress>,
    runs: u64,
    diffs_shown: u64,
}

impl Presenter {
    pub fn new(session: Arc<Session>, settings: watch::Receiver<Settings>) -> Self {
        Self {
            session,
            settings,
            diagnostics: Diagnostics::default(),
            progress: None,
            runs: 0,
            diffs_shown: 0,
        }
    }

    pub async fn serve(mut self, mut events: mpsc::Receiver<Event>, mut errands: mpsc::Receiver<Errand>) {
        let mut board = self.session.board.subscribe();
        loop {
            tokio::select! {
                Some(event) = events.recv() => self.present(event).await,
                Some(errand) = errands.recv() => self.run_errand(errand).await,
                Ok(()) = board.changed() => self.diagnostics.publish(&self.session).await,
                else => return,
            }
        }
    }

    async fn run_errand(&self, errand: Errand) {
        let session = &self.session;
        let done = match errand {
            Errand::Say(level, text) => return self.say(level, &text).await,
            Errand::OpenChat => chat::open(session).await,
            Errand::Review(id) => {
                let question =
                    session.board.borrow().pending(id).map(|pending| pending.approval.question.clone());
                match question {
                    Some(question) => files::show_review(session, id, &question).await,
                    None => Err("That approval is no longer pending".to_owned()),
                }
            }
        };
        if let Err(problem) = done {
            self.say(Level::Warning, &problem).await;
        }
    }

    async fn present(&mut self, event: Event) {
        self.session.chat.record(&event);
        match event {
            Event::RunStarted => self.begin_run().await,
            Event::TurnStarted => self.report("Waiting for the model").await,
            Event::Reasoning => self.report("Thinking").await,
            Event::Text(_) => self.report("Writing").await,
            Event::CallStarted { title: step } | Event::Retrying(step) => self.report(&step).await,
            Event::ApprovalRequested(approval) => self.post(approval).await,
            Event::ApprovalSettled(id) => drop(self.session.board.send_if_modified(|board| board.settle(id))),
            Event::Notice(level, text) => {
                self.say(level, &text).await;
                if level == Level::Warning {
                    self.session.board.send_modify(|board| board.warn(text));
                }
            }
            Event::CanUndo => self.session.track(|board| board.can_undo = true),
            Event::Undone { can_undo_more } => self.session.board.send_modify(|board| {
                board.dismiss();
                board.can_undo = can_undo_more;
            }),
            Event::Changes(diff) => {
                self.diffs_shown += 1;
                if let Err(problem) = files::show_changes(&self.session, self.diffs_shown, diff).await {
                    self.say(Level::Warning, &problem).await;
                }
            }
            Event::RunEnded(outcome) => self.end_run(outcome).await,
            Event::ConversationStarted => self.session.board.send_modify(|board| board.dismiss()),
            Event::Prompted(_) | Event::CallEnded { .. } => {}
        }
    }

    async fn begin_run(&mut self) {
        self.runs += 1;
        self.session.board.send_modify(|board| {
            board.dismiss();
            board.run = Some(self.runs);
        });
        if self.session.features.progress {
            self.progress = Progress::begin(self.session.peer.clone(), self.runs).await;
        }
    }

    async fn post(&mut self, approval: Approval) {
        let (session, question) = (self.session.clone(), &approval.question);
        let at_edit = question.at.as_ref().map(|at| Place {
            key: session.workspace.buffers.at(&at.path).map_or_else(|| at.path.clone(), |buffer| buffer.key),
            line: at.line,
        });
        let mut places: Vec<Place> = self.prompt_place().into_iter().chain(at_edit).collect();
        places.dedup();
        let would_block = question.needs_editor && session.features.is_terminal;
        let has_dialog = session.features.dialogs
            && self.settings.borrow().dialogs
            && !would_block
            && !question.is_follow_up;
        let line =
            if question.needs_editor { question.title.clone() } else { format!("Allow? {}", question.title) };

        self.report(&line).await;
        session.board.send_modify(|board| board.post(approval, places, has_dialog));
        self.diagnostics.publish(&session).await;
        if !has_dialog {
            self.say(Level::Warning, &line).await;
        }
    }

    async fn end_run(&mut self, outcome: Outcome) {
        let in_chat = self.session.chat.buffer(&self.session.workspace).is_some();
        let (summary, text, is_failure) = match outcome {
            Outcome::Answered(_) if in_chat => ("Answered in the chat".to_owned(), String::new(), false),
            Outcome::Answered(answer) if answer.trim().is_empty() => {
                ("Ended without an answer".to_owned(), String::new(), false)
            }
            Outcome::Answered(answer) => {
                (one_line(&answer, SUMMARY_CHARS), printable(answer.replace("\r\n", "\n").trim()), false)
            }
            Outcome::Cancelled => ("Cancelled".to_owned(), String::new(), false),
            Outcome::TurnLimit(problem) | Outcome::Failed(problem) => {
                (one_line(&problem, SUMMARY_CHARS), problem, true)
            }
        };
        let note = self.prompt_place().filter(|_| !text.is_empty()).map(|place| Note {
            place,
            text: text.clone(),
            is_failure,
        });
        // A failure always needs a message, and an answer does if nothing else will show it.
        let is_unseen = !text.is_empty() && (note.is_none() || self.progress.is_none());
        self.session.board.send_modify(|board| (board.run, board.note) = (None, note));
        self.diagnostics.publish(&self.session).await;
        if is_failure || is_unseen {
            self.say(if is_failure { Level::Error } else { Level::Info }, &text).await;
        }
        if let Some(progress) = self.progress.take() {
            progress.end(summary).await;
        }
    }

    fn prompt_place(&self) -> Option<Place> {
        self.session.board.borrow().place_of_prompt(&self.session.workspace.buffers)
    }

    async fn report(&mut self, step: &str) {
        if let Some(progress) = &mut self.progress {
            progress.report(&one_line(step, SUMMARY_CHARS + 5)).await;
        }
    }

    async fn say(&self, level: Level, text: &str) {
        let typ = match level {
            Level::Info => MessageType::INFO,
            Level::Warning => MessageType::WARNING,
            Level::Error => MessageType::ERROR,
        };
        self.session
            .peer
            .notify::<ShowMessage>(ShowMessageParams { typ, message: one_line(text, 600) })
            .await;
    }
}
