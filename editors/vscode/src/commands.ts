// The commands. Those that share a name with one of the server's pass their arguments on, and ask for
// any that are missing.

import * as vscode from 'vscode';

import type { Chat } from './chat';
import type { Keys } from './keys';
import { withoutIcons } from './plain';
import { findProgram } from './program';
import type { Listed } from './protocol';
import { idOfShown, type Review } from './review';
import type { Server } from './server';
import { subject, subjectName } from './subject';
import { offeredFor } from './terminals';

type Command = (...args: never[]) => unknown;

const FORWARDED = ['open', 'approve', 'reject', 'dismiss', 'send', 'conversations', 'remember', 'stop'];
/** A view's title bar passes arguments of its own. */
const BARE = [
  'cancel',
  'undo',
  'redo',
  'sendComments',
  'new',
  'status',
  'fork',
  'compress',
  'memory',
  'mcp',
  'agents',
  'retry',
  'finish',
  'withdraw',
  'help',
];

/** A prompt that found no server, to offer again. */
let unsent = '';

async function askForPrompt(server: Server): Promise<void> {
  const [about, name] = [subject(), subjectName()];
  const title = name ? `Ask emend about ${name}` : 'Ask emend';
  const prompt = await vscode.window.showInputBox({
    title,
    value: unsent,
    prompt: '@path adds a file.',
    ignoreFocusOut: true,
  });
  if (prompt) {
    unsent = (await server.execute('emend.prompt', { ...about, ...offeredFor(prompt), prompt }))
      ? ''
      : prompt;
  }
}

/** A code action gives the lines and an empty prompt. */
async function askForEdit(server: Server, given?: { prompt?: string }): Promise<void> {
  const about = { ...subject(), ...given };
  const prompt =
    given?.prompt ||
    (await vscode.window.showInputBox({
      title: `Edit ${subjectName()}`,
      prompt: 'Say what to change.',
      ignoreFocusOut: true,
    }));
  if (prompt) {
    await server.execute('emend.edit', { ...about, prompt });
  }
}

async function askForArena(server: Server): Promise<void> {
  const about = subject();
  const prompt = await vscode.window.showInputBox({
    title: 'A task for several models',
    prompt: 'It may start with --models a,b and --check "command".',
    ignoreFocusOut: true,
  });
  if (prompt) {
    await server.execute('emend.arena', { ...about, prompt });
  }
}

async function rejectWithReason(
  server: Server,
  id = server.conversation.approvals[0]?.id,
  hunk?: number,
): Promise<void> {
  if (id === undefined) {
    await server.execute('emend.reject');
    return;
  }
  const reason = await vscode.window.showInputBox({ title: 'Tell the model why', ignoreFocusOut: true });
  if (reason !== undefined) {
    await server.execute('emend.reject', id, ...(hunk ? ['hunk', hunk] : []), reason);
  }
}

/** A lens or a button names its changes. The palette and keys mean those at the cursor. */
function changesMeant(given?: unknown): unknown {
  return given ?? subject();
}

function subjectIfAny(): object[] {
  return subjectName() ? [subject()] : [];
}

async function askForComment(server: Server, target: unknown, given?: string): Promise<void> {
  const prompt = 'It goes with your next prompt.';
  const text =
    given ?? (await vscode.window.showInputBox({ title: 'Comment', prompt, ignoreFocusOut: true }));
  if (text) {
    await server.execute('emend.comment', target, text);
  }
}

async function pickMode(server: Server): Promise<string | undefined> {
  const status = server.conversation.status;
  const modes = (status?.modes ?? []).map(({ name, summary }) => ({ label: name, description: summary }));
  return (await vscode.window.showQuickPick(modes, { title: `The mode is ${status?.mode}` }))?.label;
}

/** The program runs with no shell in between, so that the stored keys reach nothing else. */
async function setUpModel(server: Server, keys: Keys): Promise<void> {
  const [shellPath, env] = await Promise.all([findProgram(), keys.variables()]);
  const shellArgs = ['setup', 'model', '--wait'];
  const terminal = vscode.window.createTerminal({
    name: 'emend',
    shellPath,
    shellArgs,
    env,
    isTransient: true,
  });
  const watch = vscode.window.onDidCloseTerminal((closed) => {
    if (closed === terminal) {
      watch.dispose();
      // A server that has a model reads the new settings at the next prompt.
      if (closed.exitStatus?.code === 0 && !server.conversation.status?.model) {
        void server.restart();
      }
    }
  });
  terminal.show();
}

async function pickModel(server: Server): Promise<string | undefined> {
  const [status, other] = [server.conversation.status, 'Another model…'];
  const title = `The model is ${status?.model || 'not set'}`;
  const offered = server.request<string[]>('emend/models', {}).then((names) => [...(names ?? []), other]);
  const name = await vscode.window.showQuickPick(offered, { title });
  return name === other ? vscode.window.showInputBox({ title: "The model's id" }) : name;
}

