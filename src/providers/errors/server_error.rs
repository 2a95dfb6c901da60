//! This module reads a server's error in any provider's format, and decides which kind of error it is.

use reqwest::header::HeaderMap;
use serde_json::Value;

use super::{ProviderError, delay};
use crate::config::{KeySource, Model};
use crate::sys::Secrets;

// The phrases in these lists are looked for in the whole error object, in lower case.
const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "exceeds the context window",
    "prompt is too long",
    "exceed context limit",
    "exceeds the maximum number of tokens",
    "input token count",
    "maximum context length",
    "range of input length should be",
    "context window exceeds limit",
    "maximum prompt length",
    "reduce the length of the messages",
    "exceed_context_size_error",
    "exceeds the available context size",
    "context size has been exceeded",
    "greater than the context length",
    "longer than the maximum model length",
    "longer than the model's context length",
    "exceeds the context length",
    "input is too long",
    "exceeded model token limit",
    "prompt too long",
];
const POLICY: &[&str] = &[
    "policy_violation",
    "policyviolation",
    "usage policy",
    "was flagged",
    "content management policy",
    "bio_policy",
    "cyber_policy",
    "data_residency_mismatch",
    "content_filter",
    "data_inspection_failed",
    "datainspectionfailed",
];
const BAD_SIGNATURE: &[&str] = &[
    "invalid `signature`",
    "invalid signature in thinking",
    "invalid `data` in `redacted_thinking`",
    "blocks in the latest assistant message cannot be modified",
    "invalid_encrypted_content",
    "encrypted content could not be",
    "thought signature",
];
const QUOTA: &[&str] = &[
    "insufficient_quota",
    "insufficient balance",
    "credit balance is too low",
    "billing_error",
    "billing_hard_limit",
    "arrearage",
    "freetieronly",
    "spend limit",
    "spending limit",
    "usage limit",
    "usage_limit_exceeded",
    "perday",
    "tokens per day",
    "requests per day",
];
/// DashScope words a per-minute limit as spent quota, and these phrases tell the two apart.
const THROTTLING: &[&str] = &["#token-limit", "allocated quota exceeded", "allocationquota\""];
const BAD_KEY: &[&str] = &["api_key_invalid", "invalid_api_key", "invalidapikey", "authentication_error"];
/// These phrases mark a permanent error. llama.cpp gives status 500 for what its flags or its model cannot do.
const PERMANENT: &[&str] = &["--jinja", "is not supported"];

/// The status that an error inside a stream stands for, by its type or code.
const STATUSES: &[(&str, u16)] = &[
    ("rate_limit", 429),
    ("throttling", 429),
    ("resource_exhausted", 429),
    ("overloaded", 529),
    ("permission", 403),
    ("request_too_large", 413),
    ("invalid", 400),
    ("badrequest", 400),
    ("datainspection", 400),
];
const MINIMAX_STATUSES: &[(u64, u16)] = &[(1002, 429), (1004, 401), (1008, 402), (2056, 402), (2013, 400)];

#[derive(Debug, Default)]
pub struct ServerError {
    /// The HTTP status, which is `None` for an error inside a response that began successfully.
    status: Option<u16>,
    headers: HeaderMap,
    /// The body as JSON, or as one string if it was not JSON.
    body: Value,
}

impl ServerError {
    pub fn from_response(status: u16, headers: HeaderMap, body: &str) -> Self {
        // MiMo frames its errors as events, and Gemini may put them in a list.
        let json = serde_json::from_str(body.trim().trim_start_matches("data:"));
        let body = match json.unwrap_or_else(|_| Value::from(body)) {
            Value::Array(items) => items.into_iter().next().unwrap_or_default(),
            body => body,
        };
        Self { status: Some(status).filter(|status| !(200..300).contains(status)), headers, body }
    }

    pub fn from_event(body: Value) -> Self {
        Self { body, ..Self::default() }
    }

    /// Returns whether this JSON reports an error, in any protocol.
    pub fn is_in(event: &Value) -> bool {
        let has_error = |place: &Value| match &place["error"] {
            Value::Object(fields) => fields.values().any(|value| !value.is_null() && value != ""),
            error => error.as_str().is_some_and(|text| !text.is_empty()),
        };
        has_error(event)
            || has_error(&event["choices"][0])
            || ["error", "response.failed"].iter().any(|&kind| event["type"] == kind)
            || event["object"] == "error"
            || event["base_resp"]["status_code"].as_u64().is_some_and(|code| code != 0)
    }

