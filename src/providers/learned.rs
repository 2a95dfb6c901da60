//! What is known of one model from its server, as opposed to the settings and the tables. It lasts until emend exits.

use std::collections::HashSet;

use parking_lot::Mutex;

use super::corrections::Corrections;
use super::{Served, ServedWindow};
use crate::config::{Model, Prices};

const MAX_NOTICES: usize = 16;

#[derive(Default)]
pub struct Learned {
    pub(super) corrections: Mutex<Corrections>,
    /// The digests of the pictures that have been in a request that the server took.
    pub(super) accepted_pictures: Mutex<HashSet<u64>>,
    served: Mutex<Option<Served>>,
    /// A window that the server's refusals have shown to be smaller than was assumed.
    ceiling: Mutex<Option<Ceiling>>,
    /// The size of the largest request that the server has taken, in tokens.
    largest_request: Mutex<u64>,
    notices: Mutex<Vec<String>>,
}

#[derive(Clone, Copy)]
struct Ceiling {
    tokens: u64,
    /// The window in the settings at the time. A new setting takes the ceiling away.
    setting: u64,
}

impl Learned {
    /// Returns the window to work with. The user's setting counts unless the server has less.
    pub fn window_of(&self, model: &Model) -> u64 {
        let window = match self.served_window() {
            Some(served) if !model.is_window_set => served.tokens,
            // A company may list less than it gives to some accounts.
            Some(served) if served.remedy.is_some() => served.tokens.min(model.window),
            _ => model.window,
        };
        let ceiling = self.ceiling.lock().filter(|ceiling| ceiling.setting == model.window);
        ceiling.map_or(window, |ceiling| ceiling.tokens.min(window))
    }

    pub fn served_window(&self) -> Option<ServedWindow> {
        self.served.lock().as_ref()?.window
    }

    pub fn listed_prices(&self) -> Option<Prices> {
        self.served.lock().as_ref()?.prices
    }

    pub fn is_surveyed(&self) -> bool {
        self.served.lock().as_ref().is_some_and(|served| served.window.is_some() || !served.may_tell_later)
    }

    /// Keeps what the server has told. With `None`, it is to be asked again.
    pub fn note_survey(&self, served: Option<Served>) {
        let window = served.as_ref().and_then(|served| served.window);
        if window != self.served_window() {
            self.ceiling.lock().take();
        }
        *self.served.lock() = served;
    }

    pub fn note_ceiling(&self, model: &Model, tokens: u64) {
        *self.ceiling.lock() = Some(Ceiling { tokens, setting: model.window });
    }

    pub fn note_accepted(&self, tokens: u64) {
        let mut largest = self.largest_request.lock();
        *largest = tokens.max(*largest);
    }

    pub fn is_largest_yet(&self, tokens: u64) -> bool {
        tokens > *self.largest_request.lock()
    }

    /// Returns a line for each correction that the user has not been told of.
    pub fn take_notices(&self) -> Vec<String> {
        std::mem::take(&mut self.notices.lock())
    }

    pub(super) fn add_notice(&self, line: String) {
        tracing::info!("{line}");
        let mut notices = self.notices.lock();
        if notices.len() < MAX_NOTICES {
            notices.push(line);
        }
    }
}
