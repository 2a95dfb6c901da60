//! The workspace's editor, reached through `workspace/applyEdit`, `emend/save` and `emend/query`.

use std::path::Path;

use async_trait::async_trait;
use serde_json::{Value, json};
use tower_lsp::lsp_types::request::{ApplyWorkspaceEdit, Request};
use tower_lsp::lsp_types::{
    ApplyWorkspaceEditParams, DeleteFile, DeleteFileOptions, DocumentChangeOperation, DocumentChanges, OneOf,
    OptionalVersionedTextDocumentIdentifier, Range, RenameFile, ResourceOp, TextDocumentEdit, TextEdit, Url,
    WorkspaceEdit,
};

use super::features::Features;
use super::peer::Peer;
use super::{query, uris};
use crate::api::text::one_line;
use crate::edits::{BufferRules, Change};
use crate::workspace::{BufferView, EditAnswer, Editor, Findings, Query};

pub struct LspEditor {
    pub peer: Peer,
    pub features: Features,
}

enum Save {}

impl Request for Save {
    type Params = Value;
    type Result = Value;
    const METHOD: &'static str = "emend/save";
}

impl LspEditor {
    async fn send(&self, uri: Option<Url>, version: Option<i32>, edits: Vec<TextEdit>) -> EditAnswer {
        let document = |uri| TextDocumentEdit {
            text_document: OptionalVersionedTextDocumentIdentifier { uri, version },
            edits: edits.into_iter().map(OneOf::Left).collect(),
        };
        self.request(uri.map(document).map(DocumentChangeOperation::Edit)).await
    }

    /// Asks the editor to apply a change. `None` stands for a change to a file that has no URI.
    async fn request(&self, change: Option<DocumentChangeOperation>) -> EditAnswer {
        let Some(change) = change else { return EditAnswer::Refused("the file has no URI".to_owned()) };
        let edit = WorkspaceEdit {
            document_changes: Some(DocumentChanges::Operations(vec![change])),
            ..WorkspaceEdit::default()
        };
        // The edit has no label, because Neovim would print it every time.
        let params = ApplyWorkspaceEditParams { label: None, edit };
        let reason = match self.peer.request::<ApplyWorkspaceEdit>(params).await {
            Ok(answer) if answer.applied => return EditAnswer::Accepted,
            Ok(answer) => answer.failure_reason.unwrap_or_else(|| "it gave no reason".to_owned()),
            Err(error) => error.message.into_owned(),
        };
        EditAnswer::Refused(one_line(&reason, 200))
    }
}

#[async_trait]
impl Editor for LspEditor {
    fn rules(&self) -> BufferRules {
        self.features.buffer_rules
    }

    fn checks_version(&self, version: i32) -> bool {
        version != 0 || !self.features.skips_check_of_version_zero
    }

    async fn load(&self, path: &Path) -> EditAnswer {
        self.send(uris::uri_of(path), None, vec![TextEdit::default()]).await
    }

    async fn edit(&self, buffer: &BufferView, changes: &[Change]) -> EditAnswer {
        let position = |byte| self.features.encoding.position_of(&buffer.rope, byte);
        let edit = |change: &Change| {
            TextEdit::new(
                Range::new(position(change.range.start), position(change.range.end)),
                change.text.clone(),
            )
        };
        self.send(buffer.uri.parse().ok(), Some(buffer.version), changes.iter().map(edit).collect()).await
    }

    fn moves_files(&self) -> bool {
        self.features.moves_files
    }

    fn keeps_deleted_files(&self) -> bool {
        self.features.keeps_deleted_files
    }

    async fn rename(&self, buffer: &BufferView, to: &Path) -> EditAnswer {
        let rename = |(old_uri, new_uri)| RenameFile { old_uri, new_uri, options: None, annotation_id: None };
        let uris = buffer.uri.parse().ok().zip(uris::uri_of(to));
        self.request(uris.map(rename).map(ResourceOp::Rename).map(DocumentChangeOperation::Op)).await
    }

    async fn delete(&self, buffer: &BufferView) -> EditAnswer {
        let options =
            DeleteFileOptions { recursive: None, ignore_if_not_exists: Some(true), annotation_id: None };
        let delete = buffer.uri.parse().ok().map(|uri| DeleteFile { uri, options: Some(options) });
        self.request(delete.map(ResourceOp::Delete).map(DocumentChangeOperation::Op)).await
    }

    async fn save(&self, buffers: &[BufferView], may_rewrite: bool) {
        let uris: Vec<&str> = buffers.iter().map(|buffer| &*buffer.uri).collect();
        if self.features.can_save
            && let Err(error) =
                self.peer.request::<Save>(json!({ "uris": uris, "mayRewrite": may_rewrite })).await
        {
            tracing::warn!("emend/save failed: {error}");
        }
    }

    fn reloads(&self) -> bool {
        self.features.has_own_ui
    }

    fn takes_queries(&self) -> bool {
        self.features.takes_queries
    }

    async fn query(&self, query: &Query, file: Option<&Path>) -> Option<Findings> {
        query::ask(&self.peer, self.features.encoding, query, file).await
    }
}
