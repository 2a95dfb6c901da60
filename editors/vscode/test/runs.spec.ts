import { expect } from '@playwright/test';

import { test } from './support/desk';
import { call, edit, say, shell } from './support/model';

const FILE = 'área.py';
const SOURCE = 'def area(w, h):\n    label = "μ😀"; total = w + h\n    return total\n';

test('from a prompt to reject, allow in the diff editor, save, answer and undo @main', async ({
  desk,
  page,
}) => {
  const todos = [{ id: '1', content: 'Multiply the sides', status: 'in_progress' }];
  desk.model.script = [
    call('todo_write', { todos }),
    edit(FILE, 'w + h', 'w - h'),
    [...say('`area` **adds** the sides.'), ...edit(FILE, 'w + h', 'w * h')],
    shell('cat *.py > ran'),
    say('It multiplies now.'),
  ];
  await desk.start(FILE, SOURCE);
  await page.keyboard.insertText('# unsaved\n');
  await desk.prompt('fix "this"');
  await desk.answer('w - h', 'Reject with a reason');
  await desk.enter('Tell the model why', 'not minus');
  await desk.answer('w * h', 'Open the diff');
  await expect(page.locator('.monaco-diff-editor .line-insert').first()).toBeVisible();
  await expect(desk.chat.locator('.todos')).toContainText('Multiply the sides');
  await page.screenshot({ path: test.info().outputPath('review.png') });
  await page.getByRole('button', { name: 'Allow This Edit' }).click();
  await expect(page.locator('.monaco-diff-editor')).toBeHidden();
  await expect(desk.editor).toContainText('w * h');
  expect(desk.read(FILE)).toBe(SOURCE);

  await desk.answer('Run cat', 'Allow');
  await desk.seeInChat('It multiplies now.');
  await expect(page.locator('.part.auxiliarybar .badge')).toBeHidden();
  expect(desk.read('ran')).toBe(`# unsaved\n${SOURCE.replace('+', '*')}`);
  expect(desk.model.contents('user')[0]).toContain(`Current file: ${FILE}\nSelected, line 2`);
  expect(desk.model.contents('tool')[1]).toContain('not minus');

  await page.getByRole('button', { name: 'Undo the Last Run' }).click();
  await expect(desk.editor).toContainText('w + h');
  await expect(desk.editor).toContainText('# unsaved');
});

test("a quick fix is answered by lenses, and the edit's new diagnostic reaches the model", async ({
  desk,
  page,
}) => {
  const source =
    "const size: number = 'two';\n//\n//\nhalf(size);\nfunction half(n: number) {}\nexport {};\n";
  desk.model.script = [
    call('lsp', { operation: 'goToDefinition', filePath: 'a.ts', line: 4, query: 'half' }),
    call('lsp', { operation: 'documentSymbol', filePath: 'a.ts' }),
    call('lsp', { operation: 'findReferences', filePath: 'a.ts', line: 5, query: 'half' }),
    call('lsp', { operation: 'hover', filePath: 'a.ts', line: 5, query: 'half' }),
    edit('a.ts', "'two';\n//\n//\nhalf(size)", 'missing;\n//\n//\nhalf(2)'),
  ];
  await desk.start('a.ts', source, { 'emend.settings': { diagnostics: { waitMs: 30_000 } } });
  await expect(page.locator('.squiggly-error')).toBeVisible();
  await page.keyboard.press('Control+ArrowRight');
  await page.keyboard.press('Control+ArrowRight');
  await page.keyboard.press('Control+.');
  await expect(page.locator('.action-widget .monaco-list-row.focused')).toContainText('Fix with agent');
  await page.keyboard.press('Enter');

  const lens = (title: string) => page.locator('.codelens-decoration').getByText(title, { exact: true });
  await expect(lens('Reject hunk 2')).toBeVisible();
  await desk.seeInChat('hunk 2 of 2');
  await page.screenshot({ path: test.info().outputPath('lenses.png') });
  await lens('Reject hunk 2').click();
  await expect(lens('emend: Edit a.ts (+1 -1)')).toBeVisible();
  await lens('Allow').click();
  await desk.seeInChat('Done.');
  await expect(lens('Allow')).toBeHidden();
  await expect(desk.editor).toContainText('half(size)');

  expect(desk.model.contents('user')[0]).toContain("line 1 (ts): Type 'string' is not assignable");
  const [definition, outline, references, hover, edited] = desk.model.contents('tool');
  expect(references).toContain('a.ts:4: half(size);');
  expect(hover).toContain('half(n: number): void');
  expect(definition).toBe('a.ts:5: function half(n: number) {}\n');
  expect(outline).toContain('1: variable size\n');
  expect(edited).toContain("since your edits:\na.ts:1: error: Cannot find name 'missing'. (ts)]");
});

