// The next edit, drawn with decorations, as VS Code's own view of it is closed to extensions.

import * as vscode from 'vscode';

import type { NextEdits } from './protocol';
import type { Server } from './server';

/** An offer that followed every keystroke would be of half-typed words. */
const PAUSE_MS = 300;

interface Offer {
  document: vscode.TextDocument;
  version: number;
  range: vscode.Range;
  text: string;
}

/** A decoration has one line, and collapses blanks. */
function onOneLine(text: string): string {
  return text.replace(/\r?\n[ \t]*/g, ' ⏎ ').replace(/[ \t]/g, '\u00a0');
}

export class NextEdit {
  private offer?: Offer;
  private timer?: NodeJS.Timeout;
  /** Counts the changes, so that a late answer is known as such. */
  private revision = 0;
  private readonly diff = vscode.window.createTextEditorDecorationType({
    backgroundColor: new vscode.ThemeColor('diffEditor.removedTextBackground'),
    textDecoration: 'line-through',
    overviewRulerColor: new vscode.ThemeColor('editorOverviewRuler.infoForeground'),
    after: {
      backgroundColor: new vscode.ThemeColor('diffEditor.insertedTextBackground'),
      color: new vscode.ThemeColor('editor.foreground'),
      textDecoration: 'none',
    },
  });
  private readonly pointer = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    after: { color: new vscode.ThemeColor('editorCodeLens.foreground'), margin: '0 0 0 2em' },
  });

  constructor(
    private readonly server: Server,
    subscriptions: vscode.Disposable[],
  ) {
    const register = vscode.commands.registerCommand;
    subscriptions.push(
      this.diff,
      this.pointer,
      vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
        const isWatched = [this.offer?.document, vscode.window.activeTextEditor?.document].includes(document);
        if (isWatched && contentChanges.length > 0) {
          this.clear();
          this.askSoon();
        }
      }),
      vscode.window.onDidChangeActiveTextEditor(() => this.askSoon()),
      vscode.window.onDidChangeVisibleTextEditors(() => this.draw()),
      vscode.window.onDidChangeTextEditorVisibleRanges(() => this.offer && this.draw()),
      server.onEvent(({ type }) => type === 'unavailable' && this.clear()),
      // A code action says which offer it was made for.
      register('emend.nextEdit', (made?: object) =>
        made ? server.execute('emend.nextEdit', made) : this.goOrApply(),
      ),
      register('emend.nextEditEverywhere', (...args: unknown[]) =>
        server.execute('emend.nextEditEverywhere', ...args),
      ),
      ...['emend.dismissNextEdit', 'emend.togglePredictions'].map((name) =>
        register(name, () => {
          this.clear();
          return server.execute(name);
        }),
      ),
    );
  }

  private askSoon(): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(() => void this.ask(), PAUSE_MS);
  }

  private async ask(): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    if (!editor) {
      return;
    }
    const revision = ++this.revision;
    const answer = await this.server.askIfRunning<NextEdits>('textDocument/copilotInlineEdit', {
      textDocument: { uri: editor.document.uri.toString(), version: editor.document.version },
      position: { line: editor.selection.active.line, character: editor.selection.active.character },
    });
    if (revision !== this.revision) {
      return;
    }
    const edit = answer?.edits[0];
    const document = vscode.workspace.textDocuments.find(
      ({ uri }) => uri.toString() === edit?.textDocument.uri,
    );
    this.offer = undefined;
    if (edit && document?.version === edit.textDocument.version) {
      const { start, end } = edit.range;
      const range = new vscode.Range(start.line, start.character, end.line, end.character);
      this.offer = { document, version: document.version, range, text: edit.text };
    }
    this.draw();
  }

  private clear(): void {
    this.revision++;
    clearTimeout(this.timer);
    if (this.offer) {
      this.offer = undefined;
      this.draw();
    }
  }

  private draw(): void {
    const offer = this.offer;
    void vscode.commands.executeCommand('setContext', 'emend.hasNextEdit', offer !== undefined);
    for (const editor of vscode.window.visibleTextEditors) {
      const diffs: vscode.DecorationOptions[] = [];
      const pointers: vscode.DecorationOptions[] = [];
      if (offer?.document === editor.document) {
        diffs.push({ range: offer.range, renderOptions: { after: { contentText: onOneLine(offer.text) } } });
      }
      if (offer && editor === vscode.window.activeTextEditor && !isInView(offer, editor)) {
        const file =
          offer.document === editor.document
            ? 'line '
            : `${vscode.workspace.asRelativePath(offer.document.uri)}:`;
        const contentText = `Next edit at ${file}${offer.range.start.line + 1}`;
        pointers.push({
          range: editor.selection.with({ end: editor.selection.start }),
          renderOptions: { after: { contentText } },
        });
      }
      editor.setDecorations(this.diff, diffs);
      editor.setDecorations(this.pointer, pointers);
    }
  }

  /** What is out of view is only shown. The next press applies it. */
  private async goOrApply(): Promise<void> {
    const { offer } = this;
    const editor = vscode.window.activeTextEditor;
    if (!offer || offer.document.version !== offer.version) {
      vscode.window.setStatusBarMessage('There is no next edit.', 3_000);
      return;
    }
    const selection = new vscode.Selection(offer.range.start, offer.range.start);
    if (!editor || !isInView(offer, editor)) {
      await vscode.window.showTextDocument(offer.document, { selection, preview: false });
      return;
    }
    editor.selection = selection;
    // VS Code refuses this if the document changes before it arrives.
    await editor.edit((builder) => builder.replace(offer.range, offer.text));
    editor.selection = new vscode.Selection(editor.selection.end, editor.selection.end);
  }
}

function isInView({ document, range }: Offer, editor: vscode.TextEditor): boolean {
  return (
    document === editor.document && editor.visibleRanges.some((visible) => visible.contains(range.start))
  );
}
