//! Faults of known clients that their capabilities do not show, and that would cost the user text or a decision.

use agent_client_protocol::v1::schema::Implementation;

#[derive(Clone, Copy, Default)]
pub struct Quirks {
    /// It reads the disk in place of its buffers, and its writes replace unsaved text and change line endings.
    pub has_unsafe_file_methods: bool,
    /// It shows a permission request's options by their kind, and not by their name.
    pub has_one_key_per_kind: bool,
    /// Of a permission request, it shows only the title and the first diff.
    pub hides_request_text: bool,
    /// It sends a cancelled message again, in front of the next one.
    pub resends_cancelled_text: bool,
}

impl Quirks {
    pub fn of(client: Option<&Implementation>) -> Self {
        let is_code_companion = client.is_some_and(|client| client.name == "CodeCompanion.nvim");
        Self {
            has_unsafe_file_methods: is_code_companion,
            has_one_key_per_kind: is_code_companion,
            hides_request_text: is_code_companion,
            resends_cancelled_text: is_code_companion,
        }
    }
}
