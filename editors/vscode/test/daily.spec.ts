import { expect } from '@playwright/test';

import { test } from './support/desk';
import { say, shell } from './support/model';

const PIXEL =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

test('an inline edit, citations, code, pictures, a failure, a new key and a reload', async ({
  desk,
  page,
}) => {
  desk.write('b.py', 'one = 1\ncited = 2\n');
  await desk.start('a.py', 'a = 1\n', { 'emend.mode': 'yolo' });
  desk.model.script = [say('```py\na = 2\n```')];
  await desk.command('emend: Edit the Selection');
  await desk.enter('Edit a.py:1', 'make it two');
  await expect(desk.editor).toContainText('a = 2');
  await expect(page.locator('iframe.webview')).toHaveCount(0);
  await page.locator('.codelens-decoration a', { hasText: 'Keep' }).click();

  desk.model.script = [
    shell('echo b.py:2: broken; exit 1'),
    say('See [this](b.py#L2).\n```py\nimport os # <b>\n```'),
  ];
  await desk.command('emend: Open the Chat');
  const box = desk.chat.getByRole('textbox');
  await box.evaluate((input, pixel) => {
    const clipboardData = new DataTransfer();
    const bytes = Uint8Array.from(atob(pixel), (character) => character.charCodeAt(0));
    clipboardData.items.add(new File([bytes], 'shot.png', { type: 'image/png' }));
    clipboardData.items.add(new File(['a'], 'notes.pdf', { type: 'application/pdf' }));
    input.dispatchEvent(new ClipboardEvent('paste', { clipboardData }));
  }, PIXEL);
  await expect(desk.chat.locator('.pictures')).toContainText('shot.png');
  await expect(desk.chat.locator('.pictures')).toContainText('notes.pdf is no picture');
  await box.fill('look');
  await box.press('Enter');
  await desk.seeInChat('1 picture');
  await expect(desk.chat.locator('.output')).toBeVisible();
  await expect(desk.chat.locator('.hljs-keyword')).toHaveText('import');
  await expect(desk.chat.locator('.hljs-comment')).toHaveText('# <b>');
  await desk.chat.getByRole('button', { name: 'this', exact: true }).click();
  await expect(page.locator('.tab.active')).toContainText('b.py');
  await desk.chat.locator('.code').hover();
  await desk.chat.getByRole('button', { name: 'Insert' }).click();
  await expect(desk.editor).toContainText('import os # <b>cited');
  await box.press('ArrowUp');
  await expect(box).toHaveValue('look');
  await box.fill('/mode');
  await box.press('Enter');
  await expect(page.locator('.quick-input-title')).toContainText('The mode is yolo');
  await page.keyboard.press('Escape');

  await desk.command('emend: Set an API Key');
  await desk.pick('OPENAI_API_KEY');
  await desk.enter('OPENAI_API_KEY', 'sk-a-new-key-for-the-test');
  await desk.seeInChat('Resumed "look"');
  await desk.seeInChat('broken');

  await page.reload();
  await expect(desk.status).toContainText('scripted');
  await desk.command('emend: Open the Chat');
  await desk.chat.getByRole('button', { name: 'Go on with the last conversation' }).click();
  await desk.seeInChat('import os');
});
