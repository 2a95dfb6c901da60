// Wires the parts together. The server decides everything; these only show it.

import * as vscode from 'vscode';

import { showChanges } from './changes';
import { Chat } from './chat';
import { registerCommands } from './commands';
import { Comparisons } from './comparison';
import { hasAnswers } from './conversation';
import { Keys } from './keys';
import { NextEdit } from './nextEdit';
import { Queries } from './queries';
import { Review } from './review';
import { Server } from './server';
import { showStatus } from './status';
import { watchTerminals } from './terminals';

let running: Server | undefined;

/** A restart leaves the conversation, so the user is asked if there is one. */
async function restartForChange(server: Server): Promise<void> {
  const question = 'emend must restart for that change. You can resume the conversation after it.';
  if (!hasAnswers(server.conversation) || (await vscode.window.showInformationMessage(question, 'Restart'))) {
    await server.restart();
  }
}

/** The server gets its keys as it starts, so a new one restarts it, unless that would stop or unmark something. */
async function useNewKeys(server: Server): Promise<void> {
  const { step, background, changes } = server.conversation;
  const wouldLose = step !== undefined || background.length > 0 || changes.length > 0;
  const question =
    'Restart emend to use the key? That ends its work, and keeps the changes that are still marked.';
  if (!wouldLose || (await vscode.window.showWarningMessage(question, { modal: true }, 'Restart'))) {
    await server.renew();
  }
}

export function activate(context: vscode.ExtensionContext): void {
  const { subscriptions, secrets, globalStorageUri, workspaceState } = context;
  const keys = new Keys(secrets);
  const server = new Server(
    keys,
    new Queries(subscriptions),
    vscode.Uri.joinPath(globalStorageUri, 'no-folder'),
    workspaceState,
  );
  const chat = new Chat(server, context);
  showStatus(server, chat, subscriptions);
  showChanges(server, subscriptions);
  watchTerminals(subscriptions);
  new Comparisons(server, subscriptions);
  new NextEdit(server, subscriptions);
  subscriptions.push(
    ...registerCommands(server, chat, new Review(server, subscriptions), keys),
    vscode.workspace.onDidGrantWorkspaceTrust(() => server.restart()),
    vscode.workspace.onDidChangeConfiguration(
      (change) => change.affectsConfiguration('emend') && restartForChange(server),
    ),
    secrets.onDidChange(() => useNewKeys(server)),
  );
  running = server;
  void server.restart();
}

export async function deactivate(): Promise<void> {
  await running?.stop();
}
