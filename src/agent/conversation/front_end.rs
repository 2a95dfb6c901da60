//! What the engine keeps for one front end, across the conversations that it switches between.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;
use tokio::sync::mpsc;

use crate::agent::commands::Reach;
use crate::api::{Report, Spending, Status};
use crate::config::Fingerprint;
use crate::workspace::Workspace;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FrontEndKind {
    /// An editor that runs emend as its language server.
    Editor,
    /// One session of an ACP client, which stays with one conversation.
    AcpSession,
    /// `emend run`, which ends once its prompts are answered.
    Headless { has_person: bool },
}

impl FrontEndKind {
    /// Whether a command of this reach works as a slash command here.
    pub fn can_type(self, reach: Reach) -> bool {
        match reach {
            Reach::Everywhere => true,
            Reach::Editor => self == Self::Editor,
            Reach::LspOnly => false,
        }
    }
}

pub struct FrontEnd {
    pub kind: FrontEndKind,
    /// The project's files as this front end shows them.
    pub workspace: Arc<Workspace>,
    pub events: mpsc::Sender<Report>,
    pub announces_capabilities: AtomicBool,
    pub has_had_prompt: AtomicBool,
    pub told: Mutex<Told>,
    pub last_proposal: Mutex<Option<Proposal>>,
}

/// What an inline edit has put in a file, so that the next one can refine all of it.
#[derive(Clone)]
pub struct Proposal {
    pub path: PathBuf,
    pub text: String,
    /// The lines that it has replaced, and what the user has asked for so far.
    pub original: String,
    pub requests: String,
}

/// What the front end has been told already, so that it hears nothing twice.
#[derive(Default)]
pub struct Told {
    pub status: Option<Status>,
    pub spending: Option<Spending>,
    pub settings_problems: Vec<String>,
    pub other_problems: HashSet<String>,
    /// The fingerprint of the project's settings, if the user would not trust them.
    pub declined_trust: Option<Fingerprint>,
    /// The language servers about which the front end could give no answer.
    pub unanswered_servers: HashSet<String>,
}

impl FrontEnd {
    pub fn new(kind: FrontEndKind, workspace: Arc<Workspace>, events: mpsc::Sender<Report>) -> Self {
        Self {
            kind,
            workspace,
            events,
            announces_capabilities: AtomicBool::default(),
            has_had_prompt: AtomicBool::default(),
            told: Mutex::default(),
            last_proposal: Mutex::default(),
        }
    }
}
