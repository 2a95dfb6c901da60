//! This module asks a server what it tells by itself: its models, their windows and their prices.

use std::time::Duration;

use futures::future::join_all;
use serde_json::Value;
use tokio::time::timeout;
use url::Url;

use super::ProviderError;
use super::http::Endpoint;
use crate::config::{Catalog, Model, Prices, Protocol};
use crate::sys::blocking;

/// A run waits for the answers, so a server that gives none must not hold it up for long.
const SURVEY_TIME: Duration = Duration::from_secs(2);
const LISTING_TIME: Duration = Duration::from_secs(10);
/// A listing gives a model's window in one of these fields.
const WINDOW_FIELDS: &[&str] =
    &["max_input_tokens", "inputTokenLimit", "context_length", "max_context_length", "context_window"];
/// A model whose name has one of these words cannot hold a conversation.
const OTHER_KINDS: &[&str] = &[
    "embed",
    "whisper",
    "tts",
    "dall-e",
    "image",
    "audio",
    "realtime",
    "moderation",
    "rerank",
    "transcribe",
];

#[derive(Clone, Default)]
pub struct Served {
    pub window: Option<ServedWindow>,
    pub prices: Option<Prices>,
    /// Whether the server is of a kind that tells a window only while it has the model loaded.
    pub may_tell_later: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub struct ServedWindow {
    pub tokens: u64,
    /// Whether the server drops what does not fit, and does not refuse it.
    pub truncates_silently: bool,
    /// How to raise the window, if the user runs the server.
    pub remedy: Option<&'static str>,
}

/// A page on which a server that users run tells the window that it really gives a model.
struct Probe {
    path: &'static str,
    read: fn(&Value, &str) -> Option<u64>,
    truncates_silently: bool,
    remedy: &'static str,
}

const PROBES: &[Probe] = &[
    Probe {
        path: "api/ps",
        read: |body, id| entry_of(body, id)?["context_length"].as_u64(),
        truncates_silently: true,
        remedy: "start Ollama with OLLAMA_CONTEXT_LENGTH=32768 or more",
    },
    Probe {
        path: "props",
        read: |body, _| body["default_generation_settings"]["n_ctx"].as_u64(),
        truncates_silently: false,
        remedy: "start llama-server with -c 32768 or more",
    },
    Probe {
        path: "api/v1/models",
        read: read_lm_studio,
        truncates_silently: false,
        remedy: "load the model in LM Studio with a context length of 32768 or more",
    },
];
const VLLM_REMEDY: &str = "start vLLM with --max-model-len 32768 or more";

/// Returns what the server tells of the model. Ollama and LM Studio know only the models that they have loaded, so
/// call this after a request.
pub(super) async fn survey(endpoint: &Endpoint) -> Served {
    let model = &endpoint.model;
    let get = async |url: Url| timeout(SURVEY_TIME, endpoint.get(url)).await.ok()?.ok();
    let probe = async |probe: &Probe| {
        let mut url = model.base_url.clone();
        url.set_path(&format!("{}/{}", model.api_path().trim_end_matches("/v1"), probe.path));
        let page = get(url).await?;
        let window = (probe.read)(&page, &model.id).filter(|&tokens| tokens > 0).map(|tokens| ServedWindow {
            tokens,
            truncates_silently: probe.truncates_silently,
            remedy: Some(probe.remedy),
        });
        Some((window, page["models"].is_array()))
    };
    let probes = if model.is_hosted() { &[] } else { PROBES };
    let (probed, listing) = tokio::join!(join_all(probes.iter().map(probe)), get(listing_url(model)));
    let entry = listing.as_ref().and_then(|listing| entry_of(listing, &model.id));
    Served {
        may_tell_later: model.dialect.truncates_silently
            || probed.iter().flatten().any(|&(_, lists_loaded)| lists_loaded),
        window: probed.into_iter().flatten().find_map(|(window, _)| window).or_else(|| listed_window(entry?)),
        prices: entry.and_then(listed_prices),
    }
}

/// Returns the ids of the models on that model's server that can hold a conversation, the newest first.
pub async fn list_models(model: &Model) -> Result<Vec<String>, ProviderError> {
    let wanted = model.clone();
    let endpoint = blocking::run(move || Endpoint::new(&wanted)).await?;
    let late = |_| ProviderError::Setup(format!("{} did not list its models in time.", model.address()));
    let listing = timeout(LISTING_TIME, endpoint.get(listing_url(model))).await.map_err(late)??;
    let mut entries: Vec<&Value> = entries(&listing).iter().collect();
    entries.sort_by_key(|entry| std::cmp::Reverse(entry["created"].as_u64()));
    let is_wanted = |id: &&str| {
        !OTHER_KINDS.iter().any(|kind| id.contains(kind))
            && !id.contains(|character: char| character.is_control())
    };
    Ok(entries.into_iter().filter_map(id_of).filter(is_wanted).map(str::to_owned).collect())
}

/// Returns the models that the settings name, and then those that a name with no table could reach. If the server did
/// not list those, a line for the user says why.
pub async fn offered_models(catalog: &Catalog) -> (Vec<String>, Option<String>) {
    let mut names: Vec<String> = catalog.names().into_iter().map(str::to_owned).collect();
    let Some(model) = catalog.resolve(None).ok().filter(|model| model.table == "model") else {
        return (names, None);
    };
    match list_models(&model).await {
        Ok(mut listed) => {
            listed.retain(|id| !names.contains(id));
            names.extend(listed);
            (names, None)
        }
        Err(error) => (names, Some(format!("The server's own models are not listed. {error}"))),
    }
}

fn listing_url(model: &Model) -> Url {
    let base = model.api_path();
    let mut url = model.base_url.clone();
    match model.protocol {
        Protocol::ChatCompletions | Protocol::Responses => url.set_path(&format!("{base}/models")),
        Protocol::Anthropic => {
            url.set_path(&format!("{}/v1/models", base.trim_end_matches("/v1")));
            if model.is_hosted() {
                url.query_pairs_mut().append_pair("limit", "1000");
            }
        }
        Protocol::Gemini => {
            url.set_path(&format!("{}/models", super::protocols::gemini_root(base)));
            if model.is_hosted() {
                url.query_pairs_mut().append_pair("pageSize", "1000");
            }
        }
    }
    url
}

fn entries(listing: &Value) -> &[Value] {
    [&listing["data"], &listing["models"], listing]
        .into_iter()
        .find_map(Value::as_array)
        .map_or(&[], Vec::as_slice)
}

fn id_of(entry: &Value) -> Option<&str> {
    let id = ["id", "slug", "key", "name"].iter().find_map(|field| entry[field].as_str())?;
    Some(id.trim_start_matches("models/"))
}

fn entry_of<'a>(listing: &'a Value, id: &str) -> Option<&'a Value> {
    let is_it =
        |known: &str| known.trim_end_matches(":latest").eq_ignore_ascii_case(id.trim_end_matches(":latest"));
    entries(listing).iter().find(|entry| id_of(entry).is_some_and(is_it))
}

