//! A lapse is a reply that has no call and is no answer either. It must not end the run as a success.

use crate::api::{StopReason, ToolSpec};
use crate::providers::ends_with_call;

#[derive(Clone, Copy)]
pub enum Lapse {
    Empty,
    ReasoningAlone,
    /// The reasoning has used up the limit on output.
    OutOfTokens,
    CallInReasoning,
    CallAsText,
}

impl Lapse {
    /// Text beside a call in the reasoning may be a real answer, so it counts as one if the model `was_told` before.
    pub fn in_reply(
        text: &str,
        reasoning: &str,
        stop: StopReason,
        tools: &[ToolSpec],
        was_told: bool,
    ) -> Option<Self> {
        let is_empty = text.trim().is_empty();
        if is_empty && stop == StopReason::Length {
            Some(Self::OutOfTokens)
        } else if (is_empty || !was_told) && ends_with_call(reasoning, tools) {
            Some(Self::CallInReasoning)
        } else if is_empty {
            Some(if reasoning.trim().is_empty() { Self::Empty } else { Self::ReasoningAlone })
        } else {
            ends_with_call(text, tools).then_some(Self::CallAsText)
        }
    }

    pub fn note_for_model(self) -> &'static str {
        match self {
            Self::Empty | Self::ReasoningAlone => {
                "[Your reply had no text and no tool call. Take the next step, or give your answer.]"
            }
            Self::OutOfTokens => {
                "[Your reasoning used up the output limit. Reason briefly, and take the next step or give your answer.]"
            }
            Self::CallInReasoning => {
                "[You wrote a tool call inside your reasoning, where it does not run. Make it as a real tool call.]"
            }
            Self::CallAsText => {
                "[You wrote a tool call as text, so it did not run. Make it as a real tool call, or answer in words.]"
            }
        }
    }

    /// Returns words that follow "the reply".
    pub fn description(self) -> &'static str {
        match self {
            Self::Empty => "was empty",
            Self::ReasoningAlone => "had only reasoning",
            Self::OutOfTokens => "used up maxOutputTokens before any answer",
            Self::CallInReasoning => "left a tool call inside its reasoning",
            Self::CallAsText => "had a tool call as text",
        }
    }
}
