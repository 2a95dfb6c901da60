import { execFileSync } from 'node:child_process';

import { expect } from '@playwright/test';

import { test } from './support/desk';
import { call, edit, say, shell } from './support/model';

test('neither a save nor a withdrawn diff disturbs typing', async ({ desk, page }) => {
  let release = () => {};
  const gate = new Promise<void>((resolve) => (release = resolve));
  desk.write('b.txt', 'b\n');
  desk.model.script = [
    edit('a.txt', 'a', 'A'),
    [gate, ...shell('echo $(whoami) > ran')],
    edit('b.txt', 'b', 'B'),
  ];
  const settings = { permissions: { allow: ['Edit(/a.txt)'] }, diagnostics: { waitMs: 0 } };
  await desk.start('a.txt', '\na\n', { 'emend.settings': settings, 'files.trimTrailingWhitespace': true });
  await desk.prompt('go');
  await expect(desk.editor).toContainText('A');
  await page.keyboard.type('hello ');
  release();
  await expect(desk.status).toContainText('(whoami)');
  await desk.command('emend: Allow');
  await desk.seeInChat('Edit b.txt');
  expect(desk.read('a.txt')).toBe('hello \nA\n');

  await desk.answer('b.txt', 'Open the diff');
  await expect(page.locator('.monaco-diff-editor')).toBeVisible();
  await desk.chat.getByLabel('Message').click();
  await page.keyboard.type('one ');
  await desk.answer('b.txt', 'Reject');
  await desk.chat.getByLabel('Message').click();
  await expect(page.locator('.monaco-diff-editor')).toBeHidden();
  await desk.seeInChat('Done.');
  await page.keyboard.type('two');
  await expect(desk.chat.getByLabel('Message')).toHaveValue('one two');
  await desk.chat.locator('summary', { hasText: 'Run echo' }).click();
  await expect(desk.chat.locator('.output')).toContainText('Exit code: 0');
});

test('a long approval keeps its warning in view, and a crash keeps the chat and the mode', async ({
  desk,
}) => {
  const content = `{\n${'"a": 1,\n'.repeat(80)}`;
  desk.model.script = [
    call('write_file', { file_path: '.vscode/settings.json', content }),
    say('First answer.'),
  ];
  await desk.start('a.txt', 'a\n', { 'emend.mode': 'auto-edit' });
  await desk.prompt('go');
  for (const part of ['h4', '.warning', '.answers']) {
    await expect(desk.chat.locator(`.approval ${part}`).first()).toBeInViewport();
  }
  await desk.answer('settings.json', 'Reject');
  await desk.seeInChat('First answer.');
  await desk.command('emend: Switch the Mode');
  await desk.pick('plan');
  await expect(desk.status).toContainText('plan');

  execFileSync('kill', ['-KILL', desk.serverId()]);
  await desk.seeInChat('server stopped');
  await desk.prompt('go on');
  await desk.seeInChat('First answer.');
  await desk.toast('server stopped').getByRole('button', { name: 'Restart' }).last().click();
  await expect(desk.status).toContainText('scripted · plan');
  expect(desk.model.contents('user')).toHaveLength(1);
});
