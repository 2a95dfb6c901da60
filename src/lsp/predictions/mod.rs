//! These modules offer predictions in each editor's own way. `state::predictions` holds what they share.

pub mod ghost;
pub mod next_edit;

use std::sync::Arc;
use std::time::Duration;

use super::session::Session;

/// The model is asked once the user has stopped for this long, so that its text is there when the menu opens.
const GHOST_PAUSE: Duration = Duration::from_millis(75);
/// A hint that followed every keystroke would offer half-typed words.
const HINT_PAUSE: Duration = Duration::from_millis(300);

/// Starts the tasks that predict for an editor that does not ask.
pub fn start(session: &Arc<Session>) {
    if !session.features.has_own_ui {
        tokio::spawn(after_each_pause(session.clone(), HINT_PAUSE, next_edit::publish));
        tokio::spawn(after_each_pause(session.clone(), GHOST_PAUSE, ghost::prefetch));
    }
}

/// Does the work whenever the user has typed and then stopped. More typing drops it.
async fn after_each_pause<Work: Future<Output = ()>>(
    session: Arc<Session>,
    pause: Duration,
    work: fn(Arc<Session>) -> Work,
) {
    let mut typing = session.predictions.typed_at.subscribe();
    while typing.changed().await.is_ok() {
        let paused = async {
            tokio::time::sleep(pause).await;
            work(session.clone()).await;
        };
        let has_typed_on = tokio::select! {
            () = paused => false,
            _ = typing.changed() => true,
        };
        if has_typed_on {
            typing.mark_changed();
        }
    }
}