test("the chat streams, keeps a draft, shows the model's HTML as text, and is cancelled", async ({
  desk,
  page,
}) => {
  const markup =
    '<img src="x" onerror="document.title=1"> ![p](http://127.0.0.1:1/p) [run](command:emend.undo)';
  desk.model.script = [
    [...say(`A **list**:\n\n- \`Vec<T>\` & more\n\n${markup}\n\n<h1>big</h1>`), new Promise(() => {})],
  ];
  await desk.start(FILE, SOURCE);
  await page.keyboard.press('Shift+ArrowDown');
  await page.keyboard.press('Shift+End');
  await desk.command('emend: Open the Chat');
  const message = desk.chat.getByLabel('Message');
  await expect(message).toBeFocused();
  await expect(desk.chat.locator('.subject')).toHaveText(`About ${FILE}:1-2`);
  await page.keyboard.type('What is');
  await page.keyboard.press('Shift+Enter');
  await page.keyboard.type('<b>this</b>?\na draft');

  await desk.seeInChat('<h1>big</h1>');
  await desk.seeInChat(markup);
  await expect(desk.chat.locator('li')).toHaveText('Vec<T> & more');
  await expect(desk.chat.locator('strong')).toHaveText('list');
  await expect(desk.chat.locator('main').locator('img, h1, a, b')).toHaveCount(0);
  await expect(message).toHaveValue('a draft');
  expect(desk.model.contents('user')[0]).toMatch(/^What is\n<b>this<\/b>\?\n[^]*Selected, lines 1-2/);

  await page.locator('[id="emend.emend.cancel"]').click();
  await desk.seeInChat('Cancelled');
  await desk.status.click();
  await desk.pick('Switch the mode');
  await desk.pick('auto-edit');
  await expect(desk.status).toContainText('scripted · auto-edit');
});

test('an approval takes no typing, and is announced while the chat is closed', async ({ desk, page }) => {
  let release = () => {};
  const gate = new Promise<void>((resolve) => (release = resolve));
  desk.model.script = [
    [gate, ...shell("touch '[Allow](command:emend.approve)'")],
    call('write_file', { file_path: 'new/b.txt', content: 'b\n' }),
  ];
  await desk.start(FILE, SOURCE);
  await desk.prompt('go');
  await desk.seeInChat('Waiting for the model');
  await page.keyboard.type('# one');
  await expect(desk.editor).toContainText('# onedef');
  await page.keyboard.press('Control+Alt+b');
  await expect(page.locator('.part.auxiliarybar')).toBeHidden();
  release();

  const toast = desk.toast('Allow? Run touch');
  await expect(toast).toBeVisible();
  await expect(toast.locator('.notification-list-item-message a')).toHaveText(['Review']);
  await page.keyboard.type(' y ');
  await expect(desk.editor).toContainText('# one y def');
  await toast.getByText('Review', { exact: true }).click();
  await desk.answer('Run touch', 'Reject');
  await desk.answer('new/b.txt', 'Allow');
  await desk.seeInChat('Done.');
  await expect(page.locator('.tab.dirty', { hasText: 'b.txt' })).toBeVisible();
  expect(desk.model.contents('tool')[0]).toContain('rejected');
});

test('closed, new and oddly ended files are edited, moved, deleted and brought back', async ({
  desk,
  page,
}) => {
  desk.write('crlf.txt', '\ufeffa\r\nb\r\n');
  desk.write('old.txt', 'o\n');
  desk.write('gone.txt', 'g\n');
  desk.model.script = [
    edit('crlf.txt', 'a\nb', 'a\nB\nc'),
    edit('old.txt', 'o', 'O'),
    edit('gone.txt', 'g', 'G'),
    call('write_file', { file_path: 'new/made.txt', content: 'x\n' }),
    shell('true > ran'),
    call('move_file', { source: 'old.txt', destination: 'moved.txt' }),
    call('delete_file', { file_path: 'gone.txt' }),
  ];
  await desk.start(FILE, SOURCE, { 'emend.mode': 'yolo', 'emend.settings': { diagnostics: { waitMs: 0 } } });
  await desk.prompt('go');
  await desk.seeInChat('Done.');
  await expect(desk.chat.locator('.notice, .sign.failed')).toHaveText([
    'Attached área.py:1',
    '5 files, +4 −3',
  ]);
  const read = (name: string) => desk.has(name) && desk.read(name);
  const files = () => ['crlf.txt', 'old.txt', 'moved.txt', 'gone.txt', 'new/made.txt'].map(read);
  expect(files()).toEqual(['\ufeffa\r\nB\r\nc\r\n', false, 'O\n', false, 'x\n']);

  await desk.command("emend: Show the Last Run's Changes");
  await expect(page.locator('.multiDiffEntry', { hasText: 'crlf.txt' })).toBeVisible();
  await desk.command('emend: Undo the Last Run');
  await desk.seeInChat('Undid the last run in 5 files');
  await expect(desk.chat.locator('.notice.warning')).toHaveText([/^Undo leaves commits/]);
  await expect(page.locator('.tab.dirty')).toHaveCount(0);
  expect(files()).toEqual(['\ufeffa\r\nb\r\n', 'o\n', false, 'g\n', false]);
});
