import fs from 'node:fs';
import path from 'node:path';

import { expect, test } from '@playwright/test';

import { storedKeys } from '../src/secrets';

test('keys that were stored in version 1 are read @main', async () => {
  const fixture = path.join(__dirname, '../../../tests/fixtures/vscode-keys-v1.json');
  const stored = JSON.parse(fs.readFileSync(fixture, 'utf8')) as Record<string, string>;
  const secrets = {
    keys: () => Promise.resolve(Object.keys(stored)),
    get: (name: string) => Promise.resolve(stored[name]),
  };
  expect(await storedKeys(secrets)).toEqual({ OPENAI_API_KEY: 'sk-first', HOUSE_KEY: 'sk-second' });
});
