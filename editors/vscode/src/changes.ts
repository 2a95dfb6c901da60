// The agent's unreviewed changes, drawn in the editors. The server sends their lenses and hovers.

import * as vscode from 'vscode';

import type { Change, ChangedFile } from './protocol';
import type { Server } from './server';

const MAX_NOTE_CHARS = 100;

function decorationTypes(): Record<'added' | 'removed' | 'note', vscode.TextEditorDecorationType> {
  const colour = (name: string): vscode.ThemeColor => new vscode.ThemeColor(name);
  const line = { isWholeLine: true, overviewRulerLane: vscode.OverviewRulerLane.Left };
  return {
    added: vscode.window.createTextEditorDecorationType({
      ...line,
      backgroundColor: colour('diffEditor.insertedTextBackground'),
      overviewRulerColor: colour('editorOverviewRuler.addedForeground'),
    }),
    removed: vscode.window.createTextEditorDecorationType({
      ...line,
      borderColor: colour('editorGutter.deletedBackground'),
      borderStyle: 'solid',
      borderWidth: '1px 0 0 0',
      overviewRulerColor: colour('editorOverviewRuler.deletedForeground'),
    }),
    note: vscode.window.createTextEditorDecorationType({
      isWholeLine: true,
      after: { color: colour('editorCodeLens.foreground'), margin: '0 0 0 2em', fontStyle: 'italic' },
    }),
  };
}

/** An editor has no room for removed lines, so the first of them stands for all, and the hover has the rest. */
function noteOf({ kind, title, diff, removed, comments }: Change): string {
  const first = diff.slice(1, diff.indexOf('\n')).trim();
  const was = removed > 1 ? `was ${removed} lines: ${first} …` : `was: ${first}`;
  const parts = kind === 'lines' ? (removed > 0 ? [was] : []) : [title];
  return [...comments.map((comment) => `“${comment}”`), ...parts].join(' · ').slice(0, MAX_NOTE_CHARS);
}

export function showChanges(server: Server, subscriptions: vscode.Disposable[]): void {
  const types = decorationTypes();
  const draw = (editor: vscode.TextEditor): void => {
    const isShown = ({ uri, needsReload }: ChangedFile): boolean =>
      !needsReload && vscode.Uri.parse(uri).toString() === editor.document.uri.toString();
    const hunks = server.conversation.changes.find(isShown)?.hunks ?? [];
    const lines = (first: number, count = 1): vscode.Range =>
      new vscode.Range(first, 0, first + count - 1, 0);
    const added = hunks.filter((hunk) => hunk.added > 0).map((hunk) => lines(hunk.line, hunk.added));
    const removed = hunks.filter((hunk) => hunk.removed > 0).map((hunk) => lines(hunk.line));
    const notes = hunks.map((hunk) => ({
      range: lines(hunk.line),
      renderOptions: { after: { contentText: noteOf(hunk) } },
    }));
    editor.setDecorations(types.added, added);
    editor.setDecorations(types.removed, removed);
    editor.setDecorations(types.note, notes);
  };
  const drawAll = (): void => vscode.window.visibleTextEditors.forEach(draw);
  subscriptions.push(
    ...Object.values(types),
    vscode.window.onDidChangeVisibleTextEditors(drawAll),
    server.onEvent(({ type }) => ['changes', 'unavailable'].includes(type) && drawAll()),
  );
}
