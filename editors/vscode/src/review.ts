// A pending edit in VS Code's own diff editor.

import path from 'node:path';
import * as vscode from 'vscode';

import type { Approval } from './protocol';
import type { Server } from './server';

const SCHEME = 'emend-review';

type Sides = Record<'before' | 'after', string>;

/** The approval that a diff editor shows. */
export function idOfShown(uri = vscode.window.activeTextEditor?.document.uri): number {
  // No approval has the id 0.
  return uri?.scheme === SCHEME ? Number(uri.query) : 0;
}

export class Review implements vscode.TextDocumentContentProvider {
  private readonly pending = new Map<number, Sides>();
  /** Ids start again with each server, and VS Code remembers a URI's text. */
  private opened = 0;

  constructor(
    private readonly server: Server,
    subscriptions: vscode.Disposable[],
  ) {
    subscriptions.push(
      vscode.workspace.registerTextDocumentContentProvider(SCHEME, this),
      server.onEvent(({ type }) => ['approvalSettled', 'unavailable'].includes(type) && this.closeSettled()),
    );
  }

  provideTextDocumentContent(uri: vscode.Uri): string | undefined {
    return this.pending.get(idOfShown(uri))?.[uri.authority as keyof Sides];
  }

  /** Returns false if the approval has no sides to compare. */
  async show({ id, title, uri }: Approval): Promise<boolean> {
    const sides = uri && (await this.server.request<Sides | null>('emend/preview', { id }));
    if (!sides) {
      return false;
    }
    this.opened += Number(!this.pending.has(id));
    this.pending.set(id, sides);
    const shown = {
      scheme: SCHEME,
      path: `/${path.basename(vscode.Uri.parse(uri).path)}`,
      query: String(id),
    };
    const side = (authority: keyof Sides): vscode.Uri =>
      vscode.Uri.from({ ...shown, authority, fragment: String(this.opened) });
    await vscode.commands.executeCommand('vscode.diff', side('before'), side('after'), title, {
      preview: false,
    });
    await this.closeSettled();
    return true;
  }

  private async closeSettled(): Promise<void> {
    const ids = this.server.conversation.approvals.map(({ id }) => id);
    [...this.pending.keys()].filter((id) => !ids.includes(id)).forEach((id) => this.pending.delete(id));
    const isSettled = ({ input }: vscode.Tab): boolean =>
      input instanceof vscode.TabInputTextDiff &&
      input.modified.scheme === SCHEME &&
      !ids.includes(idOfShown(input.modified));
    const settled = vscode.window.tabGroups.all.flatMap(({ tabs }) => tabs.filter(isSettled));
    // The focus stays, or a message that is being typed would go on in a file.
    await vscode.window.tabGroups.close(settled, true);
  }
}
