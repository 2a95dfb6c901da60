// Starting and stopping the server, and sending it commands.

import { setTimeout as pause } from 'node:timers/promises';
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

import { apply, emptyConversation, hasAnswers, READING_MS } from './conversation';
import { loadFilesOf, save } from './files';
import type { Keys } from './keys';
import { withoutIcons } from './plain';
import { findProgram, MissingProgram, serverSettings } from './program';
import type { Event } from './protocol';
import type { Queries } from './queries';

const UNTRUSTED = 'emend starts once you trust this workspace.';
/** The key's first part gives the stored format's version. */
const LAST_CONVERSATION = 'v1/lastConversation';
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
    params.capabilities.experimental = {
      emend: { save: true, query: true, events: true, ui: true, compare: true },
    };
  }
}

export class Server {
  readonly conversation = emptyConversation();
  private readonly events = new vscode.EventEmitter<Event>();
  /** Fires once the conversation has taken the event in. */
  readonly onEvent = this.events.event;
  private readonly log = vscode.window.createOutputChannel('emend', { log: true });
  private client: Promise<Client | undefined> = Promise.resolve(undefined);
  /** The mode that the running server began in, and another if the user has switched to one. */
  private firstMode?: string;
  private chosenMode?: string;

  constructor(
    private readonly keys: Keys,
    private readonly queries: Queries,
    private readonly emptyFolder: vscode.Uri,
    private readonly memory: vscode.Memento,
  ) {}

  async restart(): Promise<void> {
    this.client = this.stop().then(() => this.start());
    await this.client;
  }

  /** Restarts, and goes on with the same conversation. */
  async renew(): Promise<void> {
    const hasConversation = this.conversation.entries.some(({ type }) => type === 'prompt');
    await this.restart();
    if (hasConversation && this.conversation.resumable) {
      await this.execute('emend.resume', this.conversation.resumable);
    }
  }

  async stop(): Promise<void> {
    const client = await this.client;
    await client?.dispose().catch((problem: unknown) => this.log.warn(String(problem)));
  }

  /** Returns whether there was a server to take it. */
  async execute(command: string, ...args: unknown[]): Promise<boolean> {
    return (await this.request(ExecuteCommandRequest.method, { command, arguments: args })) !== undefined;
  }

  /** With no server, the user hears what is in the way. A restart that would clear the chat is left to them. */
  async request<Answer>(method: string, params: object): Promise<Answer | undefined> {
    if (!(await this.client)?.isRunning()) {
      if (hasAnswers(this.conversation)) {
        void this.offer(STOPPED, { Restart: ['emend.restart'] });
        return undefined;
      }
      await this.restart();
    }
    const client = await this.client;
    if (!client && !vscode.workspace.isTrusted) {
      void this.offer(UNTRUSTED, { 'Manage Workspace Trust': ['workbench.trust.manage'] });
    }
    return client?.sendRequest<Answer>(method, params);
  }

  /** For what the user has not asked for, and need not hear of if it fails. */
  async askIfRunning<Answer>(method: string, params: object): Promise<Answer | undefined> {
    const client = await this.client;
    try {
      return client?.isRunning() ? await client.sendRequest<Answer>(method, params) : undefined;
    } catch (problem) {
      this.log.warn(`${method}: ${String(problem)}`);
      return undefined;
    }
  }

  private take(event: Event): void {
    if (event.type === 'status') {
      this.firstMode ??= event.mode;
      this.chosenMode = event.mode === this.firstMode ? undefined : event.mode;
    }
    if (event.type === 'runStarted') {
      void this.memory.update(LAST_CONVERSATION, event.conversation);
    } else if (event.type === 'conversationStarted' && event.id) {
      void this.memory.update(LAST_CONVERSATION, event.isResumed ? event.id : undefined);
    }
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
        'Open Settings': [
          `workbench.action.open${vscode.env.remoteName ? 'Remote' : 'Global'}Settings`,
          { query: 'emend.path' },
        ],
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
    const id = this.memory.get<string>(LAST_CONVERSATION);
    if (id) {
      this.take({ type: 'resumable', id });
    }
    const mode = this.chosenMode;
    this.firstMode = undefined;
    await client.start();
    // The settings' mode may allow more than the one that the user chose.
    if (mode) {
      await client.sendRequest(ExecuteCommandRequest.type, { command: 'emend.mode', arguments: [mode] });
    }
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
        provideCodeLenses: async (document, token, next) => {
          const lenses = (await next(document, token)) ?? [];
          await pause(lenses.some(({ command }) => command?.command === 'emend.approve') ? READING_MS : 0);
          lenses.forEach(({ command }) => command && (command.title = withoutIcons(command.title)));
          return lenses;
        },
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
