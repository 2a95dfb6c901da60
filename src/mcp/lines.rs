//! rmcp passes over a line that it cannot parse, and the call that the line answers would wait for its timeout. This
//! module mends such a line, or puts an error for that call in its place.

use std::io;

use bytes::Bytes;
use futures::{StreamExt, stream};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio_util::io::StreamReader;

use crate::sys::json::{self, Surrogates};

/// A longer line is passed on in pieces and as it is, for rmcp to refuse.
const MAX_LINE_BYTES: u64 = 16 << 20;
const PARSE_ERROR: i32 = -32700;

pub fn mended(output: impl AsyncRead + Send + Unpin + 'static) -> impl AsyncRead + Send + Unpin + 'static {
    let lines = stream::try_unfold((BufReader::new(output), true), async |(mut output, is_line_start)| {
        let mut line = Vec::new();
        if (&mut output).take(MAX_LINE_BYTES).read_until(b'\n', &mut line).await? == 0 {
            return io::Result::Ok(None);
        }
        let is_ended = line.ends_with(b"\n");
        let line = if is_line_start && is_ended { mend(&line).into_bytes() } else { line };
        Ok(Some((Bytes::from(line), (output, is_ended))))
    });
    StreamReader::new(lines.boxed())
}

fn mend(line: &[u8]) -> String {
    let line = Surrogates::default().mend(&String::from_utf8_lossy(line));
    let Err(problem) = json::parse::<serde_json::Value>(&line) else { return line };
    let Some(id) = id_of_response(&line) else {
        tracing::info!(%problem, bytes = line.len(), "skipped a line from an MCP server");
        // rmcp would only parse the line again, which can take much memory.
        return "\n".to_owned();
    };
    let error =
        json!({ "code": PARSE_ERROR, "message": format!("its answer is not valid JSON ({problem})") });
    format!("{}\n", json!({ "jsonrpc": "2.0", "id": id, "error": error }))
}

/// The message's own id comes before its result, or else at its very end. Others may be inside the result.
fn id_of_response(line: &str) -> Option<u64> {
    const FIELD: &str = "\"id\"";
    let body = line.find("\"result\"").or_else(|| line.find("\"error\""))?;
    let at =
        line[..body].find(FIELD).or_else(|| line.rfind(FIELD)).filter(|_| line.contains("\"jsonrpc\""))?;
    let value = line[at + FIELD.len()..].trim_start().strip_prefix(':')?.trim_start();
    value.split(|character: char| !character.is_ascii_digit()).next()?.parse().ok()
}
