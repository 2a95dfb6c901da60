//! This module sends requests to an OAuth service, and renews a login's token.

use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use reqwest::header::ACCEPT;
use reqwest::{Client, StatusCode, Url};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::token_file::{Tokens, VERSION, token_file};
use crate::config::{Model, OAuth};
use crate::providers::errors::ProviderError;
use crate::sys::http::{body_of, client_for, is_loopback, root_cause};
use crate::sys::{Secret, Secrets, blocking};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
/// A token is renewed this long before it expires, because it might expire on the way to the server.
const MARGIN_SECONDS: u64 = 30;

pub struct Service {
    client: Client,
    pub settings: OAuth,
    table: String,
}

pub struct Answer {
    pub status: StatusCode,
    pub body: Value,
    sent: Secrets,
}

impl Service {
    pub async fn connect(model: &Model, settings: &OAuth) -> Result<Self, ProviderError> {
        let proxy = model.proxy.clone().filter(|_| !is_loopback(&settings.token_url));
        let url = settings.token_url.clone();
        let client = blocking::run(move || client_for(&url, proxy.as_ref())).await?;
        Ok(Self { client, settings: settings.clone(), table: model.table.clone() })
    }

    pub async fn post(&self, url: &Url, fields: &[(&str, &str)]) -> Result<Answer, ProviderError> {
        let mut form = [&[("client_id", self.settings.client_id.as_str())], fields].concat();
        form.extend(self.settings.resource.as_deref().map(|resource| ("resource", resource)));
        let request = self.client.post(url.clone()).header(ACCEPT, "application/json").form(&form);
        let response =
            request.timeout(REQUEST_TIMEOUT).send().await.map_err(|error| ProviderError::Unreachable {
                address: url.origin().ascii_serialization(),
                cause: root_cause(&error),
                setting: format!("{}.oauth", self.table),
            })?;
        let status = response.status();
        let sent = Secrets::default();
        let secret_fields =
            fields.iter().filter(|(name, _)| !["grant_type", "scope", "redirect_uri"].contains(name));
        for (_, value) in secret_fields {
            sent.add(value);
        }
        Ok(Answer { status, body: serde_json::from_str(&body_of(response).await).unwrap_or_default(), sent })
    }
}

impl Answer {
    pub fn tokens(&self) -> Option<Tokens> {
        let text = |field: &str| self.body[field].as_str().filter(|text| !text.is_empty()).map(str::to_owned);
        Some(Tokens {
            version: VERSION,
            access_token: text("access_token").filter(|_| self.status.is_success())?,
            refresh_token: text("refresh_token"),
            expires_at: self.seconds("expires_in").map(|seconds| now().saturating_add(seconds)),
            client_id: None,
        })
    }

    pub fn seconds(&self, field: &str) -> Option<u64> {
        self.body[field].as_u64().or_else(|| self.body[field].as_str()?.parse().ok())
    }

    pub fn is_transient(&self) -> bool {
        self.status.is_server_error() || self.status == StatusCode::TOO_MANY_REQUESTS
    }

    pub fn problem(&self) -> String {
        let stated = ["error_description", "error"].iter().find_map(|field| self.body[field].as_str());
        stated.map_or_else(
            || format!("status {}, and not what OAuth specifies", self.status),
            |text| self.sent.scrub_line(text),
        )
    }
}

/// Returns the login's access token, and renews it first if it is expiring or is the same as `refused`, which is a
/// token that the model's server has just rejected.
pub async fn access_token(
    model: &Model,
    settings: &OAuth,
    refused: Option<&Secret>,
) -> Result<Secret, ProviderError> {
    let file = token_file(settings)?;
    let refused = refused.cloned();
    let log_in = |cause: &str| log_in_again(&model.name, cause);
    let is_usable = |tokens: &Tokens| {
        refused.as_ref().is_none_or(|refused| refused.expose() != tokens.access_token)
            && tokens.expires_at.is_none_or(|end| end > now() + MARGIN_SECONDS)
    };
    let shared = file.clone();
    let (lock, stored) =
        blocking::run(move || std::io::Result::Ok((shared.lock()?, shared.load::<Tokens>(VERSION)?))).await?;
    let stored = stored.ok_or_else(|| log_in("You are not logged in"))?;
    if is_usable(&stored) {
        return Ok(Secret::new(&stored.access_token));
    }
    let refresh_token = stored.refresh_token.ok_or_else(|| log_in("The login has expired"))?;
    let mut service = Service::connect(model, settings).await?;
    if let Some(issued) = &stored.client_id {
        service.settings.client_id.clone_from(issued);
    }
    let name = model.name.clone();

    // The old refresh token may be spent by now, so a cancel must not lose the new one.
    let renewal = tokio::spawn(async move {
        let fields = [("grant_type", "refresh_token"), ("refresh_token", &refresh_token)];
        let answer = service.post(&service.settings.token_url, &fields).await?;
        let Some(mut tokens) = answer.tokens() else {
            let status = Some(answer.status.as_u16());
            let detail = format!("renewing the login: {}", answer.problem());
            return Err(if answer.is_transient() {
                ProviderError::Busy { status, detail, delay: None }
            } else {
                log_in_again(&name, &format!("The login has expired ({})", answer.problem()))
            });
        };
        tokens.refresh_token.get_or_insert(refresh_token);
        tokens.client_id = stored.client_id;
        let token = Secret::new(&tokens.access_token);
        blocking::run(move || file.store(&tokens).map(|()| drop(lock))).await?;
        Ok(token)
    });
    renewal.await.unwrap_or_else(|_| Err(log_in("Renewing the login hit a bug in emend")))
}

/// Returns 256 random bits as text, for a PKCE verifier or a `state`.
pub fn random_text() -> Result<String, ProviderError> {
    let mut random = [0; 32];
    getrandom::fill(&mut random).map_err(|error| login_failed(&format!("no random numbers: {error}")))?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(random))
}

/// Returns the PKCE challenge for a verifier, by the method S256.
pub fn challenge_for(verifier: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(verifier))
}

pub fn login_failed(cause: &str) -> ProviderError {
    ProviderError::Setup(format!("The login failed: {cause}. Check the `oauth` settings, or run it again."))
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

fn log_in_again(model: &str, cause: &str) -> ProviderError {
    ProviderError::Setup(format!("{cause}. Run `emend login {model}`."))
}
