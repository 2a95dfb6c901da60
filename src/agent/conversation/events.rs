//! The one way in which a conversation reaches its front end: events, notices and questions.

use std::sync::atomic::Ordering;

use super::{Conversation, ParentLink};
use crate::api::text::one_line;
use crate::api::{Approval, Event, Level, Question, Report, Status, Verdict};

impl Conversation {
    pub async fn emit(&self, event: Event) {
        let Some(event) = self.as_seen_outside(event) else { return };
        // With the front end gone there is nobody to tell, and the conversation is about to close.
        let Ok(slot) = self.front_end.events.reserve().await else { return };
        self.recap.lock().note(&event);
        slot.send(self.report(event));
    }

    /// Shows a typed command. It is no part of the conversation, so it is not shown again on a return to it.
    pub(in crate::agent) async fn echo(&self, text: &str) {
        let _ = self.front_end.events.send(self.report(Event::Prompted(text.to_owned()))).await;
    }

    pub async fn notify(&self, level: Level, text: &str) {
        let origin = self.label_if_left().map(|label| format!("In {label}: ")).unwrap_or_default();
        let agent = self.role().map(|role| format!("{}: ", role.name)).unwrap_or_default();
        self.emit(Event::Notice(level, origin + &agent + &one_line(text, 400))).await;
    }

    /// Tells of each problem once, though the files are read for every run.
    pub(in crate::agent) async fn report_problems(&self, problems: &[String]) {
        for problem in problems {
            if self.front_end.told.lock().other_problems.insert(problem.clone()) {
                self.notify(Level::Warning, problem).await;
            }
        }
    }

    /// Tells the front end if the mode, the model or the spending of the conversation that it shows has changed.
    pub(in crate::agent) async fn report_status(&self) {
        let root = self.root();
        if !root.is_attached() {
            return;
        }
        let (model, window) = match root.models.current() {
            Ok(Some(model)) => (Some(model.name.clone()), root.models.usable_window(&model)),
            Ok(None) => (Some("replay".to_owned()), 0),
            Err(_) => (None, 0),
        };
        let status = Status { mode: root.gate.mode(), model, models: root.models.names() };
        if root.front_end.told.lock().status.replace(status.clone()).as_ref() != Some(&status) {
            root.emit(Event::Status(status)).await;
        }
        let spending = root.meter.spending(window);
        if root.is_attached()
            && root.front_end.told.lock().spending.replace(spending.clone()).as_ref() != Some(&spending)
        {
            root.emit(Event::Spent(spending)).await;
        }
    }

    /// Tells the front end to show this conversation. Nothing is awaited between reading the recap and
    /// sending it, so each event of a run in progress is either in the recap or after it.
    pub(in crate::agent) async fn enter(&self, is_running: bool) {
        let slot = self.front_end.events.reserve().await;
        self.set_attached(true);
        let Ok(slot) = slot else { return };
        let mut past = self.recap.lock().events();
        let todos = self.todos.lock().clone();
        if !todos.is_empty() {
            past.push(Event::Todos(todos));
        }
        slot.send(self.report(Event::Entered {
            id: self.id.clone(),
            past,
            is_running,
            undoable: self.undoable(),
        }));
    }

    /// Detaches the front end. A question that is on show was asked without the conversation's title, and must
    /// not pass for one of the next conversation's.
    pub(in crate::agent) async fn leave(&self) {
        self.set_attached(false);
        if self.approvals.has_pending() {
            let line = format!("The open question is from there, in mode {}", self.gate.mode());
            self.notify(Level::Warning, &line).await;
        }
    }

    /// From now until `end_background`, the subagent's steps are shown apart from its parent's.
    pub async fn begin_background(&self, title: &str) {
        if let Some(link) = &self.parent {
            link.is_in_background.store(true, Ordering::Relaxed);
        }
        self.emit(Event::BackgroundStarted(title.to_owned())).await;
    }

    pub async fn end_background(&self, summary: &str) {
        self.emit(Event::BackgroundEnded(summary.to_owned())).await;
        if let Some(link) = &self.parent {
            link.is_in_background.store(false, Ordering::Relaxed);
        }
    }

    /// Asks a person, and waits until there is an answer or until `withdrawn` finishes.
    pub async fn ask<T>(
        &self,
        mut question: Question,
        withdrawn: impl Future<Output = T>,
    ) -> Result<Verdict, T> {
        let id = self.runtime.next_approval_id();
        let answer = self.approvals.add(id, self.key, question.is_question);
        self.runtime.at_work.set_waiting(&self.root().id, true);
        self.say_who_asks(&mut question);
        let links: Vec<&ParentLink> = self.ancestry().filter_map(|each| each.parent.as_ref()).collect();
        for link in &links {
            link.open_questions.fetch_add(1, Ordering::Relaxed);
        }
        self.emit(Event::ApprovalRequested(Approval { id, question })).await;
        let result = tokio::select! {
            biased;
            reason = withdrawn => Err(reason),
            verdict = answer => Ok(verdict.unwrap_or(Verdict::Unattended)),
        };
        for link in &links {
            link.open_questions.fetch_sub(1, Ordering::Relaxed);
        }
        self.approvals.remove(id);
        self.runtime.at_work.set_waiting(&self.root().id, self.approvals.has_pending());
        self.emit(Event::ApprovalSettled(id)).await;
        result
    }

    fn say_who_asks(&self, question: &mut Question) {
        if let Some(label) = self.label_if_left() {
            question.details.add_first_line(&format!("For the conversation {label}."));
        }
        let Some(role) = self.role() else { return };
        question.title = format!("{}: {}", role.name, question.title);
        if !role.purpose.is_empty() {
            question.details.add_first_line(&format!("Its task: {}", role.purpose));
        }
        for choice in &mut question.choices {
            choice.sentence += &format!(" ({})", role.name);
        }
    }

    /// Returns the label of the user's conversation, if its front end has switched to another.
    fn label_if_left(&self) -> Option<String> {
        let root = self.root();
        (!root.is_attached() && !root.is_aside()).then(|| root.label())
    }

    /// Returns the event as the front end gets it. A subagent's text is dropped, and its steps are marked as its own.
    fn as_seen_outside(&self, event: Event) -> Option<Event> {
        let Some(role) = self.role() else { return Some(event) };
        match event {
            Event::Text(_) | Event::Reasoning(_) | Event::TextWasReasoning | Event::Todos(_) => None,
            Event::ApprovalRequested(_)
            | Event::ApprovalSettled(_)
            | Event::Notice(..)
            | Event::BackgroundStarted(_)
            | Event::BackgroundEnded(_) => Some(event),
            _ => Some(Event::Inside {
                agent: role.name.clone(),
                origin: role.origin.clone(),
                event: Box::new(event),
            }),
        }
    }

    fn report(&self, event: Event) -> Report {
        let is_in_background = |each: &&Self| {
            each.parent.as_ref().is_some_and(|link| link.is_in_background.load(Ordering::Relaxed))
        };
        let background = self.ancestry().find(is_in_background);
        Report {
            conversation: self.root().id.clone(),
            activity: background.unwrap_or(self.root()).key,
            is_background: background.is_some(),
            event,
        }
    }
}
