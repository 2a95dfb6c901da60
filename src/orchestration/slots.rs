//! How many agents are at work in this process.

use tokio::sync::watch;

#[derive(Default)]
pub struct Slots(watch::Sender<u64>);

/// Free again once it is dropped.
pub struct Slot(watch::Sender<u64>);

impl Slots {
    /// An agent that waited for a slot while holding one could wait for ever, so this refuses.
    pub fn take(&self, most: u64) -> Result<Slot, String> {
        let is_taken = self.0.send_if_modified(|count| {
            let has_room = *count < most;
            *count += u64::from(has_room);
            has_room
        });
        is_taken.then(|| Slot(self.0.clone())).ok_or_else(|| {
            format!("{most} agents are at work already, which is the limit (agents.maxRunning). Wait for one to end")
        })
    }

    /// For a caller that holds none.
    pub async fn wait_for_one(&self, most: u64) -> Slot {
        let mut changes = self.0.subscribe();
        loop {
            if let Ok(slot) = self.take(most) {
                return slot;
            }
            // The sender is `self`, so waiting cannot fail.
            let _ = changes.changed().await;
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.0.send_modify(|count| *count -= 1);
    }
}
