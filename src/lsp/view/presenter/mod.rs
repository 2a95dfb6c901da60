//! The task that turns each engine event into messages, in order.

mod runs;
mod shown;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::json;
use tokio::sync::mpsc;
use tower_lsp::lsp_types::notification::ShowMessage;
use tower_lsp::lsp_types::request::CodeLensRefresh;
use tower_lsp::lsp_types::{MessageType, ShowMessageParams};

use self::shown::{Shown, THINKING};
use super::client_event::{ClientEvent, EventNotification};
use super::diagnostics::Diagnostics;
use super::feed::Feed;
use super::{chat, files, review};
use crate::api::text::{counted, one_line};
use crate::api::{
    ActivityKey, Approval, ApprovalId, ChangeSet, ConversationId, Event, Level, Report, ReviewFinding, Todo,
};
use crate::lsp::failures;
use crate::lsp::session::{NOT_PENDING, Session};
use crate::lsp::state::findings::Finding;
use crate::lsp::state::place::Place;
use crate::lsp::state::request::ViewRequest;
use crate::lsp::state::view_state::ViewState;
use crate::sys::blocking;

pub struct Presenter {
    session: Arc<Session>,
    diagnostics: Diagnostics,
    feed: Feed,
    /// The runs in progress, and the work in the background.
    shown: BTreeMap<ActivityKey, Shown>,
    /// The conversation that the editor shows, as far as the events have been presented.
    current: ConversationId,
    /// The activity whose event is being presented, and whether that is the current conversation's run.
    activity: ActivityKey,
    is_current: bool,
    /// The approvals whose lenses the editor has been told to fetch.
    with_lenses: Vec<ApprovalId>,
    marks: review::Told,
    runs: u64,
}

impl Presenter {
    pub fn new(session: Arc<Session>, current: ConversationId) -> Self {
        Self {
            current,
            session,
            diagnostics: Diagnostics::default(),
            feed: Feed::default(),
            activity: 0,
            is_current: true,
            with_lenses: Vec::new(),
            shown: BTreeMap::new(),
            marks: review::Told::default(),
            runs: 0,
        }
    }

    pub async fn serve(
        mut self,
        mut events: mpsc::Receiver<Report>,
        mut view_requests: mpsc::Receiver<ViewRequest>,
    ) {
        let mut view_state = self.session.view_state.subscribe();
        let mut marks = self.session.workspace.review.watch();
        loop {
            tokio::select! {
                // A command's echo comes before what the command causes.
                biased;
                Some(request) = view_requests.recv() => self.handle_request(request).await,
                Ok(()) = view_state.changed() => self.redraw().await,
                Ok(()) = marks.changed() => self.redraw_marks().await,
                Some(report) = events.recv() => self.present(report).await,
                else => return,
            }
        }
    }

    async fn handle_request(&mut self, request: ViewRequest) {
        let session = &self.session.clone();
        let done = match request {
            ViewRequest::Say(level, text) => return self.notify(level, &text).await,
            ViewRequest::OpenChat => chat::open(session).await,
            ViewRequest::GoTo(Place { key, line }) => {
                files::show(session, &session.workspace.roots.as_given(&key), true, line).await
            }
            ViewRequest::Echo(text) => {
                let conversation = self.current.clone();
                return self
                    .present(Report {
                        conversation,
                        activity: 0,
                        is_background: false,
                        event: Event::Prompted(text),
                    })
                    .await;
            }
            ViewRequest::Review(id) => {
                let question =
                    session.view_state.borrow().pending(id).map(|pending| pending.approval.question.clone());
                match question {
                    Some(question) => files::show_review(session, id, &question).await,
                    None => Err(NOT_PENDING.to_owned()),
                }
            }
        };
        self.handle_problem(done).await;
    }

    async fn handle_problem(&mut self, result: Result<(), String>) {
        if let Err(problem) = result {
            self.notify(Level::Warning, &problem).await;
        }
    }

    async fn show_changes(&mut self, changes: ChangeSet, is_unreviewed: bool) {
        if self.session.features.compares && !changes.files.is_empty() {
            let comparison = review::comparison(changes.files, is_unreviewed, &self.session);
            return self.send_events(vec![comparison.into()]).await;
        }
        self.handle_problem(files::show_document(&self.session, "changes.diff", changes.diff, 0).await).await;
    }

