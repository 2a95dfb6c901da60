// Loading and saving the files that the agent edits.

import * as vscode from 'vscode';
import { TextDocumentEdit, type WorkspaceEdit } from 'vscode-languageclient/node';

/** The server loads a file with an empty edit, after which VS Code would close it again at once. */
export async function loadFilesOf({ documentChanges = [] }: WorkspaceEdit): Promise<void> {
  const edits = documentChanges.filter((change) => TextDocumentEdit.is(change));
  const unopened = edits.filter(({ textDocument }) => textDocument.version === null);
  // If a file cannot be opened, the edit fails, and that is what the server hears.
  await Promise.allSettled(
    unopened.map(async ({ textDocument }) =>
      vscode.workspace.openTextDocument(vscode.Uri.parse(textDocument.uri)),
    ),
  );
}

/** `emend/save`. A document with no file is left out, as saving it would open a dialog. */
export async function save({ uris }: { uris: string[] }): Promise<null> {
  const wanted = uris.map((uri) => vscode.Uri.parse(uri).toString());
  for (const document of vscode.workspace.textDocuments) {
    if (!document.isUntitled && wanted.includes(document.uri.toString())) {
      // Formatting or trimming would change the line that is being typed.
      const { input } = vscode.window.tabGroups.activeTabGroup.activeTab ?? {};
      const isInFront =
        input instanceof vscode.TabInputText && input.uri.toString() === document.uri.toString();
      await (isInFront
        ? vscode.commands.executeCommand('workbench.action.files.saveWithoutFormatting')
        : document.save());
    }
  }
  return null;
}
