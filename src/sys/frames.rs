//! This module reads and writes `Content-Length` frames, and recovers after a bad frame.

use std::io;

use serde::Serialize;
use serde_json::Value;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt};

use super::json;

const MAX_FRAME_BYTES: u64 = 64 << 20;
const MAX_HEADER_BYTES: u64 = 64 << 10;
/// This much is kept of each end of a message that is too large, because a document's URI stands before its text or
/// after it.
const KEPT_END_BYTES: u64 = 64 << 10;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BadFrame {
    #[error("a message had no valid Content-Length")]
    Header,
    /// This variant holds the URI of the document that the message was about, if one was found.
    #[error("a message was over the limit of {} MiB, or of a million values", MAX_FRAME_BYTES >> 20)]
    TooLarge(Option<String>),
    #[error("a message was not valid JSON: {0}")]
    Json(String),
}

/// Reads the next message. The end of input is an error.
pub async fn read(input: &mut (impl AsyncBufRead + Unpin)) -> io::Result<Result<Value, BadFrame>> {
    let mut length = None::<u64>;
    let mut has_headers = false;
    loop {
        let mut line = Vec::new();
        if (&mut *input).take(MAX_HEADER_BYTES).read_until(b'\n', &mut line).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let line = String::from_utf8_lossy(&line).to_ascii_lowercase();
        // The body of a bad frame may stand before the header, on the same line.
        if let Some((_, value)) = line.rsplit_once("content-length:") {
            length = value.trim().parse().ok();
        }
        let is_blank = line.trim().is_empty();
        if is_blank && has_headers {
            break;
        }
        has_headers = !is_blank;
    }
    let Some(length) = length else { return Ok(Err(BadFrame::Header)) };
    let mut body = Vec::new();
    if length > MAX_FRAME_BYTES {
        (&mut *input).take(KEPT_END_BYTES).read_to_end(&mut body).await?;
        tokio::io::copy(&mut (&mut *input).take(length - 2 * KEPT_END_BYTES), &mut tokio::io::sink()).await?;
        input.take(KEPT_END_BYTES).read_to_end(&mut body).await?;
        return Ok(Err(BadFrame::TooLarge(uri_in(&String::from_utf8_lossy(&body)))));
    }
    input.take(length).read_to_end(&mut body).await?;
    if json::check_size(&body).is_err() {
        return Ok(Err(BadFrame::TooLarge(uri_in(&String::from_utf8_lossy(&body)))));
    }
    let parsed = serde_json::from_slice(&body).or_else(|_| serde_json::from_str(&repaired(&body)));
    Ok(parsed.map_err(|error| BadFrame::Json(error.to_string())))
}

pub async fn write(output: &mut (impl AsyncWrite + Unpin), message: &impl Serialize) -> io::Result<()> {
    let body = serde_json::to_string(message)?;
    output.write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes()).await?;
    output.flush().await
}

/// Finds the `uri` in the two ends of a message. Quotes in a document's text are escaped, so only a real key is
/// found.
fn uri_in(ends: &str) -> Option<String> {
    ends.split(r#""uri""#).skip(1).find_map(|rest| {
        serde_json::Deserializer::from_str(rest.trim_start().strip_prefix(':')?).into_iter().next()?.ok()
    })
}

/// Replaces what is not valid Unicode. Editors send what their buffers hold, valid or not, and dropping a change
/// would put emend's copy out of sync. Each replacement is as wide as the editor counts the original.
fn repaired(body: &[u8]) -> String {
    let text: String = body
        .utf8_chunks()
        .map(|chunk| chunk.valid().to_owned() + &"?".repeat(chunk.invalid().len()))
        .collect();
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut result = String::with_capacity(text.len());
    let mut rest = text.as_str();
    while let Some(at) = rest.find('\\') {
        let (before, escape) = rest.split_at(at);
        let (length, is_lone_surrogate) = match (unit(escape), escape.get(6..).and_then(unit)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => (12, false),
            (Some(0xd800..=0xdfff), _) => (6, true),
            _ => (if escape.starts_with("\\\\") { 2 } else { 1 }, false),
        };
        result.extend([before, if is_lone_surrogate { "\u{fffd}" } else { &escape[..length] }]);
        rest = &escape[length..];
    }
    result + rest
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn frame(body: &[u8]) -> Vec<u8> {
        [format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat()
    }

    #[tokio::test]
    async fn text_that_is_not_unicode_keeps_its_width() {
        let input = frame(b"[\"\\ud83d \\ud83d\\ude00 \\\\ud83d \\ude00\", \"a\xe9\xe9b\"]");
        assert_eq!(read(&mut &input[..]).await.unwrap(), Ok(json!(["\u{fffd} 😀 \\ud83d \u{fffd}", "a??b"])));
    }

    #[tokio::test]
    async fn a_message_of_too_many_values_names_its_document() {
        let input =
            frame(format!(r#"{{"uri": "file:///a", "changes": [{}0]}}"#, "{},".repeat(300_000)).as_bytes());
        assert_eq!(
            read(&mut &input[..]).await.unwrap(),
            Err(BadFrame::TooLarge(Some("file:///a".to_owned())))
        );
    }

    #[tokio::test]
    async fn the_frame_after_a_bad_one_is_read() {
        let huge = frame(&vec![b' '; MAX_FRAME_BYTES as usize + 1]);
        let input = [&b"Content-Length: many\r\n\r\n{}"[..], &frame(b"1"), &huge, &frame(b"2")].concat();
        let mut input = &input[..];
        for expected in [Err(BadFrame::Header), Ok(json!(1)), Err(BadFrame::TooLarge(None)), Ok(json!(2))] {
            assert_eq!(read(&mut input).await.unwrap(), expected);
        }
        assert!(read(&mut input).await.is_err());
    }
}
