//! What the editor has been shown of a run in progress.

use std::time::Instant;

use crate::lsp::view::progress::Progress;

pub const THINKING: &str = "Thinking";

#[derive(Default)]
pub struct Shown {
    pub progress: Option<Progress>,
    pub step: String,
    /// The run's place in its to-do list, such as `2/3 Fix the bug`, if its model keeps one.
    pub stage: String,
    /// Only work in the background has a title.
    pub title: Option<String>,
    /// The line on what the run did to files.
    pub changes: Option<String>,
    /// What the model is busy with, since when, and how many bytes it has sent for that.
    pub streaming: Option<(&'static str, Instant, usize)>,
}
