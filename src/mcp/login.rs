//! A login to a server over HTTP, by OAuth. rmcp finds the service, registers emend there and renews the token. This
//! module adds the redirect and the storage.

use std::io;

use async_trait::async_trait;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationRequest, AuthorizationSession, CredentialRefreshGuard,
    CredentialStore, StoredCredentials,
};
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use crate::config::{ServerLogin, StateFile, state};
use crate::sys::http::{client_for, is_loopback};
use crate::sys::redirect::{RedirectListener, parameter};
use crate::sys::{Secret, Secrets, blocking};

const VERSION: u32 = 1;
const REDIRECT: &str = "http://127.0.0.1:0/callback";

pub struct Login {
    /// The address that the user visits.
    pub address: Url,
    session: AuthorizationSession,
    listener: RedirectListener,
    file: StateFile,
}

#[derive(Deserialize, Serialize)]
struct Stored {
    version: u32,
    credentials: StoredCredentials,
}

struct Store {
    file: StateFile,
    /// Each token is added to these, so that it is kept out of conversations and logs.
    secrets: Secrets,
}

/// A login belongs to the server's address, so a project cannot get its token by using the same name.
pub fn token_file(server: &Url) -> io::Result<StateFile> {
    StateFile::new(state::LOGINS, format!("mcp {server}").as_bytes())
}

impl Login {
    pub async fn start(server: &Url, settings: &ServerLogin, proxy: Option<Secret>) -> io::Result<Self> {
        if server.scheme() != "https" && !is_loopback(server) {
            return Err(io::Error::other("its address must start with https://"));
        }
        let listener =
            RedirectListener::bind(settings.redirect_uri.as_ref().map_or(REDIRECT, Url::as_str)).await?;
        let file = token_file(server)?;
        let mut manager =
            manager_for(server, proxy, Store { file: file.clone(), secrets: Secrets::default() }).await?;
        let found = manager.resolve_metadata().await.map_err(io::Error::other)?;
        manager.set_metadata(found.metadata);
        let mut request = AuthorizationRequest::new(listener.address.as_str())
            .with_client_name("emend")
            .with_scopes(&settings.scopes);
        request.client_id.clone_from(&settings.client_id);
        let session = AuthorizationSession::new(manager, request)
            .await
            .map_err(|(_, error)| io::Error::other(error))?;
        let address = session.get_authorization_url().parse().map_err(io::Error::other)?;
        Ok(Self { address, session, listener, file })
    }

    /// Waits for the user, and stores the tokens.
    pub async fn finish(self) -> io::Result<StateFile> {
        let state = parameter(&self.address, "state").ok_or_else(|| io::Error::other("it has no state"))?;
        let redirect = self.listener.wait(&state).await?;
        self.session.handle_callback_url(redirect.as_str()).await.map_err(io::Error::other)?;
        Ok(self.file)
    }
}

/// Returns what adds the stored login's token to requests, or `None` if the user has not logged in.
pub(super) async fn resume(
    server: &Url,
    proxy: Option<Secret>,
    secrets: &Secrets,
) -> io::Result<Option<AuthorizationManager>> {
    let Ok(file) = token_file(server) else { return Ok(None) };
    let store = Store { file, secrets: secrets.clone() };
    if store.load().await.map_err(io::Error::other)?.is_none() {
        return Ok(None);
    }
    let mut manager = manager_for(server, proxy, store).await?;
    Ok(manager.initialize_from_store().await.map_err(io::Error::other)?.then_some(manager))
}

async fn manager_for(server: &Url, proxy: Option<Secret>, store: Store) -> io::Result<AuthorizationManager> {
    // A company's login service is often on its own network.
    let mut manager = AuthorizationManager::new_allowing_private_addresses(server.clone())
        .await
        .map_err(io::Error::other)?;
    if proxy.is_some() {
        let server = server.clone();
        let client =
            blocking::run(move || client_for(&server, proxy.as_ref())).await.map_err(io::Error::other)?;
        manager.with_client(client).map_err(io::Error::other)?;
    }
    manager.set_credential_store(store);
    Ok(manager)
}

impl Store {
    async fn with_file<T: Send + 'static>(
        &self,
        work: impl FnOnce(StateFile) -> io::Result<T> + Send + 'static,
    ) -> Result<T, AuthError> {
        let file = self.file.clone();
        blocking::run(move || work(file))
            .await
            .map_err(|error| AuthError::CredentialStoreError(error.to_string()))
    }

    fn note_secrets(&self, credentials: &StoredCredentials) {
        let tokens = json!(credentials.token_response);
        for token in ["access_token", "refresh_token"].iter().filter_map(|field| tokens[field].as_str()) {
            self.secrets.add(token);
        }
    }
}

#[async_trait]
impl CredentialStore for Store {
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        let stored = self.with_file(|file| file.load::<Stored>(VERSION)).await?;
        Ok(stored.map(|stored| stored.credentials).inspect(|credentials| self.note_secrets(credentials)))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        self.note_secrets(&credentials);
        self.with_file(move |file| file.store(&Stored { version: VERSION, credentials })).await
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.with_file(|file| file.remove().map(drop)).await
    }

    /// A refresh token may be good only once, and every editor window has a server of its own.
    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        Ok(Some(CredentialRefreshGuard::new(self.with_file(|file| file.lock()).await?)))
    }
}
