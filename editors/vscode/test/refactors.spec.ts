import { expect } from '@playwright/test';

import { test } from './support/desk';
import { call, say } from './support/model';

test("a rename and a code action of VS Code's own server arrive as ordinary edits", async ({ desk }) => {
  desk.write('tsconfig.json', '{}');
  desk.write('b.ts', "import { unused, area } from './a';\r\nconsole.log('é😀', area(1));\r\n");
  desk.model.script = [
    call('lsp', { operation: 'rename', filePath: 'a.ts', line: 1, query: 'area', newName: 'size' }),
    call('lsp', { operation: 'applyCodeAction', filePath: 'b.ts', query: 'Remove Unused Imports' }),
    call('run_shell_command', { command: 'true' }),
    say('Renamed.'),
  ];
  const source = 'export const area = (w: number) => w;\nexport const unused: number = "";\n';
  await desk.start('a.ts', source, { 'emend.mode': 'yolo' });
  await expect(desk.page.locator('.squiggly-error')).toBeVisible();
  await desk.prompt('rename it');
  await desk.seeInChat('Renamed.');
  expect(desk.read('a.ts')).toBe(source.replace('area', 'size'));
  expect(desk.read('b.ts')).toBe("import { size } from './a';\r\nconsole.log('é😀', size(1));\r\n");
});
