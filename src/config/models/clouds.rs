//! A cloud serves several makers' models at an address of the user's own. This module works out that address, and
//! the protocol that the model speaks there.

use url::Url;

use super::Protocol;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cloud {
    Azure,
    Bedrock,
    Vertex,
}

impl Cloud {
    /// Returns the address that the cloud's usual variables give. An error names the variable that is missing.
    pub(super) fn address(self, variable: impl Fn(&str) -> Option<String>) -> Result<String, &'static str> {
        let required = |name: &'static str| variable(name).ok_or(name);
        Ok(match self {
            Self::Azure => required("AZURE_OPENAI_ENDPOINT")?,
            Self::Bedrock => {
                let region =
                    required("AWS_REGION").or_else(|name| variable("AWS_DEFAULT_REGION").ok_or(name))?;
                format!("https://bedrock-runtime.{region}.amazonaws.com")
            }
            Self::Vertex => {
                let project = required("GOOGLE_CLOUD_PROJECT")?;
                let location = variable("GOOGLE_CLOUD_LOCATION").unwrap_or_else(|| "global".to_owned());
                let region = if location == "global" { String::new() } else { format!("{location}-") };
                format!(
                    "https://{region}aiplatform.googleapis.com/v1/projects/{project}/locations/{location}"
                )
            }
        })
    }

    /// Adds the path for the model's maker, unless the address has one, and returns the protocol that is spoken there.
    pub(super) fn route(self, url: &mut Url, id: &str) -> Protocol {
        let is_claude = id.to_lowercase().contains("claude");
        let path = url.path().trim_end_matches('/').to_owned();
        match self {
            Self::Vertex if !path.contains("/publishers/") => {
                url.set_path(&format!(
                    "{path}/publishers/{}",
                    if is_claude { "anthropic" } else { "google" }
                ));
            }
            Self::Azure | Self::Bedrock if path.is_empty() => {
                url.set_path(if is_claude { "/anthropic" } else { "/openai/v1" });
            }
            _ => {}
        }
        match self {
            _ if url.path().contains("/anthropic") => Protocol::Anthropic,
            Self::Vertex => Protocol::Gemini,
            Self::Azure if !path.contains("/deployments/") => Protocol::Responses,
            Self::Azure | Self::Bedrock => Protocol::ChatCompletions,
        }
    }

    /// Returns the command that prints a token, where the cloud takes no lasting key.
    pub(super) fn key_command(self) -> Option<&'static str> {
        (self == Self::Vertex).then_some("gcloud auth print-access-token")
    }
}
