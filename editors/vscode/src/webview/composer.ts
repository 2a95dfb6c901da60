// The box in which a message is written, and the line of state below it.

import type { Conversation } from '../conversation';
import { button, commandButton, element, host, post } from './elements';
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
const cancel = commandButton('Cancel', 'secondary', 'emend.cancel');

export const composer = element(
  'footer',
  '',
  suggestions.list,
  subject,
  input,
  element('div', 'bar', model, mode, use, element('span', 'actions', cancel, button('Send', '', send))),
);

let sent: string | undefined;
let sentAt = 0;

function send(): void {
  suggestions.close();
  const isRepeat = input.value === sent && Date.now() - sentAt < REPEAT_MS;
  if (input.value.trim() && !isRepeat) {
    [sent, sentAt] = [input.value, Date.now()];
    post({ type: 'send', text: sent });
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
    send();
  }
});

/** A draft stays until the server has taken it, and what has been typed since stays for good. */
export function forgetDraft(): void {
  if (sent !== undefined && input.value.startsWith(sent)) {
    input.value = input.value.slice(sent.length);
    keepDraft();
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

export function drawComposer({ status, usage, step, background }: Conversation): void {
  mode.textContent = status?.mode ?? '';
  model.textContent = status ? status.model || 'no model' : '';
  use.textContent =
    usage?.inWindow && usage.window ? `${Math.floor((100 * usage.inWindow) / usage.window)}% full` : '';
  use.title = usage?.summary ?? '';
  cancel.hidden = !step && background.length === 0;
}
