// The list of files with changes to review, above the message box.

import type { Conversation } from '../conversation';
import type { ChangedFile } from '../protocol';
import { arrange, button, commandButton, element, post, remembering } from './elements';

function sizeOf({ hunks, needsReload }: ChangedFile): string {
  // The first word says what happened, and leaves room for the file's name.
  const whole = hunks.find(({ kind }) => kind !== 'lines')?.title.split(' ')[0];
  const sum = (side: 'added' | 'removed'): number => hunks.reduce((total, hunk) => total + hunk[side], 0);
  return needsReload ? 'changed on disk' : (whole ?? `+${sum('added')} −${sum('removed')}`);
}

const drawFile = remembering((file: ChangedFile): HTMLElement => {
  const { uri, name, hunks } = file;
  const open = (): void => post({ type: 'open', uri, line: hunks[0]?.line ?? 0 });
  return element(
    'div',
    'file',
    hunks[0]?.kind === 'deleted' ? element('span', 'name', name) : button(name, 'link name', open),
    element('span', 'muted', sizeOf(file)),
    commandButton('Keep', 'link', 'emend.keep', { uri }),
    commandButton('Revert', 'link', 'emend.revert', { uri }),
  );
});

const count = element('span', 'muted name');
const heading = element(
  'div',
  'file',
  count,
  commandButton('Review', 'link', 'emend.showUnreviewed'),
  commandButton('Keep all', 'link', 'emend.keep', 'all'),
  commandButton('Revert all', 'link', 'emend.revert', 'all'),
);
const sendComments = commandButton('', 'secondary', 'emend.sendComments');

export function drawChanges(section: HTMLElement, { changes, comments }: Conversation): void {
  count.textContent = `${changes.length} ${changes.length === 1 ? 'file' : 'files'}`;
  sendComments.textContent = `Send the comments (${comments})`;
  arrange(section, [
    ...(changes.length > 0 ? [heading] : []),
    ...changes.map(drawFile),
    ...(comments > 0 ? [sendComments] : []),
  ]);
}