    async fn present(&mut self, Report { conversation, activity, is_background, event }: Report) {
        if matches!(event, Event::Entered { .. }) {
            self.current.clone_from(&conversation);
        }
        let is_current = conversation == self.current && !is_background;
        self.activity = activity;
        self.is_current = is_current;
        let is_in_view = is_current
            || matches!(event, Event::ApprovalRequested(_) | Event::ApprovalSettled(_) | Event::Notice(..));
        if is_in_view {
            self.session.chat.record(&event);
        }
        let takes_events = is_in_view && self.session.features.takes_events;
        let client_events =
            if takes_events { self.feed.translate(&event, &self.current, &self.session) } else { Vec::new() };
        // A client may answer an approval as soon as it hears of it, so the view state must have it first.
        if matches!(event, Event::ApprovalRequested(_)) {
            self.show(event).await;
            self.send_events(client_events).await;
        } else {
            self.send_events(client_events).await;
            self.show(event).await;
        }
    }

    async fn send_events(&self, events: Vec<ClientEvent>) {
        for event in events {
            self.session.peer.notify::<EventNotification>(json!(event)).await;
        }
    }

    async fn redraw(&mut self) {
        let features = self.session.features;
        self.diagnostics.publish(&self.session).await;
        let pending: Vec<_> =
            self.session.view_state.borrow().approvals.iter().map(|pending| pending.approval.id).collect();
        if features.lenses && pending != self.with_lenses {
            self.with_lenses = pending;
            self.refresh_lenses();
        }
    }

    async fn redraw_marks(&mut self) {
        let news = self.marks.catch_up(&self.session);
        if news.is_empty() {
            return;
        }
        if self.session.features.takes_events {
            self.send_events(news.into_iter().map(ClientEvent::from).collect()).await;
        }
        if self.session.features.lenses {
            self.refresh_lenses();
        }
        self.redraw().await;
    }

    fn refresh_lenses(&self) {
        let peer = self.session.peer.clone();
        tokio::spawn(async move { peer.request::<CodeLensRefresh>(()).await });
    }

    async fn show(&mut self, event: Event) {
        if let Some(step) = step_of(&event) {
            if let Some(shown) = self.shown.get_mut(&self.activity) {
                shown.streaming = None;
            }
            return self.report(step).await;
        }
        match event {
            Event::RunStarted => self.begin_run(None).await,
            Event::BackgroundStarted(title) => self.begin_run(Some(title)).await,
            Event::BackgroundEnded(summary) => self.end_background(summary).await,
            Event::Inside { agent, event, .. } => {
                if let Some(step) = step_of(&event) {
                    self.report(&format!("{agent}: {step}")).await
                }
            }
            Event::Reasoning(more) => self.report_stream(THINKING, more.len()).await,
            Event::Composing(bytes) => self.report_stream("Writing a call", bytes).await,
            Event::Text(_) => self.report("Writing").await,
            Event::CallRunning { title, seconds, tail, .. } => {
                // A client that draws the call has the last lines there.
                let last = tail.lines().last().filter(|_| !self.session.features.has_own_ui);
                let last = last.map(|line| format!(": {line}")).unwrap_or_default();
                self.report(&format!("{} · {seconds} s{last}", one_line(&title, 30))).await
            }
            Event::CallEnded { title, status, result, .. }
                if self.is_current && !self.session.features.has_own_ui =>
            {
                // With no chat, the answer's place is the only one where a failure can be read.
                if let Some(lines) = failures::of(&status, &result)
                    .filter(|_| self.session.chat.buffer(&self.session.workspace).is_none())
                {
                    self.session.view_state.send_modify(|view_state| {
                        view_state.warn(format!("{}\n{lines}", status.describe(&title)))
                    });
                }
            }
            Event::Findings(found) => self.show_findings(found).await,
            Event::ApprovalRequested(approval) => self.show_approval(approval).await,
            Event::ApprovalSettled(id) => {
                self.session.view_state.send_if_modified(|view_state| view_state.settle(id));
            }
            Event::Notice(level, text) => {
                self.show_message(level, &text).await;
                if level == Level::Warning && !self.session.features.has_own_ui {
                    self.session.view_state.send_modify(|view_state| view_state.warn(text));
                }
            }
            Event::Undoable(undoable) if self.is_current => {
                self.session.track(|view_state| view_state.undoable = undoable)
            }
            Event::Reversed(_) => self.session.view_state.send_modify(ViewState::dismiss),
            Event::RunChanged(line) if self.is_current => {
                if let Some(shown) = self.shown.get_mut(&self.activity) {
                    shown.changes = Some(line);
                }
            }
            Event::Changes { changes, is_unreviewed } => self.show_changes(changes, is_unreviewed).await,
            Event::Draft(prompt) if !self.session.features.has_own_ui => {
                self.session.chat.state.lock().given_back = Some(prompt);
                self.session.chat.wake();
                self.handle_problem(chat::open(&self.session).await).await;
            }
            Event::Document { name, text, line } => {
                self.handle_problem(files::show_document(&self.session, name, text, line).await).await;
            }
            Event::OpenFile(path) => {
                self.handle_problem(files::show_beside(&self.session, &path, 0).await).await
            }
            Event::RunEnded(outcome) => self.end_run(outcome).await,
            Event::Entered { undoable, .. } => self.session.view_state.send_modify(|view_state| {
                view_state.dismiss();
                view_state.undoable = undoable;
            }),
            Event::Todos(todos) => {
                if let Some(shown) = self.shown.get_mut(&self.activity) {
                    shown.stage = Todo::stage(&todos);
                }
            }
            _ => {}
        }
    }

