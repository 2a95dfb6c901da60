//! The authorization code flow with PKCE, which ends in a redirect to this machine. Sign in with ChatGPT is this flow,
//! with a client that is registered on the way.

use std::io;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use super::oauth::{Answer, Service, challenge_for, login_failed, random_text};
use super::token_file::{Tokens, VERSION, token_file};
use crate::config::{Model, OAuth, StateFile, state};
use crate::providers::ProviderError;
use crate::sys::blocking;
use crate::sys::redirect::{RedirectListener, parameter};

const USUAL_REDIRECT: &str = "http://127.0.0.1:1455/auth/callback";
const REDIRECT_TO_ANY_PORT: &str = "http://127.0.0.1:0/auth/callback";

pub struct BrowserLogin {
    /// The address that the user visits.
    pub address: Url,
    service: Service,
    file: StateFile,
    listener: RedirectListener,
    state: String,
    nonce: String,
    verifier: String,
}

/// The lasting id by which OpenAI tells this installation from the user's others.
#[derive(Deserialize, Serialize)]
struct Host {
    version: u32,
    id: String,
}

impl BrowserLogin {
    pub async fn start(model: &Model, settings: &OAuth, authorize_url: &Url) -> Result<Self, ProviderError> {
        let listener = match RedirectListener::bind(USUAL_REDIRECT).await {
            Ok(listener) => listener,
            Err(_) => RedirectListener::bind(REDIRECT_TO_ANY_PORT).await?,
        };
        let file = token_file(settings)?;
        let mut service = Service::connect(model, settings).await?;
        let (state, nonce, verifier) = (random_text()?, random_text()?, random_text()?);
        let mut fields = vec![
            ("response_type", "code".to_owned()),
            ("redirect_uri", listener.address.to_string()),
            ("state", state.clone()),
            ("nonce", nonce.clone()),
            ("code_challenge", challenge_for(&verifier)),
            ("code_challenge_method", "S256".to_owned()),
        ];
        fields.extend(settings.scope.clone().map(|scope| ("scope", scope)));
        fields.extend(settings.resource.clone().map(|resource| ("resource", resource)));
        if settings.client_id == OAuth::UNREGISTERED_CLIENT {
            let earlier = file.clone();
            let (host, earlier) = blocking::run(move || (host_id(), earlier.load::<Tokens>(VERSION))).await;
            fields.push(("ext_agent_host_id", host?));
            // Each registration shows in the user's account, so an earlier one is used again.
            match earlier.ok().flatten().and_then(|tokens| tokens.client_id) {
                Some(issued) => service.settings.client_id = issued,
                None => fields.push(("agent_name_hint", "emend".to_owned())),
            }
        }
        let mut address = authorize_url.clone();
        address.query_pairs_mut().append_pair("client_id", &service.settings.client_id).extend_pairs(fields);
        Ok(Self { address, service, file, listener, state, nonce, verifier })
    }

    /// Waits for the user, and stores the tokens.
    pub async fn finish(mut self) -> Result<StateFile, ProviderError> {
        let redirect =
            self.listener.wait(&self.state).await.map_err(|error| login_failed(&error.to_string()))?;
        let code = parameter(&redirect, "code").ok_or_else(|| login_failed("the browser brought no code"))?;
        if self.service.settings.client_id == OAuth::UNREGISTERED_CLIENT {
            self.service.settings.client_id =
                parameter(&redirect, "client_id").ok_or_else(|| login_failed("no client was registered"))?;
        }
        let fields = [
            ("grant_type", "authorization_code"),
            ("code", &code),
            ("code_verifier", &self.verifier),
            ("redirect_uri", self.listener.address.as_str()),
        ];
        let answer = self.service.post(&self.service.settings.token_url, &fields).await?;
        let tokens = answer.tokens().ok_or_else(|| login_failed(&answer.problem()))?;
        self.check(&answer)?;
        let tokens = Tokens { client_id: Some(self.service.settings.client_id), ..tokens };
        let file = self.file;
        Ok(blocking::run(move || file.store(&tokens).map(|()| file)).await?)
    }

    fn check(&self, answer: &Answer) -> Result<(), ProviderError> {
        // The token has come straight from the service, so its signature would prove nothing more.
        if let Some(token) = answer.body["id_token"].as_str()
            && claims_of(token).is_none_or(|claims| claims["nonce"] != *self.nonce)
        {
            return Err(login_failed("the service's answer is for another login"));
        }
        let has_plan = |scope: &str| scope.split(' ').any(|word| word == OAuth::CHATGPT_PLAN_SCOPE);
        // A service may leave the scope out of its answer if it has granted all of it.
        if self.service.settings.scope.as_deref().is_some_and(has_plan)
            && !answer.body["scope"].as_str().is_none_or(has_plan)
        {
            let advice = "The login does not let emend use your ChatGPT plan. Run it again, and allow that.";
            return Err(ProviderError::Setup(advice.to_owned()));
        }
        Ok(())
    }
}

fn claims_of(token: &str) -> Option<Value> {
    serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?).ok()
}

/// This function blocks.
fn host_id() -> io::Result<String> {
    let file = StateFile::new(state::LOGINS, b"host")?;
    let _lock = file.lock()?;
    if let Some(Host { id, .. }) = file.load(VERSION)? {
        return Ok(id);
    }
    let id = uuid::Uuid::new_v4().urn().to_string();
    file.store(&Host { version: VERSION, id: id.clone() }).map(|()| id)
}
