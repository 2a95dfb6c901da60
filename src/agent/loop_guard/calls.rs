//! This module detects a model that gets the same result from the same call again and again, or from two calls in
//! turn. A call whose result changes is polling, and no loop.

use std::collections::VecDeque;

use serde_json::Value;

use crate::api::ToolCall;
use crate::api::text::one_line;
use crate::config::digest;

const LIMIT: usize = 5;

/// The digests of the latest calls with their results, newest first.
#[derive(Default)]
pub struct Repeats(VecDeque<String>);

impl Repeats {
    /// Describes the loop, if this call completes one.
    pub fn note(&mut self, call: &ToolCall, result: &str) -> Option<String> {
        // The order of keys and the spacing make no difference.
        let mut arguments: Value =
            serde_json::from_str(&call.arguments).unwrap_or_else(|_| call.arguments.trim().into());
        arguments.sort_all_objects();
        self.0.push_front(digest(format!("{} {arguments} {result}", call.name).as_bytes(), 16));
        self.0.truncate(2 * LIMIT);

        let has_period = |period: usize| {
            self.0.len() >= period * LIMIT
                && (period..period * LIMIT).all(|at| self.0[at] == self.0[at - period])
        };
        let name = one_line(&call.name, 64);
        if has_period(1) {
            Some(format!("it made the same {name} call {LIMIT} times"))
        } else if has_period(2) {
            Some(format!("it made two calls in turn, {LIMIT} times each"))
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stops_at<T: ToString>(arguments: impl IntoIterator<Item = T>) -> Option<usize> {
        let mut repeats = Repeats::default();
        let call = |given: T| ToolCall { arguments: given.to_string(), ..ToolCall::default() };
        arguments.into_iter().position(|given| repeats.note(&call(given), "").is_some()).map(|at| at + 1)
    }

    #[test]
    fn a_call_whose_result_changes_is_no_loop() {
        let mut repeats = Repeats::default();
        assert!((0..30).all(|at| repeats.note(&ToolCall::default(), &(at / 4).to_string()).is_none()));
    }

    #[test]
    fn only_the_same_call_or_two_in_turn_are_a_loop() {
        assert_eq!(stops_at("baaaaaa".chars()), Some(6));
        assert_eq!(stops_at("cabababababab".chars()), Some(11));
        assert_eq!(stops_at([r#"{"a":1,"b":2}"#, r#"{ "b": 2, "a": 1 }"#].repeat(3)), Some(5));
        assert_eq!(stops_at("aaaabaaaacabababab".chars()), None);
        assert_eq!(stops_at("atbtctdtetftgt".chars()), None);
    }
}
