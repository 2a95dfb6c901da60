//! The ways in which servers say how long to wait.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::Value;

pub fn in_headers(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let until = |date: &str| {
        Some(httpdate::parse_http_date(date).ok()?.duration_since(SystemTime::now()).unwrap_or_default())
    };
    if let Some(time) = header("retry-after-ms").and_then(seconds) {
        return Some(time / 1_000);
    }
    let value = header("retry-after")?;
    seconds(value).or_else(|| until(value))
}

/// Returns the delay that an error asks for. Gemini states it among the details, while inside a stream OpenAI gives
/// it only in the message.
pub fn in_error(error: &Value, message: &str) -> Option<Duration> {
    let stated =
        error["details"].as_array().into_iter().flatten().find_map(|detail| detail["retryDelay"].as_str());
    let written = || message.split_once("try again in ")?.1.split(' ').next();
    humantime::parse_duration(stated.or_else(written)?.trim_end_matches('.')).ok()
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.parse().ok()?).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn milliseconds(headers: &[(&str, &str)]) -> Option<u128> {
        let headers = headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        in_headers(&headers.collect()).map(|time| time.as_millis())
    }

    #[test]
    fn every_form_of_header_is_read() {
        assert_eq!(milliseconds(&[("retry-after", "9"), ("retry-after-ms", "250")]), Some(250));
        assert_eq!(milliseconds(&[("retry-after", "1.5")]), Some(1_500));
        assert_eq!(milliseconds(&[("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT")]), Some(0));
        let later = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3_600));
        assert!(milliseconds(&[("retry-after", &later)]).unwrap() > 3_000_000);
        for nonsense in ["-1", "NaN", "1e300", "soon"] {
            assert_eq!(milliseconds(&[("retry-after", nonsense)]), None);
        }
    }

    #[test]
    fn a_delay_is_found_in_the_error_itself() {
        let gemini = json!({ "details": [{ "violations": [] }, { "retryDelay": "45.5s" }] });
        assert_eq!(in_error(&gemini, ""), Some(Duration::from_millis(45_500)));
        assert_eq!(
            in_error(&Value::Null, "Please try again in 20ms. Visit"),
            Some(Duration::from_millis(20))
        );
        assert_eq!(
            in_error(&Value::Null, "Please try again in 1m12.5s."),
            Some(Duration::from_millis(72_500))
        );
        assert_eq!(in_error(&Value::Null, "Please try again in a while."), None);
    }
}