/// The name in a request is that of a model, or of one loaded copy of it.
fn read_lm_studio(listing: &Value, id: &str) -> Option<u64> {
    let mut copies =
        entries(listing).iter().filter_map(|entry| entry["loaded_instances"].as_array()).flatten();
    let copy =
        copies.find(|copy| copy["id"] == id).or_else(|| entry_of(listing, id)?["loaded_instances"].get(0))?;
    copy["config"]["context_length"].as_u64()
}

fn listed_window(entry: &Value) -> Option<ServedWindow> {
    let (tokens, remedy) = match entry["max_model_len"].as_u64() {
        Some(tokens) => (tokens, Some(VLLM_REMEDY)),
        None => (WINDOW_FIELDS.iter().find_map(|field| entry[field].as_u64())?, None),
    };
    (tokens > 0).then_some(ServedWindow { tokens, truncates_silently: false, remedy })
}

/// Routers list dollars for each token, as text. A negative price means that it varies.
fn listed_prices(entry: &Value) -> Option<Prices> {
    let price = |fields: &[&str]| {
        let each: f64 = fields.iter().find_map(|field| entry["pricing"][field].as_str())?.parse().ok()?;
        (each.is_finite() && each >= 0.0).then_some(each * 1e6)
    };
    Some(Prices {
        input: price(&["prompt", "input"])?,
        output: price(&["completion", "output"])?,
        cache_read: price(&["input_cache_read"]),
        cache_write: price(&["input_cache_write"]),
    })
}
