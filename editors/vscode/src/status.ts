// The status bar, and the messages that stand in for a chat that is out of view.

import * as vscode from 'vscode';

import type { Chat } from './chat';
import type { Conversation } from './conversation';
import { withoutIcons, withoutLinks } from './plain';
import type { Event } from './protocol';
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

function tell(event: Event): void {
  const { showInformationMessage, showWarningMessage, showErrorMessage } = vscode.window;
  if (event.type === 'approval') {
    // It is not answered here, as a message has no room for all that is being asked.
    void offer(showWarningMessage(withoutLinks(event.title), 'Review'), 'emend.review', event.id);
  } else if (event.type === 'notice') {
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
      text: `$(bell-dot) ${withoutIcons(approvals[0].title)}`,
      tooltip: 'Review it',
      command: 'emend.review',
    };
  } else if (step) {
    return { text: `$(loading~spin) ${withoutIcons(step)}`, tooltip: 'Open the chat', command: 'emend.chat' };
  } else if (background.length > 0) {
    const text = `$(loading~spin) ${background.length} in the background`;
    return { text, tooltip: background.join('\n'), command: 'emend.agents' };
  }
  const text = withoutIcons(`emend: ${status.model || 'no model'} · ${status.mode}`);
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
      tell(event);
    }
  };
  // One that came as the chat was closing has not been seen.
  const remind = (): void => server.conversation.approvals.slice(0, 1).forEach(tell);
  subscriptions.push(main, cancel, server.onEvent(update), chat.onHidden(remind));
}