    async fn show_approval(&mut self, approval: Approval) {
        let session = self.session.clone();
        let question = &approval.question;
        let at_edit = question.at.as_ref().map(|at| Place::of(at, &session.workspace.buffers));
        let mut places: Vec<Place> = self.prompt_place().into_iter().chain(at_edit).collect();
        places.dedup();
        let would_block = question.needs_editor && session.features.is_terminal;
        let has_dialog = session.features.dialogs
            && !session.features.has_own_ui
            && session.settings.borrow().dialogs
            && !would_block
            && (!question.is_follow_up || question.is_question);
        let line = format!("{}{}", question.opening(), question.title);
        let hint =
            if session.features.dialogs || question.needs_editor { "" } else { " · a code action answers" };

        self.report(&line).await;
        if !has_dialog && session.view_state.borrow().awaits_next_review() {
            session.send(ViewRequest::Review(approval.id));
        }
        session.view_state.send_modify(|view_state| view_state.post(approval, places, has_dialog));
        self.redraw().await;
        if !has_dialog {
            self.show_message(Level::Warning, &(line + hint)).await;
        }
    }

    fn prompt_place(&self) -> Option<Place> {
        self.session.view_state.borrow().place_of_prompt(&self.session.workspace.buffers)
    }

    async fn show_findings(&mut self, found: Vec<ReviewFinding>) {
        let count = found.len();
        let workspace = self.session.workspace.clone();
        let findings =
            blocking::run(move || found.into_iter().map(|found| Finding::new(found, &workspace)).collect())
                .await;
        self.session.view_state.send_modify(|view_state| view_state.findings = findings);
        if count > 0 {
            let line =
                format!("Marked {} in the code. A code action on one fixes it", counted(count, "finding"));
            self.notify(Level::Info, &line).await;
        }
    }

    /// Shows a message that the engine has no event for, so it is also sent to a client that draws events.
    async fn notify(&mut self, level: Level, text: &str) {
        if self.session.features.takes_events {
            let notice = self.feed.notice(level, text);
            self.send_events(vec![notice.into()]).await;
        }
        self.show_message(level, text).await;
    }

    async fn show_message(&self, level: Level, text: &str) {
        if self.session.features.has_own_ui {
            return;
        }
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

fn step_of(event: &Event) -> Option<&str> {
    match event {
        Event::TurnStarted => Some("Waiting for the model"),
        Event::CallStarted { title: step, .. } | Event::Retrying(step) | Event::Step(step) => Some(step),
        _ => None,
    }
}
