//! The settings for ghost text and next edits.

use serde_json::Value;
use strum::VariantNames;

use super::values::{Outcome, text};

#[derive(Clone, Debug)]
pub struct PredictionSettings {
    pub offers_next_edits: bool,
    /// With no model named, no text is sent anywhere.
    pub next_edit_model: Option<String>,
    pub completion_model: Option<String>,
    /// With none, the provider and the model's name decide.
    pub format: Option<FillFormat>,
    /// Editors' names for the languages whose text goes to neither model.
    pub disabled_languages: Vec<String>,
}

/// How a server is asked to fill in the middle of a text: through an endpoint of its own, or through OpenAI-style
/// completions with the template of a family of models.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::Display, VariantNames)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum FillFormat {
    #[strum(serialize = "llama.cpp")]
    LlamaCpp,
    Ollama,
    Mistral,
    Deepseek,
    Qwen,
    Starcoder,
    Codestral,
    DeepseekCoder,
}

impl Default for PredictionSettings {
    fn default() -> Self {
        Self {
            offers_next_edits: true,
            next_edit_model: None,
            completion_model: None,
            format: None,
            disabled_languages: Vec::new(),
        }
    }
}

impl PredictionSettings {
    pub(super) fn set_format(&mut self, value: &Value) -> Outcome {
        let unknown = |_| format!("must be one of {}", FillFormat::VARIANTS.join(", "));
        self.format = Some(text(value)?.parse().map_err(unknown)?);
        Ok(())
    }

    pub fn is_disabled_for(&self, language: &str) -> bool {
        self.disabled_languages.iter().any(|disabled| disabled.eq_ignore_ascii_case(language))
    }
}
