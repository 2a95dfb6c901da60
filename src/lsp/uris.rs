//! Editors spell one file in several ways, so documents are keyed by path and not by URI.

use std::path::{Path, PathBuf};

use tower_lsp::lsp_types::Url;

/// Neovim gives every buffer without a name the URI `file://`.
pub const NAMELESS: &str = "untitled:nameless";

/// Returns a normalised path, or the URI itself for a buffer that has no file.
pub fn key_of(uri: &Url) -> PathBuf {
    match uri.to_file_path() {
        Ok(path) if uri.scheme() == "file" && path.parent().is_none() => NAMELESS.into(),
        Ok(path) if uri.scheme() == "file" => path_clean::clean(path),
        _ => uri.as_str().into(),
    }
}

pub fn folder_of(uri: &Url) -> Option<PathBuf> {
    uri.to_file_path().ok().filter(|_| uri.scheme() == "file").map(path_clean::clean)
}

pub fn uri_of(path: &Path) -> Option<Url> {
    Url::from_file_path(path).ok()
}

/// Returns the URI for a key. This is the inverse of `key_of`.
pub fn uri_of_key(key: &Path) -> Option<Url> {
    uri_of(key).or_else(|| key.to_str().filter(|&name| name != NAMELESS)?.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_editors_spelling_gives_one_key() {
        let key = |uri: &str| key_of(&uri.parse().unwrap());
        for uri in ["file:///p/[id]%20%C3%A9", "file:///p/%5bid%5d%20%c3%a9", "file:///p//x/../[id] é"] {
            assert_eq!(key(uri).to_str(), Some("/p/[id] é"));
        }
        assert_eq!(key("untitled:/p/new"), Path::new("untitled:/p/new"));
        assert_eq!(key("file://"), Path::new(NAMELESS));
    }
}
