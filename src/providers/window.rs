//! This module asks a self-hosted server how large a context window it really gives a model.

use serde_json::Value;

use super::http::Endpoint;
use crate::config::{Dialect, Model};
use crate::sys::blocking;

pub struct ServedWindow {
    pub tokens: u64,
    /// Whether the server drops what does not fit, and does not refuse it.
    pub truncates_silently: bool,
    /// What to change on the server.
    pub remedy: &'static str,
}

struct Probe {
    path: &'static str,
    read: fn(&Value, &str) -> Option<u64>,
    truncates_silently: bool,
    remedy: &'static str,
}

const PROBES: &[Probe] = &[
    Probe {
        path: "api/ps",
        read: |body, id| listed(&body["models"], "name", id)?["context_length"].as_u64(),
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
        path: "v1/models",
        read: |body, id| listed(&body["data"], "id", id)?["max_model_len"].as_u64(),
        truncates_silently: false,
        remedy: "start vLLM with --max-model-len 32768 or more",
    },
];

/// Returns the window that a self-hosted server reports. Ollama knows only the models that it has loaded, so call
/// this after a request.
pub async fn served_window(model: &Model) -> Option<ServedWindow> {
    if Dialect::at(&model.base_url).is_some_and(Dialect::is_hosted) {
        return None;
    }
    let wanted = model.clone();
    let endpoint = blocking::run(move || Endpoint::new(&wanted)).await.ok()?;
    let root = model.api_path().trim_end_matches("/v1");
    for &Probe { path, read, truncates_silently, remedy } in PROBES {
        let mut url = model.base_url.clone();
        url.set_path(&format!("{root}/{path}"));
        if let Some(tokens) = endpoint.get(url).await.and_then(|body| read(&body, &model.id)) {
            return Some(ServedWindow { tokens, truncates_silently, remedy });
        }
    }
    None
}

fn listed<'a>(models: &'a Value, field: &str, id: &str) -> Option<&'a Value> {
    models.as_array()?.iter().find(|model| model[field] == id || model[field] == format!("{id}:latest"))
}
