//! A place is a line of a buffer, or of a file that is not open.

use std::path::PathBuf;

use crate::api::Location;
use crate::workspace::Buffers;

#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    /// A buffer's key, or the path of a file that is not open.
    pub key: PathBuf,
    pub line: usize,
}

impl Place {
    pub fn of(at: &Location, buffers: &Buffers) -> Self {
        Self { key: buffers.at(&at.path).map_or_else(|| at.path.clone(), |buffer| buffer.key), line: at.line }
    }
}
