// What a prompt is about: the selection in the file that the user is working on.

import path from 'node:path';
import * as vscode from 'vscode';

function fileEditor(): vscode.TextEditor | undefined {
  const editors = [vscode.window.activeTextEditor, ...vscode.window.visibleTextEditors];
  const isUsers = ({ scheme, path }: vscode.Uri): boolean =>
    ['file', 'untitled'].includes(scheme) && !path.includes('/emend/views/');
  return editors.find((editor) => editor && isUsers(editor.document.uri));
}

/** A selection that ends at the start of a line does not include that line. */
function linesOf({ start, end }: vscode.Range): [number, number] {
  return [start.line, end.character === 0 && end.line > start.line ? end.line - 1 : end.line];
}

function wholeLines([first, last]: [number, number]): object {
  return { start: { line: first, character: 0 }, end: { line: last + 1, character: 0 } };
}

/** Such as `basket.py:3-5`, or empty. */
export function subjectName(): string {
  const editor = fileEditor();
  const lines = editor ? new Set(linesOf(editor.selection).map((line) => line + 1)) : [];
  return editor ? `${path.basename(editor.document.fileName)}:${[...lines].join('-')}` : '';
}

/** The argument of `emend.prompt`, but for its text. */
export function subject(): object {
  const editor = fileEditor();
  if (!editor) {
    return {};
  }
  const [first, last] = linesOf(editor.selection);
  const diagnostics = vscode.languages
    .getDiagnostics(editor.document.uri)
    .filter(({ range }) => range.start.line <= last && linesOf(range)[1] >= first)
    .map(({ range, message, source }) => ({ range: wholeLines(linesOf(range)), message, source }));
  return { uri: editor.document.uri.toString(), range: wholeLines([first, last]), diagnostics };
}

/** Puts the text in place of the selection. */
export async function insert(text: string): Promise<void> {
  const editor = fileEditor();
  if (editor) {
    await editor.edit((builder) => builder.replace(editor.selection, text));
  } else {
    void vscode.window.showInformationMessage('Open the file to insert it in.');
  }
}
