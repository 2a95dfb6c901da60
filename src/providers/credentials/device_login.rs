//! The device flow of RFC 8628, with PKCE.

use std::time::Duration;

use tokio::time::{sleep, timeout};
use url::Url;

use super::oauth::{Service, challenge_for, login_failed, random_text};
use super::token_file;
use crate::api::text::one_line;
use crate::config::{Model, OAuth, StateFile};
use crate::providers::ProviderError;
use crate::sys::blocking;

const GRANT: &str = "urn:ietf:params:oauth:grant-type:device_code";
/// RFC 8628 makes this both the default polling interval and what a `slow_down` error adds to it.
const STEP: Duration = Duration::from_secs(5);
const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);
const MAX_SECONDS: u64 = 3_600;

pub struct DeviceLogin {
    /// The address that the user visits to enter or check `user_code`.
    pub address: String,
    pub user_code: String,
    service: Service,
    device_code: String,
    verifier: String,
    interval: Duration,
    lifetime: Duration,
}

impl DeviceLogin {
    pub async fn start(model: &Model, settings: &OAuth, device_url: &Url) -> Result<Self, ProviderError> {
        let verifier = random_text()?;
        let challenge = challenge_for(&verifier);
        let mut fields = vec![("code_challenge", challenge.as_str()), ("code_challenge_method", "S256")];
        if let Some(scope) = &settings.scope {
            fields.push(("scope", scope.as_str()));
        }

        let service = Service::connect(model, settings).await?;
        let answer = service.post(device_url, &fields).await?;
        let field = |names: &[&str]| {
            names
                .iter()
                .find_map(|name| answer.body[name].as_str())
                .ok_or_else(|| login_failed(&answer.problem()))
        };
        let time =
            |name: &str| answer.seconds(name).map(|seconds| Duration::from_secs(seconds.min(MAX_SECONDS)));
        Ok(Self {
            address: one_line(
                field(&["verification_uri_complete", "verification_uri", "verification_url"])?,
                2_000,
            ),
            user_code: one_line(field(&["user_code"])?, 100),
            device_code: field(&["device_code"])?.to_owned(),
            interval: time("interval").unwrap_or(STEP).max(SHORTEST_INTERVAL),
            lifetime: time("expires_in").unwrap_or(Duration::from_secs(MAX_SECONDS)),
            service,
            verifier,
        })
    }

    /// Waits for the user, and stores the tokens.
    pub async fn finish(self) -> Result<StateFile, ProviderError> {
        timeout(self.lifetime, self.poll())
            .await
            .unwrap_or_else(|_| Err(login_failed("the code has expired")))
    }

    async fn poll(&self) -> Result<StateFile, ProviderError> {
        let settings = &self.service.settings;
        let file = token_file(settings)?;
        let mut interval = self.interval;
        let fields =
            [("grant_type", GRANT), ("device_code", &self.device_code), ("code_verifier", &self.verifier)];
        loop {
            sleep(interval).await;
            let Ok(answer) = self.service.post(&settings.token_url, &fields).await else {
                interval *= 2;
                continue;
            };
            if let Some(tokens) = answer.tokens() {
                return Ok(blocking::run(move || file.store(&tokens).map(|()| file)).await?);
            }
            match answer.body["error"].as_str() {
                Some("authorization_pending") => {}
                Some("slow_down") => interval += STEP,
                Some("access_denied") => return Err(login_failed("access was denied")),
                Some("expired_token") => return Err(login_failed("the code has expired")),
                _ if answer.is_transient() => interval *= 2,
                _ => return Err(login_failed(&answer.problem())),
            }
        }
    }
}
