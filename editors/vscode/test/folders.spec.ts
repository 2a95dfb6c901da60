import { expect } from '@playwright/test';

import { test } from './support/desk';
import { call, edit, say } from './support/model';

test('with no folder, an untitled file is edited and the home folder is not the project', async ({
  desk,
  page,
}) => {
  desk.write('../private.txt', 'private\n');
  desk.install();
  await desk.launch({ opens: 'ew=true' });
  await expect(desk.status).toContainText('scripted');
  await desk.command('File: New Untitled Text File');
  await expect(page.locator('.editor-instance .monaco-editor.focused')).toBeVisible();
  await page.keyboard.type('helo');
  desk.model.script = [
    say('```\nhello there\n```'),
    call('read_file', { file_path: `${desk.home}/private.txt` }),
  ];
  await desk.command('emend: Edit the Selection');
  await desk.enter('Edit Untitled-1', 'spell it');
  await expect(desk.editor).toContainText('hello there');
  await desk.prompt('read it');
  await expect(desk.chat.locator('.approval')).toContainText('private.txt');
});

test('with several folders, each is completed, mentioned and edited', async ({ desk }) => {
  desk.write('a.txt', 'a\n');
  desk.write('../other/_compat.py', 'old = 1\n');
  desk.write('../both.code-workspace', JSON.stringify({ folders: [{ path: 'project' }, { path: 'other' }] }));
  desk.install();
  await desk.launch({
    opens: `workspace=${desk.home}/both.code-workspace`,
    settings: { 'emend.mode': 'auto-edit' },
  });
  await expect(desk.status).toContainText('scripted');
  desk.model.script = [edit(`${desk.home}/other/_compat.py`, 'old', 'new')];
  await desk.command('emend: Open the Chat');
  const box = desk.chat.getByRole('textbox');
  await box.pressSequentially('@compat');
  await desk.chat.getByRole('option', { name: '_compat.py' }).click();
  await box.press('Enter');
  await desk.seeInChat('Done.');
  expect(desk.model.contents('user')[0]).toContain('old = 1');
  expect(desk.model.contents('tool')[0]).toContain('Edited');
});
