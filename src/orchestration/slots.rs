//! Slots count and limit the agents that are at work in this process.

use tokio::sync::watch;

#[derive(Default)]
pub struct Slots(watch::Sender<u64>);

/// The right to run one agent. The slot is free again once this is dropped.
pub struct Slot(watch::Sender<u64>);

impl Slots {
    /// Takes a slot, or fails at once if none is free. An agent that waited for a slot while holding one
    /// could wait for ever.
    pub fn take(&self, most: u64) -> Result<Slot, String> {
        let is_taken = self.0.send_if_modified(|count| {
            let has_room = *count < most;
            if has_room {
                *count += 1;
            }
            has_room
        });
        if !is_taken {
            return Err(format!(
                "{most} agents are at work already, which is the limit (agents.maxRunning). Wait for one to end"
            ));
        }
        Ok(Slot(self.0.clone()))
    }

    /// Waits for a free slot. Only a caller that holds no slot may use this.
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
