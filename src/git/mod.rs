//! Every call of git is made here. A repository may be anyone's, and its configuration can name programs for git
//! to run, so each call goes with settings that keep git from running them.

mod blobs;
mod command;
mod config;
mod head;
mod hooks;
mod index;
mod overrides;
mod private_store;
mod query;
mod repository;

use std::time::Duration;

pub use self::blobs::BlobReader;
pub use self::command::Git;
pub use self::config::{Program, Trigger, has_credentials};
pub use self::head::{Checkout, Head, activity_near, checkout_at};
pub use self::hooks::files_run_by_git;
pub use self::index::{MaskedIndex, mask_in_index};
pub use self::overrides::safe_variables;
pub use self::private_store::{Blob, LockedStore, PrivateStore, TreeChange};
pub use self::repository::Repository;

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("git could not be run: {0}")]
    Start(#[from] std::io::Error),
    #[error("git {verb} failed: {message}")]
    Failed { verb: String, message: String },
    #[error("git {verb} did not end within {}", humantime::format_duration(*limit))]
    TimedOut { verb: String, limit: Duration },
    #[error("git {verb} printed over {limit_mib} MiB")]
    TooMuchOutput { verb: String, limit_mib: u64 },
}

impl From<GitError> for String {
    fn from(error: GitError) -> Self {
        error.to_string()
    }
}
