import { expect } from '@playwright/test';

import { test } from './support/desk';
import { edit, say, shell } from './support/model';

const SOURCE = 'def area(w, h):\n    return w + h\n\n\ndef twice(x):\n    return x + x\n';

test('a refactor of several files is reviewed by lenses, the list and the diff editor @main', async ({
  desk,
  page,
}) => {
  desk.write('b.py', 'area(1, 2)\n');
  desk.write('c.py', 'old = 1\n');
  desk.model.script = [
    edit('a.py', 'w + h', 'w * h'),
    edit('a.py', 'x + x', '2 * x'),
    shell('sed -i s/area/size/ b.py; rm c.py'),
    say('Refactored.'),
    say('Noted.'),
  ];
  await desk.start('a.py', SOURCE, { 'emend.mode': 'yolo' });
  await desk.prompt('refactor it');
  await desk.seeInChat('3 files, +3 −4');
  const list = desk.chat.locator('.review');
  await expect(list).toContainText('3 files');
  const lens = (title: string) => page.locator('.codelens-decoration a', { hasText: title });
  await expect(lens('Revert')).toHaveCount(2);
  await page.screenshot({ path: test.info().outputPath('marks.png') });

  await lens('Revert').last().click();
  await expect(desk.editor).toContainText('x + x');
  await expect(lens('Revert')).toHaveCount(1);
  await lens('Comment').click();
  await desk.enter('Comment', 'why times?');
  await list.locator('.file', { hasText: 'c.py' }).getByRole('button', { name: 'Revert' }).click();
  await expect(list).toContainText('2 files');
  expect(desk.read('c.py')).toBe('old = 1\n');

  await list.getByRole('button', { name: 'Review', exact: true }).click();
  await expect(page.locator('.multiDiffEntry', { hasText: 'size(1, 2)' })).toBeVisible();
  await page.screenshot({ path: test.info().outputPath('comparison.png') });
  await list.getByRole('button', { name: 'Send the comments (1)' }).click();
  await desk.seeInChat('Noted.');
  expect(desk.model.contents('user').at(-1)).toMatch(/- {4}return 2 \* x[^]*On a.py:2: why times\?/);
  await list.getByRole('button', { name: 'Keep all' }).click();
  await expect(list).toBeEmpty();

  await desk.command('emend: Rewind to an Earlier Prompt');
  await desk.answer('which prompt', '"refactor it" (prompt 1)');
  await desk.answer('Restore what', 'The files and the conversation');
  await expect(desk.chat.locator('textarea')).toHaveValue('refactor it');
  expect([desk.read('a.py'), desk.read('b.py')]).toEqual([SOURCE, 'area(1, 2)\n']);
});