    /// Returns whether the server rejected a tool call. Groq checks a call's arguments itself, and such an error is
    /// meant for the model and is no fault of the server's.
    pub fn is_about_a_call(&self) -> bool {
        self.details()["code"] == "tool_use_failed"
    }

    pub fn body(&self) -> &Value {
        &self.body
    }

    /// Returns the object that holds the error's message and code.
    pub fn details(&self) -> &Value {
        let places = ["/error", "/response/error", "/choices/0/error", "/base_resp"];
        places
            .iter()
            .filter_map(|place| self.body.pointer(place))
            .find(|found| found.is_object())
            .unwrap_or(&self.body)
    }

    pub fn message(&self) -> String {
        let details = self.details();
        let text = |place: &&str| details.pointer(place)?.as_str().filter(|text| !text.is_empty());
        let main = ["/message", "/status_msg", "/error", "/detail", ""].iter().find_map(text);
        let main = main.map_or_else(|| details.to_string(), str::to_owned);
        // OpenRouter and MiMo keep the real reason in a separate field.
        let reason = ["/metadata/raw", "/param"].iter().filter_map(text).find(|text| text.contains(' '));
        reason.map_or(main.clone(), |reason| format!("{main}: {reason}"))
    }

    fn status(&self) -> Option<u16> {
        let details = self.details();
        let number = |field: &&str| details[field].as_u64().or_else(|| details[field].as_str()?.parse().ok());
        let stated = ["status_code", "code", "status"].iter().find_map(number).and_then(http_status_for);
        let names = format!("{} {} {}", details["code"], details["type"], details["status"]).to_lowercase();
        let named = STATUSES.iter().find(|(name, _)| names.contains(*name)).map(|&(_, status)| status);
        self.status.or(stated).or(named)
    }

    pub fn explain(&self, model: &Model, secrets: &Secrets) -> ProviderError {
        let status = self.status();
        let everything = self.details().to_string().to_lowercase();
        let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| everything.contains(phrase));
        let mut detail = secrets.scrub_line(&self.message());
        if detail.is_empty() {
            detail = "it gave no reason".to_owned();
        }
        if mentions(POLICY) {
            return ProviderError::Declined(detail.trim_end_matches('.').to_owned());
        }
        if status != Some(429) && mentions(OVERFLOW) {
            return ProviderError::Overflow(detail);
        }
        if status == Some(413) {
            return ProviderError::TooLarge(detail);
        }
        if matches!(status, None | Some(400)) && mentions(BAD_SIGNATURE) {
            return ProviderError::BadSignature(detail);
        }
        if status == Some(402) || (mentions(QUOTA) && !mentions(THROTTLING)) {
            return ProviderError::Quota(detail);
        }
        if status == Some(401)
            || mentions(BAD_KEY)
            || (status == Some(403) && mentions(&["key", "auth", "token"]))
        {
            return key_error(&model.key, detail);
        }
        let is_transient = match self.headers.get("x-should-retry").map(|value| value.as_bytes()) {
            Some(b"true") => true,
            Some(b"false") => false,
            _ => matches!(status, None | Some(408 | 409 | 429 | 500 | 502..)) && !mentions(PERMANENT),
        };
        match status {
            _ if is_transient => {
                let delay =
                    delay::in_headers(&self.headers).or_else(|| delay::in_error(self.details(), &detail));
                ProviderError::Busy { status, detail, delay }
            }
            Some(404) => ProviderError::NotFound { address: model.address(), detail },
            _ => ProviderError::Refused { status, detail },
        }
    }
}

/// Returns the HTTP status that a numeric code in an error's body stands for. MiniMax has codes of its own.
fn http_status_for(code: u64) -> Option<u16> {
    match MINIMAX_STATUSES.iter().find(|(known, _)| *known == code) {
        Some(&(_, status)) => Some(status),
        None => (400..600).contains(&code).then_some(code as u16),
    }
}

