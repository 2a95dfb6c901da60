//! Why a model did not answer. Each message is one line that says what to do.

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ProviderError {
    #[error("No model is set. Set OPENAI_MODEL, with OPENAI_API_KEY or OPENAI_BASE_URL, and start again.")]
    NoModel,
    #[error("The model's address is unknown. Set OPENAI_BASE_URL, or fix the settings that were reported.")]
    NoAddress,
    #[error("No API key. Set {variable} and start again.")]
    NoKey { variable: String },
    #[error("The API key was refused. Check {variable}. The server said: {detail}")]
    KeyRefused { variable: String, detail: String },
    #[error(
        "Cannot reach {address}: {cause}. Check OPENAI_BASE_URL or model.baseUrl, and that the server is up."
    )]
    Unreachable { address: String, cause: String },
    #[error("Not found (404). Check the model's name and the address {address}. The server said: {detail}")]
    NotFound { address: String, detail: String },
    #[error("The model's server answered {status}: {detail}")]
    Status { status: u16, detail: String },
    #[error("The model's server reported an error: {0}")]
    InStream(String),
    #[error("The model's reply broke off ({0}), so nothing in it was run. Prompt again to go on.")]
    BrokenOff(String),
    #[error("Cannot set up the model: {0}")]
    Setup(String),
}
