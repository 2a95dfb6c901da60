// Renames and code actions of the other extensions. Their edits go to emend, and none is applied here.

import * as vscode from 'vscode';

import type { Findings, Query } from './protocol';

const MAX_RESOLVED = 100;

/** The public `entries` leaves out moves and new files, and half a refactor would break the code. */
function hasOnlyTextEdits(edit: vscode.WorkspaceEdit): boolean {
  const all = (edit as { _allEntries?: () => unknown[] })._allEntries?.();
  return all?.length === edit.entries().reduce((count, [, edits]) => count + edits.length, 0);
}

function asFindings(edit: vscode.WorkspaceEdit | undefined, hasCommand = false): Findings {
  if (!edit) {
    return { items: [] };
  }
  if (!hasOnlyTextEdits(edit)) {
    return {
      items: [],
      refusal: 'That also moves or makes files, or has snippets, which VS Code does not hand over.',
    };
  }
  const plain = ({ line, character }: vscode.Position): object => ({ line, character });
  const changes = edit.entries().map(([uri, edits]) => [
    uri.toString(),
    edits.map(({ range, newText }) => ({
      range: { start: plain(range.start), end: plain(range.end) },
      newText,
    })),
  ]);
  return { items: [], edit: { changes: Object.fromEntries(changes) as object }, hasCommand };
}

export async function rename({ position, newName }: Query, uri: vscode.Uri): Promise<Findings> {
  const at = position && new vscode.Position(position.line, position.character);
  try {
    return asFindings(
      await vscode.commands.executeCommand('vscode.executeDocumentRenameProvider', uri, at, newName),
    );
  } catch (problem) {
    return { items: [], refusal: problem instanceof Error ? problem.message : String(problem) };
  }
}

export async function codeActions(
  { line = 0, lastLine = 0, title }: Query,
  document: vscode.TextDocument,
): Promise<Findings> {
  const range = document.validateRange(new vscode.Range(line, 0, lastLine, Number.MAX_SAFE_INTEGER));
  const actions: vscode.CodeAction[] = [];
  // What concerns the whole file is listed only when asked for.
  for (const kind of [undefined, 'source']) {
    const resolved = title === undefined ? 0 : MAX_RESOLVED;
    const found = await vscode.commands.executeCommand<vscode.CodeAction[] | undefined>(
      'vscode.executeCodeActionProvider',
      document.uri,
      range,
      kind,
      resolved,
    );
    actions.push(
      ...(found ?? []).filter(
        ({ command, disabled }) => !disabled && !command?.command?.startsWith('emend.'),
      ),
    );
  }
  const chosen = actions.find((action) => action.title === title);
  return chosen
    ? asFindings(chosen.edit, chosen.command !== undefined)
    : { items: actions.map((action) => ({ text: action.title, kind: action.kind?.value })) };
}
