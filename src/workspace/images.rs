//! This module reads pictures on disk, in the formats that every provider takes.

use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::{FileError, Workspace, disk};
use crate::api::Image;
use crate::sys::blocking;

/// Anthropic takes 5 MB of Base64, and the others more.
pub const MAX_IMAGE_BYTES: u64 = 3_750_000;
const EXTENSIONS: &[&str] = &["png", "jpg", "jpeg", "gif", "webp"];
/// Servers check the type against the content, and names often lie about it.
const TYPES: &[(usize, &[u8], &str)] =
    &[(0, b"\x89PNG", "png"), (0, b"\xff\xd8\xff", "jpeg"), (0, b"GIF8", "gif"), (8, b"WEBP", "webp")];

impl Workspace {
    /// Reads a picture, or returns `None` if the file is not one.
    pub async fn read_image(&self, path: &Path) -> Result<Option<Image>, FileError> {
        let extension = path.extension().unwrap_or_default();
        if !path.is_absolute() || !EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)) {
            return Ok(None);
        }
        let path = path.to_owned();
        blocking::run(move || {
            if disk::regular_file(&path)?.len() > MAX_IMAGE_BYTES {
                return Err(FileError::ImageTooLarge);
            }
            Ok(as_image(&std::fs::read(path)?))
        })
        .await
    }
}

/// Returns the bytes as an image, or `None` unless they are a picture that every provider takes.
pub fn as_image(bytes: &[u8]) -> Option<Image> {
    let (.., kind) =
        TYPES.iter().find(|(at, mark, _)| bytes.get(*at..).is_some_and(|rest| rest.starts_with(mark)))?;
    if bytes.len() as u64 > MAX_IMAGE_BYTES {
        return None;
    }
    Some(Image { media_type: format!("image/{kind}"), base64: BASE64_STANDARD.encode(bytes).into() })
}
