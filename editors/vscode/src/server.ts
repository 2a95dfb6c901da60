// Starting and stopping the server, and sending it commands.

import * as vscode from 'vscode';
import {
  CloseAction,
  type DynamicFeature,
  ErrorAction,
  ExecuteCommandRequest,
  LanguageClient,
  type LanguageClientOptions,
  RevealOutputChannelOn,
  type StaticFeature,
} from 'vscode-languageclient/node';

import { apply, emptyConversation } from './conversation';
import { loadFilesOf, save } from './files';
import type { Keys } from './keys';
import { findProgram, MissingProgram, serverSettings } from './program';
import type { Event } from './protocol';
import type { Queries } from './queries';

const UNTRUSTED = 'emend starts once you trust this workspace.';
const STOPPED = 'The emend server stopped. Its log is in the Output view.';

class Client extends LanguageClient {
  /** The extension registers the commands itself, so that they exist while there is no server. */
  override registerFeature(feature: StaticFeature | DynamicFeature<unknown>): void {
    if (!(
      'registrationType' in feature && feature.registrationType.method === ExecuteCommandRequest.method
    )) {
      super.registerFeature(feature);
    }
  }

  protected override fillInitializeParams(
    params: Parameters<LanguageClient['fillInitializeParams']>[0],
  ): void {
    super.fillInitializeParams(params);
    params.capabilities.experimental = { emend: { save: true, query: true, events: true, ui: true } };
  }
}

export class Server {
  readonly conversation = emptyConversation();
  private readonly events = new vscode.EventEmitter<Event>();
  /** Fires once the conversation has taken the event in. */
  readonly onEvent = this.events.event;
  private readonly log = vscode.window.createOutputChannel('emend', { log: true });
  private client: Promise<Client | undefined> = Promise.resolve(undefined);

  constructor(
    private readonly keys: Keys,
    private readonly queries: Queries,
    private readonly emptyFolder: vscode.Uri,
  ) {}

  async restart(): Promise<void> {
    this.client = this.stop().then(() => this.start());
    await this.client;
  }

  async stop(): Promise<void> {
    const client = await this.client;
    await client?.dispose().catch((problem: unknown) => this.log.warn(String(problem)));
  }

  async execute(command: string, ...args: unknown[]): Promise<void> {
    await this.request(ExecuteCommandRequest.method, { command, arguments: args });
  }

  /** With no server, this tries to start one, so that the user hears what is in the way. */
  async request<Answer>(method: string, params: object): Promise<Answer | undefined> {
    if (!(await this.client)?.isRunning()) {
      await this.restart();
    }
    const client = await this.client;
    if (!client && !vscode.workspace.isTrusted) {
      void this.offer(UNTRUSTED, { 'Manage Workspace Trust': ['workbench.trust.manage'] });
    }
    return client?.sendRequest<Answer>(method, params);
  }

  private take(event: Event): void {
    apply(this.conversation, event);
    this.events.fire(event);
  }

  private async start(): Promise<Client | undefined> {
    this.take({ type: 'unavailable', reason: vscode.workspace.isTrusted ? 'emend is starting.' : UNTRUSTED });
    try {
      return vscode.workspace.isTrusted ? await this.launch() : undefined;
    } catch (problem) {
      const reason =
        problem instanceof MissingProgram ? problem.message : `emend did not start: ${String(problem)}`;
      this.take({ type: 'unavailable', reason });
      void this.offer(reason, {
        'Open Settings': ['workbench.action.openSettings', 'emend.path'],
        Retry: ['emend.restart'],
      });
      return undefined;
    }
  }

  private async launch(): Promise<Client> {
    const [command, keys] = await Promise.all([findProgram(), this.keys.variables()]);
    // With no folder open, the working directory is the project, and all of it can be read without asking.
    await vscode.workspace.fs.createDirectory(this.emptyFolder);
    const cwd = (vscode.workspace.workspaceFolders?.[0]?.uri ?? this.emptyFolder).fsPath;
    const program = { command, args: ['lsp'], options: { cwd, env: { ...process.env, ...keys } } };
    const client = new Client('emend', 'emend', program, this.clientOptions(Object.keys(keys)));
    client.onNotification('emend/event', (event: Event) => this.take(event));
    client.onRequest('emend/save', save);
    client.onRequest('emend/query', this.queries.answer.bind(this.queries));
    this.take({ type: 'conversationStarted' });
    await client.start();
    return client;
  }

  private clientOptions(keyNames: string[]): LanguageClientOptions {
    return {
      documentSelector: [{ scheme: 'file' }, { scheme: 'untitled' }],
      initializationOptions: serverSettings(keyNames),
      outputChannel: this.log,
      revealOutputChannelOn: RevealOutputChannelOn.Never,
      middleware: {
        // The status item shows the step. VS Code's own progress would make links of the model's words.
        handleWorkDoneProgress: () => undefined,
        workspace: {
          handleApplyEdit: async (params, next) => {
            await loadFilesOf(params.edit);
            return next(params, new vscode.CancellationTokenSource().token);
          },
        },
      },
      errorHandler: {
        error: () => ({ action: ErrorAction.Continue, handled: true }),
        // A silent restart would look like the same conversation.
        closed: () => {
          this.take({ type: 'unavailable', reason: STOPPED });
          void this.offer(STOPPED, { Restart: ['emend.restart'] });
          return { action: CloseAction.DoNotRestart, handled: true };
        },
      },
    };
  }

  private async offer(problem: string, remedies: Record<string, [string, ...unknown[]]>): Promise<void> {
    const remedy = remedies[(await vscode.window.showErrorMessage(problem, ...Object.keys(remedies))) ?? ''];
    if (remedy) {
      await vscode.commands.executeCommand(...remedy);
    }
  }
}
