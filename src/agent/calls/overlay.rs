//! This module runs a command on unsaved text, and brings its changes back as edits.

use std::sync::Arc;

use futures::future::BoxFuture;

use super::candidate::Candidate;
use super::error::CallError;
use super::scheduler::Scheduler;
use super::unsaved::with_note;
use crate::agent::conversation::answered::Answered;
use crate::api::text::shorten;
use crate::api::{Action, Level};
use crate::sandbox::{self, Overlay};
use crate::sys::blocking;
use crate::tools::{self, Invocation, ToolContext, ToolError, ToolOutput};

impl Scheduler<'_> {
    /// Whether the command can run on an overlay of the unsaved text, and that would make a difference.
    pub(in crate::agent) async fn can_overlay(&self, invocation: &dyn Invocation) -> bool {
        let workspace = &self.conversation.workspace;
        let settings = self.context.sandbox.clone();
        // An overlay ends with the call.
        !invocation.outlives_call()
            && workspace.unsaved().await.iter().any(|buffer| workspace.contains(&buffer.path))
            && blocking::run(move || sandbox::can_overlay(&settings)).await
    }

    pub(in crate::agent) async fn run_on_unsaved_text(
        &self,
        invocation: Box<dyn Invocation>,
        action: &Action,
        id: &str,
    ) -> Result<ToolOutput, CallError> {
        let workspace = &self.conversation.workspace;
        let roots = workspace.roots.all();
        let open = workspace.buffers.documents();
        let unsaved = workspace.unsaved().await;
        let built = blocking::run(move || Overlay::build(&roots, &open, &unsaved)).await;
        let overlay =
            Arc::new(built.map_err(|error| {
                ToolError(format!("Not run: the overlay of unsaved text failed: {error}."))
            })?);
        let result = self
            .execute(
                invocation,
                action,
                &ToolContext { overlay: Some(overlay.clone()), ..self.context.clone() },
            )
            .await;
        // Removing a whole build takes a while, so the overlay is also dropped on the worker thread.
        let (alterations, dropped) = blocking::run(move || overlay.alterations()).await;

        let mut note =
            "\n[It ran on a copy of the project that holds the unsaved text. What it wrote to ignored \
                        files and folders was thrown away.]"
                .to_owned();
        let names =
            shorten(&dropped.iter().map(|path| workspace.name(path)).collect::<Vec<_>>().join(", "), 600);
        for (at, alteration) in alterations.into_iter().enumerate() {
            if self.context.cancel.is_cancelled() {
                break;
            }
            let name = workspace.name(&alteration.path);
            let id = format!("{id}-{at}");
            // Half of a move, a stash or an archive would only lose text.
            let doubt = match (&alteration.after, dropped.is_empty()) {
                (_, false) => Some(format!(
                    "this is only part of what the command did: its changes to {names} were thrown away"
                )),
                (None, true) => Some(
                    "wherever the command may have put this text, that was thrown away if it is ignored"
                        .to_owned(),
                ),
                (Some(_), true) => None,
            };
            let candidate = async {
                let (tool, arguments, invocation) =
                    tools::propose_alteration(alteration, self.context).await?;
                Ok::<_, CallError>(Candidate { doubt, ..Candidate::new(tool, &id, arguments, invocation) })
            };
            let Answered { output, .. } = self.answer_boxed(&format!("Edit {name}"), candidate.await).await;
            note += &format!("\n[Its change to {name}: {}]", output.text);
        }
        if !dropped.is_empty() {
            self.conversation
                .notify(Level::Warning, &format!("The command's changes to these were thrown away: {names}"))
                .await;
            note += &format!("\n[So were its changes to these, which cannot be made into edits: {names}]");
        }
        with_note(result, &note)
    }

    /// Boxes the future of `answer`. That function is recursive through this one, so its type would contain itself.
    fn answer_boxed<'a>(
        &'a self,
        name: &'a str,
        candidate: Result<Candidate<'a>, CallError>,
    ) -> BoxFuture<'a, Answered> {
        Box::pin(self.answer(name, candidate))
    }
}
