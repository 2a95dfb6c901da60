//! A finding of `/review` stays on its line until that line is changed or the user dismisses it.

use super::place::Place;
use crate::api::{Level, ReviewFinding};
use crate::workspace::{Buffers, Workspace};

pub struct Finding {
    pub place: Place,
    pub level: Level,
    pub text: String,
    /// The line as it was when the finding came, without the blanks around it.
    line_text: String,
}

impl Finding {
    /// This function blocks.
    pub fn new(ReviewFinding { mut at, level, text }: ReviewFinding, workspace: &Workspace) -> Self {
        let file = workspace.read_now(&at.path).unwrap_or_default();
        at.line = at.line.min(file.lines().count().saturating_sub(1));
        let line_text = file.lines().nth(at.line).unwrap_or_default().trim().to_owned();
        let mut place = Place::of(&at, &workspace.buffers);
        if workspace.buffers.get(&place.key).is_none() {
            // The file's buffer will have this key once it is opened.
            place.key = workspace.roots.as_given(&at.path);
        }
        Self { place, level, text, line_text }
    }

    pub fn still_stands(&self, buffers: &Buffers) -> bool {
        buffers.get(&self.place.key).is_none_or(|buffer| {
            let line = buffer.rope.get_line(self.place.line).map(|line| line.to_string());
            line.is_some_and(|line| line.trim_start_matches('\u{feff}').trim() == self.line_text)
        })
    }
}
