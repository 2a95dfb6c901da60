// Changes to several files, in VS Code's multi-file diff editor.

import * as vscode from 'vscode';

import type { Comparison } from './protocol';
import type { Server } from './server';

const SCHEME = 'emend-changes';

export class Comparisons implements vscode.TextDocumentContentProvider {
  /** The texts of the latest comparison, by their URIs. VS Code keeps those that it has opened. */
  private readonly texts = new Map<string, string>();
  /** VS Code remembers a URI's text, so each comparison has URIs of its own. */
  private shown = 0;

  constructor(server: Server, subscriptions: vscode.Disposable[]) {
    subscriptions.push(
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, this),
      server.onEvent((event) => event.type === 'comparison' && this.show(event)),
    );
  }

  provideTextDocumentContent(uri: vscode.Uri): string | undefined {
    return this.texts.get(uri.toString());
  }

  private async show({ isUnreviewed, files }: Comparison): Promise<void> {
    this.texts.clear();
    this.shown += 1;
    const rows = files.map(({ uri, before, after }, index) => {
      const file = vscode.Uri.parse(uri);
      const side = (name: string, text?: string): vscode.Uri | undefined => {
        const address = file.with({ scheme: SCHEME, query: `${this.shown}-${index}-${name}` });
        this.texts.set(address.toString(), text ?? '');
        return text === undefined ? undefined : address;
      };
      // Unreviewed changes are in the file itself, which can be edited there.
      return [
        file,
        side('before', before),
        isUnreviewed && after !== undefined ? file : side('after', after),
      ];
    });
    const title = isUnreviewed ? 'emend: changes to review' : 'emend: the last run';
    await vscode.commands.executeCommand('vscode.changes', title, rows);
  }
}
