//! The commands of a front end that still await their response.

use std::collections::HashMap;

use crate::api::RequestId;

pub const TOO_MANY_REQUESTS: &str = "Too many requests at once";
const MAX_REQUESTS: usize = 64;

/// The requests that await a response, each with the front end's purpose for it.
pub struct Requests<Purpose> {
    pub open: HashMap<RequestId, Purpose>,
    last: RequestId,
}

impl<Purpose> Default for Requests<Purpose> {
    fn default() -> Self {
        Self { open: HashMap::new(), last: 0 }
    }
}

impl<Purpose> Requests<Purpose> {
    /// Whether the limit on requests is reached.
    /// `held` counts those that have their response, and that the front end has yet to answer.
    pub fn is_full(&self, held: usize) -> bool {
        self.open.len() + held >= MAX_REQUESTS
    }

    /// Adds a request, and returns the id to send the command under.
    pub fn add(&mut self, purpose: Purpose) -> RequestId {
        self.last += 1;
        self.open.insert(self.last, purpose);
        self.last
    }
}
