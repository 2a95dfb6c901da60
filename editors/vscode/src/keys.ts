// Setting and forgetting API keys, which the server gets as variables.

import * as vscode from 'vscode';

import { secretName, storedKeys } from './secrets';

const USUAL = ['OPENAI_API_KEY', 'ANTHROPIC_API_KEY', 'GEMINI_API_KEY', 'DASHSCOPE_API_KEY'];
const OTHER = 'Another variable…';

export class Keys {
  constructor(private readonly secrets: vscode.SecretStorage) {}

  variables(): Promise<Record<string, string>> {
    return storedKeys(this.secrets);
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
      await this.secrets.store(secretName(name), key.trim());
    }
  }

  async forget(): Promise<void> {
    const names = Object.keys(await this.variables());
    const placeHolder = names.length > 0 ? 'The key to forget' : 'No key is stored';
    const name = await vscode.window.showQuickPick(names, { placeHolder });
    if (name) {
      await this.secrets.delete(secretName(name));
    }
  }
}
