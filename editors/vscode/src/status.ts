// The status bar, and the messages that stand in for a chat that is out of view.

import * as vscode from 'vscode';

import type { Chat } from './chat';
import type { Conversation } from './conversation';
import { withoutIcons, withoutLinks } from './plain';
import type { Approval, Event } from './protocol';
import type { Server } from './server';

async function offer(
  picked: Thenable<string | undefined>,
  command: string,
  ...args: unknown[]
): Promise<void> {
  if (await picked) {
    await vscode.commands.executeCommand(command, ...args);
  }
}

const MAX_STATUS_CHARACTERS = 40;

/** A longer text would push the item out of the bar. */
function brief(text: string): string {
  const characters = [...text];
  return withoutIcons(
    characters.length > MAX_STATUS_CHARACTERS
      ? `${characters.slice(0, MAX_STATUS_CHARACTERS - 1).join('')}…`
      : text,
  );
}

/** Of VS Code's messages, only one for progress can be taken back once the approval is settled. */
function announce({ id, title }: Approval, server: Server): void {
  // It is not answered here, as a message has no room for all that is being asked.
  const review = `[Review](command:emend.review?${encodeURIComponent(`[${id}]`)})`;
  const settled = new Promise<void>((resolve) => {
    const watch = server.onEvent(() => {
      if (server.conversation.approvals.every((pending) => pending.id !== id)) {
        watch.dispose();
        resolve();
      }
    });
  });
  const location = vscode.ProgressLocation.Notification;
  void vscode.window.withProgress({ location, title: `${review} ${withoutLinks(title)}` }, () => settled);
}

function tell(event: Event, server: Server): void {
  const { showInformationMessage, showWarningMessage, showErrorMessage } = vscode.window;
  if (event.type === 'approval') {
    announce(event, server);
  } else if (event.type === 'notice' && !event.isRecord && !event.isPast) {
    const show = { info: showInformationMessage, warning: showWarningMessage, error: showErrorMessage };
    void show[event.level](withoutLinks(event.text));
  } else if (event.type === 'runEnded' && event.outcome === 'answered') {
    void offer(showInformationMessage('emend has answered.', 'Open the Chat'), 'emend.chat');
  }
}

type Look = Pick<vscode.StatusBarItem, 'text' | 'tooltip' | 'command'>;

function mainLook({ status, step, background, approvals, obstacle, usage }: Conversation): Look {
  if (!status) {
    return { text: '$(circle-slash) emend', tooltip: obstacle, command: 'emend.status' };
  } else if (approvals[0]) {
    return {
      text: `$(bell-dot) ${brief(approvals[0].title)}`,
      tooltip: 'Review it',
      command: 'emend.review',
    };
  } else if (step) {
    return { text: `$(loading~spin) ${brief(step)}`, tooltip: 'Open the chat', command: 'emend.chat' };
  } else if (background.length > 0) {
    const text = `$(loading~spin) ${background.length > 1 ? `${background.length} in the background` : brief(background[0] ?? '')}`;
    return { text, tooltip: background.join('\n'), command: 'emend.agents' };
  }
  const text = [`emend: ${brief(status.model) || 'no model'}`, status.mode, usage?.brief]
    .filter(Boolean)
    .join(' · ');
  return { text, tooltip: usage?.summary || 'Switch the mode or the model', command: 'emend.menu' };
}

export function showStatus(server: Server, chat: Chat, subscriptions: vscode.Disposable[]): void {
  const main = vscode.window.createStatusBarItem('status', vscode.StatusBarAlignment.Right, 1001);
  const cancel = vscode.window.createStatusBarItem('cancel', vscode.StatusBarAlignment.Right, 1000);
  main.name = 'emend';
  Object.assign(cancel, { name: 'emend: Cancel', text: '$(debug-stop) Cancel', command: 'emend.cancel' });
  const update = (event: Event): void => {
    if (event.type === 'text' || event.type === 'reasoning') {
      return;
    }
    const { approvals, background, step } = server.conversation;
    Object.assign(main, mainLook(server.conversation));
    main.backgroundColor = approvals[0] && new vscode.ThemeColor('statusBarItem.warningBackground');
    main.show();
    cancel[step || background.length > 0 ? 'show' : 'hide']();
    if (!chat.isInView) {
      tell(event, server);
    }
  };
  // One that came as the chat was closing has not been seen.
  const remind = (): void =>
    server.conversation.approvals.slice(0, 1).forEach((approval) => announce(approval, server));
  subscriptions.push(main, cancel, server.onEvent(update), chat.onHidden(remind));
}
