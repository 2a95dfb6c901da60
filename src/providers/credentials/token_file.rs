//! Where a login's tokens are kept: one owner-only file for each service and client. All of it blocks.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::config::{OAuth, short_name, state_folder};
use crate::providers::ProviderError;

pub const VERSION: u32 = 1;

/// Has no `Debug`, so that it cannot be logged.
#[derive(Clone, Deserialize, Serialize)]
pub struct Tokens {
    pub version: u32,
    pub access_token: String,
    pub refresh_token: Option<String>,
    /// In seconds since 1970.
    pub expires_at: Option<u64>,
}

#[derive(Clone)]
pub struct TokenFile {
    folder: PathBuf,
    path: PathBuf,
}

impl TokenFile {
    pub fn of(service: &OAuth) -> Result<Self, ProviderError> {
        let homeless = || ProviderError::Setup("A login needs a home folder. Set HOME.".to_owned());
        let folder = state_folder().ok_or_else(homeless)?.join("logins");
        let digest = Sha256::digest(format!("{} {}", service.token_url, service.client_id));
        let name: String = digest.iter().take(8).map(|byte| format!("{byte:02x}")).collect();
        Ok(Self { path: folder.join(name + ".json"), folder })
    }

    pub fn name(&self) -> String {
        short_name(&self.path)
    }

    /// `None` if there has been no login.
    pub(super) fn load(&self) -> Result<Option<Tokens>, ProviderError> {
        let text = match fs::read_to_string(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            text => text.map_err(|error| self.failed("read", &error))?,
        };
        let tokens = serde_json::from_str::<Tokens>(&text).ok().filter(|tokens| tokens.version == VERSION);
        tokens.map(Some).ok_or_else(|| {
            ProviderError::Setup(format!(
                "{} is damaged or from a newer emend. Run `emend login` again.",
                self.name()
            ))
        })
    }

    pub(super) fn store(&self, tokens: &Tokens) -> Result<(), ProviderError> {
        let write = || {
            self.make_folder()?;
            // A temporary file is its owner's alone from the start.
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            file.write_all(&serde_json::to_vec_pretty(tokens)?)?;
            file.as_file().sync_all()?;
            file.persist(&self.path).map(drop).map_err(io::Error::from)
        };
        write().map_err(|error| self.failed("write", &error))
    }

    /// Returns whether there was a login.
    pub fn remove(&self) -> Result<bool, ProviderError> {
        match fs::remove_file(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            removed => removed.map(|()| true).map_err(|error| self.failed("remove", &error)),
        }
    }

    /// A refresh token may work only once, and every editor window has a server of its own.
    pub(super) fn lock(&self) -> Result<File, ProviderError> {
        let lock = || {
            self.make_folder()?;
            let file = File::create(self.path.with_extension("lock"))?;
            file.lock().map(|()| file)
        };
        lock().map_err(|error| self.failed("lock", &error))
    }

    fn make_folder(&self) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)
    }

    fn failed(&self, verb: &str, error: &io::Error) -> ProviderError {
        ProviderError::Setup(format!(
            "Cannot {verb} {}: {error}. Check the folder's permissions and space.",
            self.name()
        ))
    }
}
