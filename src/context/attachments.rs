//! What goes with a prompt, in words for the model and in words for the user.

use std::ops::RangeInclusive;

use crate::api::Image;
use crate::api::text::{fenced, shorten};
use crate::sys::Secrets;

const MAX_EXCERPT_CHARS: usize = 25_000;

#[derive(Default)]
pub struct Attachments {
    pub secrets: Secrets,
    pub sections: Vec<String>,
    pub images: Vec<Image>,
    /// What the user is told was attached.
    pub labels: Vec<String>,
    /// What the user is told was not, and why.
    pub problems: Vec<String>,
}

impl Attachments {
    /// Adds a text, and returns whether all of it fitted.
    pub fn add(&mut self, label: &str, heading: &str, text: &str) -> bool {
        // Keys are taken out first, because one that is cut short would no longer be recognised.
        let text = self.secrets.scrub_for_model(text);
        let shown = shorten(&text, MAX_EXCERPT_CHARS);
        let is_whole = shown == text;
        let note = if is_whole { "" } else { "\n(Cut short: use read_file for the rest.)" };
        self.sections.push(format!("{heading}:\n{}{note}", fenced("", &shown)));
        self.labels.push(if is_whole {
            label.to_owned()
        } else {
            format!("{label} (cut after {} lines)", shown.lines().count())
        });
        is_whole
    }

    pub fn add_image(&mut self, name: &str, image: Image) {
        self.sections.push(format!("Mentioned picture {name} follows."));
        self.labels.push(name.to_owned());
        self.images.push(image);
    }
}

/// Returns `3` or `3-5`, for lines that are counted from 0.
pub fn describe_lines(lines: &RangeInclusive<usize>) -> String {
    let (first, last) = (lines.start() + 1, lines.end() + 1);
    if first == last { first.to_string() } else { format!("{first}-{last}") }
}
