//! This module has the `web_fetch` and `web_search` tools, and the code that they share.

mod fetch;
mod markdown;
mod search;

use std::time::Duration;

use reqwest::Response;
use reqwest::header::CONTENT_TYPE;

pub use self::fetch::WebFetch;
pub use self::search::WebSearch;
use super::ToolError;
use crate::sys::http::root_cause;

const TIME_LIMIT: Duration = Duration::from_secs(45);
const MAX_BODY_BYTES: usize = 5 << 20;

async fn in_time<T>(work: impl Future<Output = Result<T, ToolError>>) -> Result<T, ToolError> {
    let late = |_| Err(ToolError(format!("There was no whole answer within {} s.", TIME_LIMIT.as_secs())));
    tokio::time::timeout(TIME_LIMIT, work).await.unwrap_or_else(late)
}

fn failure(error: reqwest::Error) -> ToolError {
    ToolError(format!("The request failed: {}.", root_cause(&error.without_url())))
}

/// Returns the response's body, decoded in the character set that the server names.
async fn text_of(mut response: Response) -> Result<String, ToolError> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(failure)? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_BODY_BYTES {
            return Err(ToolError(format!("The answer is over the limit of {} MiB.", MAX_BODY_BYTES >> 20)));
        }
    }
    let mut whole = http::Response::new(body);
    if let Some(kind) = response.headers().get(CONTENT_TYPE) {
        whole.headers_mut().insert(CONTENT_TYPE, kind.clone());
    }
    Response::from(whole).text().await.map_err(failure)
}
