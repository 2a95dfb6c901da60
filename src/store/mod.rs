//! Stored conversations. `docs/conversations.md` specifies the format. All of it blocks.

mod export;
mod log;
mod outputs;
mod record;
mod shelf;

pub use export::to_markdown;
pub use log::{History, Log};
pub use outputs::new_output_file;
pub use record::{Compression, Entry, Record, Spent};
pub use shelf::{Listed, Shelf, is_valid_id, new_id};
