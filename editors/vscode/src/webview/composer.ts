// The box in which a message is written, and the line of state below it.

import type { Conversation } from '../conversation';
import { button, commandButton, element, host, post } from './elements';
import { Pictures } from './pictures';
import { Suggestions } from './suggestions';

const REPEAT_MS = 2000;

const input = Object.assign(element('textarea'), {
  placeholder: 'Ask for a change. @path adds a file, and / lists commands.',
  ariaLabel: 'Message',
  value: host.getState()?.draft ?? '',
});
export const suggestions = new Suggestions(input);
const subject = element('div', 'muted subject');
const mode = Object.assign(commandButton('', 'link menu', 'emend.mode'), { title: 'Switch the mode' });
const model = Object.assign(commandButton('', 'link menu', 'emend.model'), { title: 'Switch the model' });
const use = element('span', 'muted use');
const interrupt = Object.assign(
  button('Interrupt', 'secondary', () => send(true)),
  { title: 'Cancel the run, and send this (Alt+Enter)' },
);
const pictures = new Pictures(input);
const cancel = commandButton('Cancel', 'secondary', 'emend.cancel');

export const composer = element(
  'footer',
  '',
  suggestions.list,
  subject,
  pictures.list,
  input,
  element(
    'div',
    'bar',
    model,
    mode,
    use,
    element(
      'span',
      'actions',
      cancel,
      interrupt,
      button('Send', '', () => send(false)),
    ),
  ),
);

let sent: string | undefined;
let sentAt = 0;
/** The conversation's prompts, the latest last. */
let prompts: string[] = [];
let recalled = -1;

/** Shows an earlier or a later prompt, unless the box has text of the user's own. Returns whether it did. */
function recall(step: number): boolean {
  const at = input.value === '' ? prompts.length : recalled;
  const rest = step < 0 ? input.value.slice(0, input.selectionStart) : input.value.slice(input.selectionEnd);
  if (input.value !== (prompts[at] ?? '') || rest.includes('\n')) {
    return false;
  }
  recalled = Math.min(Math.max(at + step, 0), prompts.length);
  input.value = prompts[recalled] ?? '';
  return true;
}

function send(interrupts: boolean): void {
  suggestions.close();
  const picker = /^\/(mode|model)$/.exec(input.value.trim())?.[1];
  if (picker) {
    input.value = '';
    keepDraft();
    return post({ type: 'command', command: `emend.${picker}`, arguments: [] });
  }
  const isRepeat = input.value === sent && Date.now() - sentAt < REPEAT_MS;
  if (input.value.trim() && !isRepeat) {
    [sent, sentAt] = [input.value, Date.now()];
    post({ type: 'send', text: sent, pictures: pictures.all(), interrupts });
  }
}

function keepDraft(): void {
  host.setState({ draft: input.value });
}

input.addEventListener('input', keepDraft);
input.addEventListener('keydown', (key) => {
  if (!key.isComposing && !key.shiftKey && suggestions.takes(key.key)) {
    key.preventDefault();
  } else if (key.key === 'Enter' && !key.shiftKey && !key.isComposing) {
    key.preventDefault();
    send(key.altKey);
  } else if (['ArrowUp', 'ArrowDown'].includes(key.key) && recall(key.key === 'ArrowUp' ? -1 : 1)) {
    key.preventDefault();
  }
});

/** A draft stays until the server has taken it, and what has been typed since stays for good. */
export function forgetDraft(): void {
  if (sent !== undefined && input.value.startsWith(sent)) {
    input.value = input.value.slice(sent.length);
    keepDraft();
  }
  if (sent !== undefined) {
    pictures.clear();
  }
  sent = undefined;
}

export function addToDraft(text: string): void {
  input.value = [input.value.trimEnd(), text].filter(Boolean).join('\n');
  keepDraft();
}

export function focusComposer(): void {
  input.focus();
}

export function showSubject(name: string): void {
  subject.textContent = name && `About ${name}`;
}

export function drawComposer({ status, usage, step, background, entries }: Conversation): void {
  prompts = entries.flatMap((entry) => (entry.type === 'prompt' ? [entry.text] : []));
  interrupt.hidden = !step;
  mode.textContent = status?.mode ?? '';
  model.textContent = status ? status.model || 'no model' : '';
  const fill =
    usage?.inWindow && usage.window ? `${Math.floor((100 * usage.inWindow) / usage.window)}% full` : '';
  use.textContent = [usage?.brief, fill].filter(Boolean).join(' · ');
  use.title = usage?.summary ?? '';
  cancel.hidden = !step && background.length === 0;
}
