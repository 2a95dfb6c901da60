// API keys, kept in SecretStorage and given to the server as variables.

import * as vscode from 'vscode';

/** Starts each secret's name, and gives the stored format's version. */
const PREFIX = 'v1/variable/';
const USUAL = ['OPENAI_API_KEY', 'ANTHROPIC_API_KEY', 'GEMINI_API_KEY', 'DASHSCOPE_API_KEY'];
const OTHER = 'Another variable…';

export class Keys {
  constructor(private readonly secrets: vscode.SecretStorage) {}

  async variables(): Promise<Record<string, string>> {
    const names = (await this.secrets.keys()).filter((name) => name.startsWith(PREFIX));
    const read = async (name: string): Promise<[string, string]> => [
      name.slice(PREFIX.length),
      (await this.secrets.get(name)) ?? '',
    ];
    return Object.fromEntries(await Promise.all(names.map(read)));
  }

  async set(): Promise<void> {
    const names = new Set([...USUAL, ...Object.keys(await this.variables()), OTHER]);
    let name = await vscode.window.showQuickPick([...names], { title: 'The variable that holds the key' });
    if (name === OTHER) {
      const validateInput = (text: string): string =>
        /^[A-Za-z_]\w*$/.test(text) ? '' : 'Use letters, digits and _, as in MISTRAL_API_KEY';
      name = await vscode.window.showInputBox({ title: "The variable's name", validateInput });
    }
    const key =
      name && (await vscode.window.showInputBox({ title: name, password: true, ignoreFocusOut: true }));
    if (name && key?.trim()) {
      await this.secrets.store(PREFIX + name, key.trim());
    }
  }

  async forget(): Promise<void> {
    const names = Object.keys(await this.variables());
    const placeHolder = names.length > 0 ? 'The key to forget' : 'No key is stored';
    const name = await vscode.window.showQuickPick(names, { placeHolder });
    if (name) {
      await this.secrets.delete(PREFIX + name);
    }
  }
}
