// Finding the `emend` program, and what to start it with.

import { execFile } from 'node:child_process';
import { access, constants, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import * as vscode from 'vscode';

const INSTALL = "Install it with `cargo install --locked --path .` in emend's repository";
/** The oldest program that has all that this extension asks for. */
const OLDEST_VERSION = '0.2.0';

export class MissingProgram extends Error {}

async function isProgram(file: string): Promise<boolean> {
  try {
    await access(file, constants.X_OK);
    return (await stat(file)).isFile();
  } catch {
    return false;
  }
}

/** Never by a relative path, which the workspace could fill. */
async function locate(): Promise<string> {
  const given = vscode.workspace.getConfiguration('emend').get('path', '').trim();
  if (given) {
    const file = given.startsWith('~/') ? path.join(homedir(), given.slice(2)) : given;
    if (path.isAbsolute(file) && (await isProgram(file))) {
      return file;
    }
    throw new MissingProgram(
      `The setting emend.path must be the full path of a program, and ${given} is not.`,
    );
  }
  // A package for one platform has the program beside this script.
  const folders = [
    __dirname,
    ...(process.env.PATH ?? '').split(path.delimiter),
    path.join(homedir(), '.cargo', 'bin'),
  ];
  for (const folder of folders.filter((folder) => path.isAbsolute(folder))) {
    if (await isProgram(path.join(folder, 'emend'))) {
      return path.join(folder, 'emend');
    }
  }
  throw new MissingProgram(`The emend program was not found. ${INSTALL}, or set emend.path.`);
}

/** A program that is something else would otherwise show as a heap of protocol errors. */
export async function findProgram(): Promise<string> {
  const program = await locate();
  const { stdout } = await promisify(execFile)(program, ['--version'], { timeout: 10_000 }).catch(() => ({
    stdout: '',
  }));
  if (!stdout.startsWith('emend ')) {
    throw new MissingProgram(
      `${program} does not answer --version as emend does. ${INSTALL}, or set emend.path.`,
    );
  }
  const version = stdout.slice('emend '.length).trim();
  if (version.localeCompare(OLDEST_VERSION, 'en', { numeric: true }) < 0) {
    throw new MissingProgram(
      `${program} is emend ${version}, and this extension needs ${OLDEST_VERSION} or later. ${INSTALL}.`,
    );
  }
  return program;
}

/** The server checks these, and reports any mistake. */
export function serverSettings(keyNames: string[]): object {
  const configuration = vscode.workspace.getConfiguration('emend');
  const given = (name: string): string | undefined => configuration.get(name, '').trim() || undefined;
  const settings: Record<string, unknown> = { ...configuration.get<object>('settings') };
  const model = Object.entries({ name: given('model'), baseUrl: given('baseUrl') }).filter(
    ([, value]) => value,
  );
  if (model.length > 0) {
    const earlier = typeof settings.model === 'string' ? { name: settings.model } : settings.model;
    settings.model = Object.assign({}, earlier, Object.fromEntries(model));
  }
  const secret: unknown[] = [settings.secretVariables ?? [], keyNames].flat();
  return { ...settings, mode: given('mode') ?? settings.mode, secretVariables: secret };
}
