import { expect } from '@playwright/test';

import { test } from './support/desk';
import { call } from './support/model';

test('a background agent is shown with its mode, and asks under its name', async ({ desk }) => {
  const edit = () => call('write_file', { file_path: 'new.txt', content: 'new\n' });
  const launch = call('agent', { description: 'a job', prompt: 'Write it' });
  // The parent and its agent ask in either order, so both get the same reply.
  desk.model.script = [launch, edit(), edit()];
  await desk.start('a.txt', 'a\n');
  await desk.prompt('go');
  await desk.seeInChat('Agent general-purpose: a job (background)');
  await desk.seeInChat('Allow? general-purpose: Create new.txt');
  await expect(desk.chat.locator('.background')).toContainText('general-purpose: a job');
  await desk.command('emend: Cancel the Run');
  await desk.seeInChat('(a job) was stopped');
  await expect(desk.chat.locator('.background .call')).toHaveCount(0);
});
