//! Stopping a run that goes round in circles, and nudging one that stopped by mistake.

mod calls;
mod continuation;
mod judge;
mod text;

pub use calls::Repeats;
pub use continuation::{GO_ON, meant_to_go_on};
pub use judge::Judge;
pub use text::RepetitionDetector;

/// The line for the user. `sign` is what gave the loop away.
pub fn verdict(sign: &str) -> String {
    format!("Stopped, as the model seems stuck in a loop: {sign}. Prompt again with a hint.")
}
