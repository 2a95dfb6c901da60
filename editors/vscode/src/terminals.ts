// The output of the last command in a terminal, for `@terminal`. It needs VS Code's shell integration.

import { stripVTControlCharacters } from 'node:util';
import * as vscode from 'vscode';

const MAX_CHARACTERS = 20_000;

let last: { command: string; output: string } | undefined;

async function follow(execution: vscode.TerminalShellExecution): Promise<void> {
  const own = { command: execution.commandLine.value, output: '' };
  last = own;
  for await (const piece of execution.read()) {
    own.output = (own.output + piece).slice(-MAX_CHARACTERS);
  }
}

export function watchTerminals(subscriptions: vscode.Disposable[]): void {
  subscriptions.push(vscode.window.onDidStartTerminalShellExecution(({ execution }) => follow(execution)));
}

/** The field of `emend.prompt` that says what the prompt's mentions stand for. */
export function offeredFor(prompt: string): object {
  if (!last || !prompt.includes('@terminal')) {
    return {};
  }
  // The first line of an output that was cut may hold half of a key, which would not be recognised.
  const output = last.output.length < MAX_CHARACTERS ? last.output : last.output.replace(/^.*/, '');
  const text = `$ ${last.command}\n${stripVTControlCharacters(output).replaceAll('\r', '')}`;
  return { offered: { terminal: [{ text }] } };
}
