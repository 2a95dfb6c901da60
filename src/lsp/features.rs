//! This module works out once, from `initialize`, what the editor can do and which known quirks it has.

use serde_json::Value;
use tower_lsp::lsp_types::{InitializeParams, ResourceOperationKind};

use super::positions::Encoding;
use crate::edits::BufferRules;

#[derive(Clone, Copy, Debug)]
pub struct Features {
    pub encoding: Encoding,
    pub buffer_rules: BufferRules,
    pub progress: bool,
    pub dialogs: bool,
    /// Whether the editor runs in a terminal, where dialogs take the keyboard, keep line breaks, and must never
    /// overlap.
    pub is_terminal: bool,
    /// Whether `showDocument` ends insert mode, so that the user's next keys would run as commands.
    pub showing_ends_insert_mode: bool,
    /// Whether the editor applies an edit for version 0 whatever has been typed since.
    pub skips_check_of_version_zero: bool,
    /// Whether the editor opens its completion menu as the user types.
    pub shows_menu_unasked: bool,
    /// Whether the editor answers `emend/save`.
    pub can_save: bool,
    /// Whether the editor answers `emend/query`.
    pub takes_queries: bool,
    /// Whether the editor takes `emend/event`.
    pub takes_events: bool,
    /// Whether the editor draws approvals, answers and messages from `emend/event`, so that the standard messages
    /// would show them twice.
    pub has_own_ui: bool,
    /// Whether the editor shows several files side by side, from a `comparison` event.
    pub compares: bool,
    /// Whether the editor can be told to fetch code lenses again.
    pub lenses: bool,
    /// Whether the editor takes `RenameFile` and `DeleteFile`.
    pub moves_files: bool,
    pub keeps_deleted_files: bool,
}

impl Features {
    pub fn of(params: &InitializeParams) -> Self {
        let capabilities = &params.capabilities;
        let name = params.client_info.as_ref().map(|info| info.name.to_lowercase()).unwrap_or_default();
        let is_neovim = name == "neovim";
        let is_helix = name == "helix";
        let offered = capabilities.general.as_ref().and_then(|general| general.position_encodings.as_deref());
        let window = capabilities.window.clone().unwrap_or_default();
        let edits = capabilities.workspace.as_ref().and_then(|workspace| workspace.workspace_edit.as_ref());
        let has = |extra| capabilities.experimental.as_ref().is_some_and(|all| offers(&all["emend"], extra));
        let lenses = capabilities.workspace.as_ref().and_then(|workspace| workspace.code_lens.as_ref());
        Self {
            encoding: Encoding::choose(offered.unwrap_or_default()),
            buffer_rules: BufferRules {
                one_kind_of_ending: edits.and_then(|edits| edits.normalizes_line_endings).unwrap_or(false),
                implied_final_newline: is_neovim,
            },
            progress: window.work_done_progress.unwrap_or(false),
            dialogs: window.show_message.is_some(),
            is_terminal: is_neovim || is_helix,
            showing_ends_insert_mode: is_helix,
            skips_check_of_version_zero: is_neovim,
            moves_files: edits.and_then(|edits| edits.resource_operations.as_ref()).is_some_and(|offered| {
                offered.contains(&ResourceOperationKind::Rename)
                    && offered.contains(&ResourceOperationKind::Delete)
            }),
            keeps_deleted_files: is_helix,
            shows_menu_unasked: is_helix,
            can_save: has("save"),
            takes_queries: has("query"),
            takes_events: has("events"),
            has_own_ui: has("events") && has("ui"),
            compares: has("events") && has("compare"),
            lenses: lenses.and_then(|lenses| lenses.refresh_support).unwrap_or(false),
        }
    }
}

/// Returns whether the editor offers an extension of the protocol. Extensions are named as `{"save": true}` or
/// `["save"]`, with or without `emend/`.
fn offers(extras: &Value, extra: &str) -> bool {
    [extra.to_owned(), format!("emend/{extra}")].into_iter().any(|name| {
        extras[&name] == true || extras.as_array().is_some_and(|list| list.contains(&name.into()))
    })
}
