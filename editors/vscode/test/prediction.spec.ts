import { expect } from '@playwright/test';

import { test } from './support/desk';

const FAR = '# filler\r\n'.repeat(150);
const SOURCE = `a = count_rows(1)\r\nb = count_rows(2)\r\nprint("é😀", count_rows(3))\r\n${FAR}c = count_rows(4)\r\n`;

test('a repeated rename is offered near and far, and ghost text is typed through', async ({ desk, page }) => {
  const settings = { models: { small: { name: 'qwen-coder' } }, completion: { model: 'small' } };
  await desk.start('a.txt', SOURCE, { 'emend.settings': settings });
  const keys = page.keyboard;
  const drawn = () =>
    desk.editor.evaluate((lines) =>
      [...lines.querySelectorAll('span')].map((span) => getComputedStyle(span, '::after').content).join(''),
    );
  const saved = async () => {
    await keys.press('Control+s');
    await expect(page.locator('.tab.active.dirty')).toHaveCount(0);
    return desk.read('a.txt');
  };
  for (let line = 0; line < 2; line++) {
    for (const key of [
      'Home',
      'Control+ArrowRight',
      'Control+ArrowRight',
      'ArrowRight',
      'Control+Shift+ArrowRight',
    ]) {
      await keys.press(key);
    }
    await keys.type('total');
    await keys.press('ArrowDown');
  }
  await expect.poll(drawn).toContain('total');
  await page.screenshot({ path: test.info().outputPath('next-edit.png') });
  await keys.press('Alt+Enter');
  await expect.poll(drawn).toContain('Next edit at line 154');
  await keys.press('Alt+Enter');
  await expect(desk.editor).toContainText('c = count_rows(4)');
  await keys.press('Alt+Enter');
  await expect(desk.editor).toContainText('c = total(4)');
  const renamed = SOURCE.replaceAll('count_rows', 'total');
  expect(await saved()).toBe(renamed);

  await keys.press('Control+End');
  desk.model.fill = 'total("😀")\ne = d';
  await keys.type('d = ');
  await expect(desk.editor).toContainText('d = total("😀")');
  desk.model.fill = '';
  await keys.type('to');
  await keys.press('Tab');
  expect(await saved()).toBe(`${renamed}d = total("😀")\r\ne = d`);
  await keys.press('Control+z');
  expect(await saved()).toBe(`${renamed}d = to`);
});
