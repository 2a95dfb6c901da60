// The chat view's host. `webview/` draws it.

import * as vscode from 'vscode';

import type { ToChat } from './conversation';
import { listCited, open, openCited } from './places';
import type { Completions, Event, FromChat } from './protocol';
import type { Server } from './server';
import { insert, subject, subjectName } from './subject';
import { offeredFor } from './terminals';

const VIEW = 'emend.chatView';

/** It can load nothing but its own two files. */
function page(webview: vscode.Webview, folder: vscode.Uri): string {
  const address = (file: string): string =>
    webview.asWebviewUri(vscode.Uri.joinPath(folder, file)).toString();
  const policy = `default-src 'none'; style-src ${webview.cspSource}; script-src ${webview.cspSource}`;
  return `<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8">
        <meta http-equiv="Content-Security-Policy" content="${policy}">
        <link rel="stylesheet" href="${address('media/chat.css')}">
      </head>
      <body><script src="${address('out/chat.js')}"></script></body>
    </html>`;
}

export class Chat implements vscode.WebviewViewProvider {
  private view?: vscode.WebviewView;
  private isReady = false;
  private wantsFocus = false;
  /** A prompt that has been taken back, until the view is there to take it. */
  private givenBack?: string;
  /** Set from a prompt until the view that it opens has come up. */
  private isOpening = false;
  private readonly hidings = new vscode.EventEmitter<void>();
  readonly onHidden = this.hidings.event;

  constructor(
    private readonly server: Server,
    private readonly context: vscode.ExtensionContext,
  ) {
    const sendSubject = (): void => this.post({ type: 'subject', name: subjectName() });
    context.subscriptions.push(
      vscode.window.registerWebviewViewProvider(VIEW, this, {
        webviewOptions: { retainContextWhenHidden: true },
      }),
      vscode.window.onDidChangeActiveTextEditor(sendSubject),
      vscode.window.onDidChangeTextEditorSelection(sendSubject),
      server.onEvent((event) => this.take(event)),
    );
  }

  get isInView(): boolean {
    return this.isOpening || this.view?.visible === true;
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    const folder = this.context.extensionUri;
    this.view = view;
    view.webview.options = { enableScripts: true, localResourceRoots: [folder] };
    view.webview.html = page(view.webview, folder);
    view.webview.onDidReceiveMessage((message: FromChat) => this.obey(message));
    view.onDidChangeVisibility(() => view.visible || this.hidings.fire());
    view.onDidDispose(() => Object.assign(this, { view: undefined, isReady: false }));
  }

  async show(takesFocus: boolean): Promise<void> {
    this.isOpening = true;
    this.wantsFocus ||= takesFocus;
    try {
      await vscode.commands.executeCommand(`${VIEW}.focus`, { preserveFocus: !takesFocus });
    } finally {
      this.isOpening = this.view === undefined;
    }
    this.post({ type: 'scrollToEnd' });
    this.passFocus();
  }

  private passDraft(): void {
    if (this.isReady && this.givenBack !== undefined) {
      this.post({ type: 'draft', text: this.givenBack });
      this.givenBack = undefined;
    }
  }

  private passFocus(): void {
    if (this.isReady && this.wantsFocus) {
      this.wantsFocus = false;
      this.post({ type: 'focus' });
    }
  }

  private post(message: ToChat): void {
    if (this.isReady) {
      void this.view?.webview.postMessage(message);
    }
  }

  private take(event: Event): void {
    if (event.type === 'draft') {
      this.givenBack = event.text;
      this.passDraft();
      void this.show(true);
    } else if (event.type !== 'comparison') {
      this.post({ type: 'event', event });
    }
    const isOfInterest = event.type === 'prompt' || (event.type === 'conversationStarted' && event.isResumed);
    if (isOfInterest && !this.isInView) {
      void this.show(false);
    }
    // Only a count of 0 takes a badge away.
    const value = this.server.conversation.approvals.length;
    if (this.view && value !== (this.view.badge?.value ?? 0)) {
      this.view.badge = { value, tooltip: value > 0 ? 'Waiting for approval' : '' };
    }
  }

  private async obey(message: FromChat): Promise<void> {
    switch (message.type) {
      case 'ready':
        [this.isReady, this.isOpening] = [true, false];
        this.post({ type: 'conversation', conversation: this.server.conversation });
        this.post({ type: 'subject', name: subjectName() });
        this.passDraft();
        return this.passFocus();
      case 'send':
        await this.server.execute(message.interrupts ? 'emend.interrupt' : 'emend.prompt', {
          ...subject(),
          ...offeredFor(message.text),
          prompt: message.text,
          pictures: message.pictures,
        });
        return;
      case 'openCited':
        return openCited(this.server, message.text);
      case 'listCited':
        return listCited(this.server, message.text);
      case 'insert':
        return insert(message.text);
      case 'complete': {
        const { text } = message;
        const found =
          this.server.conversation.status &&
          (await this.server.request<Completions>('emend/complete', { text }));
        return found && this.post({ type: 'completions', text, found });
      }
      case 'open':
        return open(message.uri, message.line);
      case 'command':
        if (message.command.startsWith('emend.')) {
          await vscode.commands.executeCommand(message.command, ...message.arguments);
        }
    }
  }
}
