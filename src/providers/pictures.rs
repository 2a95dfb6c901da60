//! A refused picture would spoil every later request. This module finds out which one it is, and leaves that out.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::ProviderError;
use crate::api::text::shorten;
use crate::api::{Content, Image, Message, ToolResult};

const IN_PLACE_OF_IMAGE: &str = "[An image, left out because your server does not accept it.]";
/// This many pictures are left out one at a time, before all are.
const MAX_SINGLE_TRIES: usize = 3;
/// A smaller picture is hardly why a request is too large.
const LARGE_PICTURE_BYTES: usize = 256 << 10;
/// The size of a picture is near the start of its file.
const HEADER_CHARS: usize = 256 << 10;

pub fn digest_of(image: &Image) -> u64 {
    let mut hasher = DefaultHasher::new();
    image.base64.hash(&mut hasher);
    hasher.finish()
}

pub fn pictures_in(messages: &[Message]) -> impl Iterator<Item = &Image> {
    messages.iter().flat_map(Message::content).filter_map(Content::image)
}

/// Returns the sets of pictures that may have caused the error, the likeliest first.
pub fn suspects(messages: &[Message], accepted: &HashSet<u64>, error: &ProviderError) -> Vec<Vec<u64>> {
    let (mut new, old): (Vec<&Image>, Vec<&Image>) =
        pictures_in(messages).partition(|image| !accepted.contains(&digest_of(image)));
    let names_pictures = error.to_string().to_lowercase().contains("image");
    match error {
        ProviderError::Refused { .. } | ProviderError::NotFound { .. } => {}
        // Ollama refuses an image with a server error.
        ProviderError::Busy { status: Some(500), .. } if names_pictures => {}
        // Where earlier pictures take up more, compression makes room.
        ProviderError::TooLarge(_) => {
            let earlier_bytes: usize = old.iter().map(|image| image.base64.len()).sum();
            new.retain(|image| image.base64.len() > LARGE_PICTURE_BYTES.max(earlier_bytes));
        }
        _ => return Vec::new(),
    }
    new.sort_by_cached_key(|image| std::cmp::Reverse((longest_side(image), image.base64.len())));
    let mut digests: Vec<u64> = new.into_iter().map(digest_of).collect();
    digests.dedup();
    let mut sets: Vec<Vec<u64>> = digests.iter().take(MAX_SINGLE_TRIES).map(|&digest| vec![digest]).collect();
    if digests.len() > 1 {
        sets.push(digests);
    }
    // A server may limit how many pictures a request has, or how large they may be once there are many.
    if names_pictures && !old.is_empty() {
        sets.push(old.into_iter().map(digest_of).collect());
    }
    sets
}

fn size_of(image: &Image) -> Option<imagesize::ImageSize> {
    let header = BASE64_STANDARD.decode(image.base64.get(..HEADER_CHARS).unwrap_or(&image.base64));
    imagesize::blob_size(&header.ok()?).ok()
}

fn longest_side(image: &Image) -> usize {
    // A picture that cannot be read is the likeliest of all.
    size_of(image).map_or(usize::MAX, |size| size.width.max(size.height))
}

/// A picture in a history has no name, so the user is told its place among the others, and its size.
pub fn describe(messages: &[Message], digests: &[u64]) -> String {
    let total = pictures_in(messages).count();
    let meant = (1..).zip(pictures_in(messages)).filter(|(_, image)| digests.contains(&digest_of(image)));
    let describe = |(number, image): (usize, &Image)| {
        let size =
            size_of(image).map_or("damaged".to_owned(), |size| format!("{}×{}", size.width, size.height));
        format!("number {number} of {total}, {size}")
    };
    shorten(&meant.map(describe).collect::<Vec<_>>().join("; "), 120)
}

pub fn without(message: &Message, refused: &HashSet<u64>) -> Message {
    let kept = |piece: &Content| match piece.image() {
        Some(image) if refused.contains(&digest_of(image)) => Content::Text(IN_PLACE_OF_IMAGE.to_owned()),
        _ => piece.clone(),
    };
    let content = message.content().iter().map(kept).collect();
    match message.clone() {
        Message::User(_) => Message::User(content),
        Message::Tool(result) => Message::Tool(ToolResult { content, ..result }),
        reply => reply,
    }
}