fn key_error(source: &KeySource, detail: String) -> ProviderError {
    let advice = match source {
        KeySource::Missing(wanted) => {
            return ProviderError::Setup(format!(
                "No API key. Set {wanted} and start again. The server said: {detail}"
            ));
        }
        KeySource::Given(place, _) => format!("Check {place}."),
        KeySource::Command(_) => "Check what keyCommand prints.".to_owned(),
        KeySource::Login(_) => "Run `emend login` again.".to_owned(),
    };
    ProviderError::KeyRefused { advice, detail }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::providers::testing::model;

    fn explained(status: u16, body: &str) -> ProviderError {
        ServerError::from_response(status, HeaderMap::new(), body)
            .explain(&model("responses"), &Secrets::default())
    }

    fn saying(status: u16, message: &str) -> ProviderError {
        explained(status, &json!({ "error": { "message": message } }).to_string())
    }

    #[test]
    fn every_providers_overflow_is_one_kind() {
        for message in [
            "Your input exceeds the context window of this model",
            "prompt is too long: 9 tokens > 8 maximum",
            "input length and `max_tokens` exceed context limit: 8 + 2 > 9",
            "The input token count (9) exceeds the maximum",
            "This model's Maximum Context Length is 8 tokens",
            "Range of input length should be [1, 8]",
            "Prompt contains 9 tokens, too large for model with 8 maximum context length",
            "invalid params, context window exceeds limit",
            "This model's maximum prompt length is 8",
            "Please reduce the length of the messages",
        ] {
            assert_eq!(saying(400, message), ProviderError::Overflow(message.to_owned()));
        }
    }

    #[test]
    fn only_what_may_pass_is_tried_again() {
        let retried = |error: ProviderError| error.retries(1) == 1;
        assert!([408, 409, 429, 500, 502, 503, 529].into_iter().all(|status| retried(saying(status, "a"))));
        assert!(
            ![400, 401, 402, 403, 404, 413, 422, 501].into_iter().any(|status| retried(saying(status, "a")))
        );
        assert!(retried(explained(502, "<html>Bad gateway</html>")));
        assert!(!retried(saying(500, "tools param requires --jinja flag")));
        for (status, advice) in [(500, "false"), (400, "true")] {
            let headers =
                HeaderMap::from_iter([("x-should-retry".parse().unwrap(), advice.parse().unwrap())]);
            let error = ServerError::from_response(status, headers, "")
                .explain(&model("responses"), &Secrets::default());
            assert_eq!(retried(error).to_string(), advice);
        }
    }

    #[test]
    fn spent_quota_is_told_from_a_rate_limit() {
        let gemini = |quota: &str| {
            let details = json!([{ "violations": [{ "quotaId": quota }] }, { "retryDelay": "45s" }]);
            explained(
                429,
                &json!([{ "error": { "message": "You exceeded your quota", "details": details } }])
                    .to_string(),
            )
        };
        assert_eq!(gemini("RequestsPerMinute").delay().map(|delay| delay.as_secs()), Some(45));
        let dashscope = r#"{"error":{"code":"insufficient_quota","message":"See error-code#token-limit"}}"#;
        assert_eq!(explained(429, dashscope).outage(), Some("rate limited"));
        for error in [
            gemini("RequestsPerDayPerProject"),
            explained(429, r#"{"error":{"code":"insufficient_quota"}}"#),
            saying(400, "Your credit balance is too low"),
            saying(500, "insufficient balance (1008)"),
        ] {
            assert!(matches!(error, ProviderError::Quota(_)), "{error}");
        }
    }

    #[test]
    fn the_real_reason_is_found_wherever_it_is_kept() {
        for (body, reason) in [
            (
                r#"data: {"error":{"message":"Param Incorrect","param":"pass it back"}}"#,
                "Param Incorrect: pass it back",
            ),
            (r#"{"error":{"message":"Upstream","metadata":{"raw":"bad tool"}}}"#, "Upstream: bad tool"),
            (r#"{"detail":"no such thing"}"#, "no such thing"),
            (r#"{"error":"plain"}"#, "plain"),
            ("not\nJSON", "not JSON"),
        ] {
            assert_eq!(
                explained(400, body).to_string(),
                format!("The model's server answered 400: {reason}")
            );
        }
        let bad_key = explained(400, r#"{"error":{"details":[{"reason":"API_KEY_INVALID"}]}}"#);
        assert!(bad_key.to_string().contains("API key"), "{bad_key}");
    }
}