async function pickConversation(server: Server, title: string): Promise<string | undefined> {
  const all = await server.request<Listed[]>('emend/conversations', {});
  if (!all?.length) {
    void (all && vscode.window.showInformationMessage('This project has no stored conversation.'));
    return undefined;
  }
  const items = all.map(({ id, title: label, age, state }) => ({
    id,
    label: withoutIcons(label),
    description: state === 'done' ? `done ${age}` : state,
  }));
  return (await vscode.window.showQuickPick(items, { title }))?.id;
}

async function showMenu({ conversation: { status } }: Server): Promise<void> {
  const picked = await vscode.window.showQuickPick([
    { label: 'Open the chat', command: 'emend.chat' },
    { label: 'Resume a conversation', command: 'emend.resume' },
    { label: 'Switch the mode', description: status?.mode, command: 'emend.mode' },
    { label: 'Switch the model', description: status?.model, command: 'emend.model' },
    { label: 'Set an API key', command: 'emend.setKey' },
    { label: 'Restart the server', command: 'emend.restart' },
  ]);
  if (picked) {
    await vscode.commands.executeCommand(picked.command);
  }
}

export function registerCommands(
  server: Server,
  chat: Chat,
  review: Review,
  keys: Keys,
): vscode.Disposable[] {
  const switching = (command: string, pick: typeof pickMode) => async (given?: string) => {
    if (!server.conversation.status) {
      return server.execute('emend.status');
    }
    const name = given ?? (await pick(server));
    return name && server.execute(command, name);
  };
  const onConversation = (command: string, title: string) => async (given?: unknown) => {
    const id = typeof given === 'string' ? given : await pickConversation(server, title);
    return id && server.execute(command, id);
  };
  const commands: Record<string, Command> = {
    prompt: (...args: unknown[]) =>
      args.length > 0 ? server.execute('emend.prompt', ...args) : askForPrompt(server),
    arena: (...args: unknown[]) =>
      args.length > 0 ? server.execute('emend.arena', ...args) : askForArena(server),
    edit: (given?: { prompt?: string }) => askForEdit(server, given),
    editHere: () => askForEdit(server),
    reviewChanges: () => server.execute('emend.prompt', '/review'),
    promptHere: () => askForPrompt(server),
    chat: () => chat.show(true),
    review: async (id?: number) => {
      const approval = server.conversation.approvals.find((pending) => pending.id === (id ?? pending.id));
      if (!approval) {
        void vscode.window.showInformationMessage('Nothing is waiting for approval.');
        return;
      }
      // Warnings, and anything that is no edit, are in the chat alone.
      if (!(await review.show(approval)) || approval.detail) {
        await chat.show(false);
      }
    },
    allowShown: (uri?: vscode.Uri) => server.execute('emend.approve', idOfShown(uri)),
    rejectShown: (uri?: vscode.Uri) => server.execute('emend.reject', idOfShown(uri)),
    rejectWithReason: (id?: number, hunk?: number) => rejectWithReason(server, id, hunk),
    rewind: async (...args: unknown[]) => {
      await server.execute('emend.rewind', ...(args.length > 0 ? args : ['choose']));
      await chat.show(false);
    },
    keep: (given?: unknown) => server.execute('emend.keep', changesMeant(given)),
    revert: (given?: unknown) => server.execute('emend.revert', changesMeant(given)),
    comment: (given?: unknown, text?: string) => askForComment(server, changesMeant(given), text),
    keepAll: () => server.execute('emend.keep', 'all'),
    revertAll: () => server.execute('emend.revert', 'all'),
    nextChange: () => server.execute('emend.nextChange', ...subjectIfAny()),
    previousChange: () => server.execute('emend.previousChange', ...subjectIfAny()),
    showUnreviewed: () => server.execute('emend.diff', 'unreviewed'),
    diff: (scope?: unknown) => server.execute('emend.diff', ...(typeof scope === 'string' ? [scope] : [])),
    mode: switching('emend.mode', pickMode),
    model: switching('emend.model', pickModel),
    resume: onConversation('emend.resume', 'Resume a conversation'),
    export: onConversation('emend.export', 'Export a conversation'),
    delete: onConversation('emend.delete', 'Delete a conversation for good'),
    menu: () => showMenu(server),
    setUpModel: () => setUpModel(server, keys),
    setKey: () => keys.set(),
    forgetKey: () => keys.forget(),
    restart: () => server.restart(),
  };
  FORWARDED.forEach(
    (name) => (commands[name] = (...args: unknown[]) => server.execute(`emend.${name}`, ...args)),
  );
  BARE.forEach((name) => (commands[name] = () => server.execute(`emend.${name}`)));
  return Object.entries(commands).map(([name, run]) => vscode.commands.registerCommand(`emend.${name}`, run));
}
