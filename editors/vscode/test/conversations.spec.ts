import { expect } from '@playwright/test';

import { test } from './support/desk';
import { call, say } from './support/model';

test('a command is completed, a question answered, and the conversation resumed after a restart', async ({
  desk,
  page,
}) => {
  const options = [{ label: 'Red' }, { label: 'Blue' }];
  desk.write('.emend/commands/paint.md', 'Paint {{args}}');
  desk.model.script = [
    call('ask_user_question', { questions: [{ question: 'Which colour?', options }] }),
    say('Painted.'),
  ];
  await desk.start('a.txt', 'a\n');
  await desk.command('emend: Open the Chat');
  await desk.chat.getByLabel('Message').click();
  for (const [typed, offered] of [
    ['/pa', '/paint'],
    ['@a', '@a.txt'],
  ]) {
    await page.keyboard.type(typed ?? '');
    await expect(desk.chat.getByRole('option')).toContainText([offered ?? '']);
    await page.keyboard.press('Tab');
  }
  await page.keyboard.press('Enter');
  await desk.answer('Which colour?', 'Blue');
  await desk.seeInChat('Painted.');
  expect(desk.model.contents('user')[0]).toContain('Paint @a.txt');
  expect(desk.model.contents('tool')[0]).toContain('> Blue');

  await desk.command('emend: Restart the Server');
  await expect(desk.chat.locator('main')).not.toContainText('Painted.');
  await desk.command('emend: Resume a Conversation');
  await desk.pick('/paint @a.txt');
  await desk.seeInChat('Painted.');
  await desk.prompt('go on');
  await desk.seeInChat('Done.');
  expect(desk.model.contents('user')).toHaveLength(2);
  await desk.chat.getByLabel('Message').click();
  await page.keyboard.type('/re');
  await expect(desk.chat.getByRole('option')).toHaveCount(7);
});
