//! A login's tokens are kept in one file for each service and client.

use std::io;

use serde::{Deserialize, Serialize};

use crate::config::state;
use crate::config::{OAuth, StateFile};

pub const VERSION: u32 = 1;

/// The tokens of one login. The type has no `Debug`, so that it cannot be logged.
#[derive(Clone, Deserialize, Serialize)]
pub struct Tokens {
    pub version: u32,
    pub access_token: String,
    pub refresh_token: Option<String>,
    /// The time at which the access token expires, in seconds since 1970.
    pub expires_at: Option<u64>,
    /// The client id that the service issued during the login, which takes the place of the one in the settings.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub client_id: Option<String>,
}

pub fn token_file(service: &OAuth) -> io::Result<StateFile> {
    StateFile::new(state::LOGINS, format!("{} {}", service.token_url, service.client_id).as_bytes())
}
