// The format in which API keys are kept in SecretStorage.

import type { SecretStorage } from 'vscode';

/** Starts each secret's name, and gives the stored format's version. */
const PREFIX = 'v1/variable/';

export function secretName(variable: string): string {
  return PREFIX + variable;
}

/** Returns each key by the name of its variable. */
export async function storedKeys(
  secrets: Pick<SecretStorage, 'keys' | 'get'>,
): Promise<Record<string, string>> {
  const names = (await secrets.keys()).filter((name) => name.startsWith(PREFIX));
  const read = async (name: string): Promise<[string, string]> => [
    name.slice(PREFIX.length),
    (await secrets.get(name)) ?? '',
  ];
  return Object.fromEntries(await Promise.all(names.map(read)));
}
