//! The loop guard stops a run that keeps repeating itself, and nudges one that stopped by mistake.

mod calls;
mod continuation;
mod judge;
mod lapse;
mod text;

pub use calls::Repeats;
pub use continuation::{GO_ON, meant_to_go_on};
pub use judge::Judge;
pub use lapse::Lapse;
pub use text::RepetitionDetector;

/// Returns the line that tells the user of a loop. `sign` is the evidence for it.
pub fn verdict(sign: &str) -> String {
    format!("Stopped, as the model seems stuck in a loop: {sign}. Prompt again with a hint.")
}
