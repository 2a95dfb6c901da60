//! A step is one thing that was done to files, with all that is needed to reverse it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Delta;
use crate::git::TreeChange;
use crate::workspace::disk::Snapshot;

/// `P` is the form of a change of text, which differs between memory and each stored version.
#[derive(Clone, Deserialize, Serialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Step<P = Delta> {
    Edited {
        path: PathBuf,
        patch: P,
    },
    /// A file was created. `folders` are those that were made for it, innermost first.
    Created {
        path: PathBuf,
        patch: P,
        folders: Vec<PathBuf>,
    },
    Moved {
        from: PathBuf,
        to: PathBuf,
        folders: Vec<PathBuf>,
    },
    Deleted {
        path: PathBuf,
        on_disk: Option<Arc<Snapshot>>,
        text: Option<Arc<str>>,
    },
    /// An undo brought a deleted file back. The digest is of what the file then held.
    Restored {
        path: PathBuf,
        digest: String,
    },
    /// Files were changed on disk, by a command or by the undo of one. The checkpoints of `root` have their versions.
    Written {
        root: PathBuf,
        files: Arc<[TreeChange]>,
    },
    /// A step from before a restart whose text held an API key, and so was not stored.
    Withheld {
        path: PathBuf,
    },
}

impl<P> Step<P> {
    /// Returns where the file is after the step, or where it was before it was deleted.
    pub fn path(&self) -> &Path {
        match self {
            Self::Edited { path, .. }
            | Self::Created { path, .. }
            | Self::Deleted { path, .. }
            | Self::Restored { path, .. }
            | Self::Withheld { path } => path,
            Self::Moved { to, .. } => to,
            Self::Written { root, .. } => root,
        }
    }

    pub fn paths(&self) -> Vec<&Path> {
        match self {
            Self::Moved { from, to, .. } => vec![from, to],
            Self::Written { files, .. } => files.iter().map(|file| &*file.path).collect(),
            _ => vec![self.path()],
        }
    }

    pub fn patch(&self) -> Option<&P> {
        match self {
            Self::Edited { patch, .. } | Self::Created { patch, .. } => Some(patch),
            _ => None,
        }
    }

    /// Returns the step with its change of text in another form, or `None` if `convert` fails.
    pub fn try_map<Q>(self, convert: impl FnOnce(&Path, P) -> Option<Q>) -> Option<Step<Q>> {
        Some(match self {
            Self::Edited { path, patch } => Step::Edited { patch: convert(&path, patch)?, path },
            Self::Created { path, patch, folders } => {
                Step::Created { patch: convert(&path, patch)?, path, folders }
            }
            Self::Moved { from, to, folders } => Step::Moved { from, to, folders },
            Self::Deleted { path, on_disk, text } => Step::Deleted { path, on_disk, text },
            Self::Restored { path, digest } => Step::Restored { path, digest },
            Self::Written { root, files } => Step::Written { root, files },
            Self::Withheld { path } => Step::Withheld { path },
        })
    }
}

impl Step {
    /// Returns every text that storing the step would keep.
    pub fn texts(&self) -> Vec<Arc<str>> {
        match self {
            Self::Deleted { on_disk, text, .. } => {
                let saved = on_disk.iter().map(|snapshot| String::from_utf8_lossy(snapshot.content()).into());
                saved.chain(text.clone()).collect()
            }
            _ => self.patch().map(Delta::texts).unwrap_or_default(),
        }
    }
}
