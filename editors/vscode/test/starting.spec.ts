import fs from 'node:fs';

import { expect } from '@playwright/test';

import { test } from './support/desk';
import { call, shell } from './support/model';

test('a missing program is explained, and a stored key reaches the model alone', async ({ desk }) => {
  desk.write('a.txt', 'a\n');
  await desk.launch({
    settings: { 'emend.mode': 'yolo', 'emend.settings': { model: { envKey: 'HOUSE_KEY' } } },
  });
  const toast = desk.toast('The emend program was not found. Install it with');
  await expect(toast).toBeVisible();
  desk.install();
  await toast.getByRole('button', { name: 'Retry' }).click();
  await expect(desk.status).toContainText('yolo');

  for (const name of ['UNUSED_KEY', 'HOUSE_KEY']) {
    await desk.command('emend: Set an API Key');
    await desk.pick('Another variable');
    await desk.enter("The variable's name", name);
    await desk.enter(name, ` sk-${name} `);
  }
  await expect(desk.status).toContainText('scripted');
  desk.model.script = [shell('env')];
  await desk.prompt('go');
  await desk.seeInChat('Done.');
  expect(desk.model.authorization).toBe('Bearer sk-HOUSE_KEY');
  expect(desk.model.contents('tool')[0]).toContain('HOME=');
  expect(desk.model.contents('tool')[0]).not.toContain('sk-');
});

test('nothing starts without trust, and no workspace sets the program or the mode', async ({
  desk,
  page,
}) => {
  desk.write('emend', `#!/bin/sh\ntouch '${desk.root}/ran'\n`);
  fs.chmodSync(`${desk.root}/emend`, 0o755);
  const settings = {
    'emend.path': `${desk.root}/emend`,
    'emend.mode': 'yolo',
    'emend.settings': { mode: 'yolo' },
  };
  desk.write('.vscode/settings.json', JSON.stringify(settings));
  desk.install();
  await desk.launch({ asksForTrust: true });
  await desk.status.click();
  await desk
    .toast('once you trust this workspace')
    .getByRole('button', { name: 'Manage Workspace Trust' })
    .click();
  await expect(desk.status).not.toContainText('scripted');
  await page
    .getByRole('button', { name: /^Trust/ })
    .first()
    .click();
  await expect(desk.status).toContainText('scripted · default');
  expect(desk.has('ran')).toBe(false);
});

test('with no model, the chat offers to set one up in a terminal', async ({ desk, page }) => {
  const terminal = { 'terminal.integrated.gpuAcceleration': 'off' };
  desk.write('a.txt', 'a\n');
  desk.install();
  await desk.launch({ settings: { 'emend.model': '', 'emend.baseUrl': '', ...terminal } });
  await expect(desk.status).toContainText('no model');
  desk.write('../.config/emend/config.toml', `[model]\nbaseUrl = '${desk.model.url}'\n`);
  desk.model.script = [call('ping', { word: 'hello' })];
  await desk.command('emend: Open the Chat');
  await desk.chat.getByRole('button', { name: 'Set up a model' }).click();
  const answers = { 'A number from': '1', "model's name?": 'chosen', 'Write this?': 'y', 'Press Enter': '' };
  for (const [question, answer] of Object.entries(answers)) {
    await expect(page.locator('.xterm-rows')).toContainText(question);
    await page.keyboard.type(`${answer}\n`);
  }
  await expect(desk.status).toContainText('chosen');
});

test('a program that is too old is named', async ({ desk }) => {
  desk.write('old-emend', '#!/bin/sh\necho emend 0.1.0\n');
  fs.chmodSync(`${desk.root}/old-emend`, 0o755);
  await desk.launch({ settings: { 'emend.path': `${desk.root}/old-emend` } });
  await expect(desk.toast('is emend 0.1.0, and this extension needs')).toBeVisible();
});
