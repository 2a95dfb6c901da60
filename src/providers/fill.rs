//! Requests to a base model: to fill in the middle of a text, or to go on with a prompt as it stands.

use serde_json::{Value, json};

use super::http::Endpoint;
use super::{ProviderError, protocols};
use crate::api::text::one_line;
use crate::config::{FillFormat, Model};

const MAX_FILL_TOKENS: u64 = 128;
/// Once it has written a line, llama.cpp stops after this long.
const LLAMA_CPP_MILLISECONDS: u64 = 700;

pub const FILE_SEPARATOR: &str = "<|file_sep|>";
const END_OF_TEXT: &str = "<|endoftext|>";

/// The tokens with which base models mark the parts of a prompt. None belongs in anybody's code.
pub const MARKERS: &[&str] = &[
    END_OF_TEXT,
    FILE_SEPARATOR,
    "<|fim_prefix|>",
    "<|fim_suffix|>",
    "<|fim_middle|>",
    "<|fim_pad|>",
    "<|repo_name|>",
    "<|im_start|>",
    "<|im_end|>",
    "<fim_prefix>",
    "<fim_suffix>",
    "<fim_middle>",
    "<file_sep>",
    "[PREFIX]",
    "[SUFFIX]",
    "[MIDDLE]",
    "<｜fim▁begin｜>",
    "<｜fim▁hole｜>",
    "<｜fim▁end｜>",
    "<｜end▁of▁sentence｜>",
    "<|EOT|>",
    "<EOT>",
];

/// A text with a gap, and pieces of other files that may help to fill it.
#[derive(Default)]
pub struct Gap {
    pub project: String,
    pub file: String,
    pub before: String,
    pub after: String,
    /// Those that change least often come first, so that the server's prompt cache holds.
    pub pieces: Vec<Excerpt>,
    /// How a line comment starts in this file, for formats that have no place for other files.
    pub comment: &'static str,
}

#[derive(Clone)]
pub struct Excerpt {
    pub file: String,
    pub text: String,
}

pub struct Continuation {
    pub text: String,
    /// Whether the limit on tokens ended it.
    pub is_cut_off: bool,
}

pub struct BaseModel {
    endpoint: Endpoint,
}

impl BaseModel {
    /// This function blocks, because it may load TLS roots.
    pub fn connect(model: &Model) -> Result<Self, ProviderError> {
        Ok(Self { endpoint: Endpoint::new(model)? })
    }

    pub fn model(&self) -> &Model {
        &self.endpoint.model
    }

    /// Returns the model's text for the gap, as it came.
    pub async fn fill(&self, format: Option<FillFormat>, gap: &Gap) -> Result<Continuation, ProviderError> {
        let model = self.model();
        let format = format.map_or_else(|| format_of(model), Ok)?;
        let tokens = model.max_output_tokens.unwrap_or(MAX_FILL_TOKENS);
        let Gap { before, after, .. } = gap;
        let commented = || gap.pieces_as_comments() + before;
        let (prompt, marker_start) = match format {
            FillFormat::LlamaCpp => return self.post("/infill", infill_body(gap, tokens)).await,
            // Ollama takes a request with an empty suffix for a turn of a chat.
            FillFormat::Ollama => {
                let suffix = if after.is_empty() { "\n" } else { after };
                let body =
                    json!({ "prompt": commented(), "suffix": suffix, "options": ollama_options(tokens) });
                return self.post("/api/generate", body).await;
            }
            FillFormat::Mistral | FillFormat::Deepseek => {
                let path =
                    if format == FillFormat::Mistral { "/v1/fim/completions" } else { "/beta/completions" };
                let body =
                    json!({ "prompt": commented(), "suffix": after, "max_tokens": tokens, "temperature": 0 });
                return self.post(path, body).await;
            }
            FillFormat::Qwen => {
                let mut prompt = format!("<|repo_name|>{}\n", gap.project);
                for Excerpt { file, text } in &gap.pieces {
                    prompt += &format!("{FILE_SEPARATOR}{file}\n{text}");
                }
                let file = &gap.file;
                (
                    format!(
                        "{prompt}{FILE_SEPARATOR}{file}\n<|fim_prefix|>{before}<|fim_suffix|>{after}<|fim_middle|>"
                    ),
                    "<|",
                )
            }
            FillFormat::Starcoder => {
                (format!("<fim_prefix>{}<fim_suffix>{after}<fim_middle>", commented()), "<f")
            }
            FillFormat::Codestral => (format!("[SUFFIX]{after}[PREFIX]{}", commented()), "["),
            FillFormat::DeepseekCoder => {
                (format!("<｜fim▁begin｜>{}<｜fim▁hole｜>{after}<｜fim▁end｜>", commented()), "<｜")
            }
        };
        let is_own = |marker: &&str| marker.starts_with(marker_start) || *marker == END_OF_TEXT;
        self.complete(&prompt, &MARKERS.iter().copied().filter(is_own).collect::<Vec<_>>(), tokens).await
    }

