//! Telling the front end when the mode, the model or the conversation's spending has changed.

use std::collections::HashSet;

use crate::agent::Conversation;
use crate::api::{Event, Spending, Status};

#[derive(Default)]
pub struct Reported {
    status: Option<Status>,
    spending: Option<Spending>,
    pub problems: HashSet<String>,
}

impl Conversation {
    pub(in crate::agent) async fn report_status(&self) {
        if let Some(root) = self.ancestry().last().filter(|root| root.is_current()) {
            root.report_own_status().await;
        }
    }

    async fn report_own_status(&self) {
        let (model, window) = match self.models.current() {
            Ok(Some(model)) => (Some(model.name), model.window),
            Ok(None) => (Some("replay".to_owned()), 0),
            Err(_) => (None, 0),
        };
        let status = Status { mode: self.gate.mode(), model, models: self.models.names() };
        let spending = self.meter.spending(window);
        let news = {
            let mut reported = self.reported.lock();
            let is_new = reported.status.replace(status.clone()).as_ref() != Some(&status);
            let is_more = reported.spending.replace(spending.clone()).as_ref() != Some(&spending);
            [is_new.then_some(Event::Status(status)), is_more.then_some(Event::Spent(spending))]
        };
        for event in news.into_iter().flatten() {
            self.emit(event).await;
        }
    }
}
