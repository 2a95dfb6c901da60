//! Conversations are stored here, in the format that `docs/conversations.md` specifies. All file access here blocks.

mod conversations;
pub mod draft;
mod export;
mod log;
mod outputs;
mod record;
mod upgrade;

pub use conversations::{ConversationStore, Listed, is_valid_id, new_id};
pub use export::to_markdown;
pub use log::{Branch, Log};
pub use outputs::new_output_file;
pub use record::{Compression, Record, RecordBody, Selection, Spent};