    /// Returns the text with which the model goes on from `prompt`, to which no chat template is applied.
    pub async fn go_on(&self, prompt: &str, tokens: u64) -> Result<Continuation, ProviderError> {
        let stops = [FILE_SEPARATOR, END_OF_TEXT, "</s>"];
        if self.model().dialect.name != "ollama" {
            return self.complete(prompt, &stops, tokens).await;
        }
        let mut options = ollama_options(tokens);
        options["stop"] = json!(stops);
        self.post("/api/generate", json!({ "prompt": prompt, "raw": true, "options": options })).await
    }

    async fn complete(
        &self,
        prompt: &str,
        stops: &[&str],
        tokens: u64,
    ) -> Result<Continuation, ProviderError> {
        let base = self.model().api_path().trim_end_matches("/completions");
        let base = if base.is_empty() { "/v1" } else { base };
        let body = json!({ "prompt": prompt, "stop": stops, "max_tokens": tokens, "temperature": 0 });
        self.post_at(&format!("{base}/completions"), body).await
    }

    /// Posts to a path that starts above the server's `/v1`.
    async fn post(&self, path: &str, body: Value) -> Result<Continuation, ProviderError> {
        let root =
            self.model().api_path().trim_end_matches(path).trim_end_matches("/v1").trim_end_matches("/beta");
        self.post_at(&format!("{root}{path}"), body).await
    }

    async fn post_at(&self, path: &str, mut body: Value) -> Result<Continuation, ProviderError> {
        let model = self.model();
        let mut url = model.base_url.clone();
        url.set_path(path);
        body["model"] = json!(model.id);
        body["stream"] = json!(false);
        if let Some(extra) = &model.extra_body {
            protocols::merge(&mut body, extra);
        }
        let answer = self.endpoint.post_for_document(&url, body.to_string().into()).await?;
        let places = ["/content", "/response", "/choices/0/text", "/choices/0/message/content"];
        let text = places.iter().find_map(|place| answer.pointer(place)?.as_str());
        let is_cut_off =
            answer["done_reason"] == "length" || answer["choices"][0]["finish_reason"] == "length";
        text.map(|text| Continuation { text: text.to_owned(), is_cut_off }).ok_or_else(|| {
            let sent = one_line(&self.endpoint.secrets().scrub_line(&answer.to_string()), 100);
            ProviderError::Setup(format!(
                "{} sent no text from {path}. Check the address. It sent: {sent}",
                model.base_url.origin().ascii_serialization()
            ))
        })
    }
}

impl Gap {
    fn pieces_as_comments(&self) -> String {
        let mut comments = String::new();
        for Excerpt { file, text } in &self.pieces {
            for line in [format!("From {file}:").as_str()].into_iter().chain(text.lines()) {
                comments += &format!("{} {line}\n", self.comment);
            }
        }
        comments
    }
}

/// Returns the format that the model's provider or its name stands for.
pub fn format_of(model: &Model) -> Result<FillFormat, ProviderError> {
    let id = model.id.to_lowercase();
    // A maker's dialect goes with its models to other servers, which lack its endpoint.
    let is_own_server = model.is_hosted() || model.has_named_provider;
    Ok(match model.dialect.name {
        "llama.cpp" => FillFormat::LlamaCpp,
        "ollama" => FillFormat::Ollama,
        "mistral" if is_own_server => FillFormat::Mistral,
        "deepseek" if is_own_server => FillFormat::Deepseek,
        _ if id.contains("qwen") || id.contains("sweep") || id.contains("codegemma") => FillFormat::Qwen,
        _ if id.contains("starcoder") || id.contains("granite") => FillFormat::Starcoder,
        _ if id.contains("codestral") => FillFormat::Codestral,
        _ if id.contains("deepseek") => FillFormat::DeepseekCoder,
        _ => {
            let name = &model.name;
            return Err(ProviderError::Setup(format!(
                "It is not known how to ask {name} to fill in text. Set completion.format."
            )));
        }
    })
}

fn ollama_options(tokens: u64) -> Value {
    json!({ "num_predict": tokens, "temperature": 0 })
}

fn infill_body(gap: &Gap, tokens: u64) -> Value {
    let (above, line) = gap.before.split_at(gap.before.rfind('\n').map_or(0, |at| at + 1));
    let extra: Vec<Value> =
        gap.pieces.iter().map(|piece| json!({ "filename": piece.file, "text": piece.text })).collect();
    json!({
        "input_extra": extra,
        "input_prefix": above,
        "prompt": line,
        "input_suffix": gap.after,
        "n_predict": tokens,
        "n_indent": line.len() - line.trim_start().len(),
        "t_max_predict_ms": LLAMA_CPP_MILLISECONDS,
        "cache_prompt": true,
        "temperature": 0,
    })
}
