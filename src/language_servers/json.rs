//! Servers differ in what they leave out, so their answers are read as loose JSON.

use std::path::PathBuf;

use serde_json::Value;
use url::Url;

pub fn one_or_many(result: &Value) -> &[Value] {
    match result {
        Value::Null => &[],
        Value::Array(all) => all,
        one => std::slice::from_ref(one),
    }
}

pub fn path_of(uri: &Value) -> Option<PathBuf> {
    let uri = Url::parse(uri.as_str()?).ok().filter(|uri| uri.scheme() == "file")?;
    uri.to_file_path().ok().map(path_clean::clean)
}

pub fn line_of(range: &Value) -> usize {
    range["start"]["line"].as_u64().unwrap_or(0).min(u32::MAX.into()) as usize
}
