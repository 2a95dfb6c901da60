// The chat view's page.

import { apply, emptyConversation, type ToChat } from '../conversation';
import { drawChanges } from './changes';
import {
  addToDraft,
  composer,
  drawComposer,
  focusComposer,
  forgetDraft,
  showSubject,
  suggestions,
} from './composer';
import { arrange, button, commandButton, element, post } from './elements';
import { drawApproval, drawBackground, drawEntry, drawTodos } from './entries';

const FOLLOWING_PIXELS = 40;
const REDRAW_MS = 40;

const transcript = Object.assign(element('main'), { role: 'log' });
const state = element('div', 'muted state');
const review = element('section', 'review');
let conversation = emptyConversation();
let isDrawDue = false;
let mustFollow = true;

const setUp = element(
  'div',
  'answers',
  element('div', '', 'emend needs a model, and for most a key.'),
  commandButton('Set up a model', '', 'emend.setUpModel'),
  commandButton('Set an API key', 'secondary', 'emend.setKey'),
);

const resume = button('Go on with the last conversation', 'secondary', () =>
  post({ type: 'command', command: 'emend.resume', arguments: [conversation.resumable] }),
);

function stateLine(): string {
  const { obstacle, step, approvals, entries } = conversation;
  const welcome = 'emend works on the text you see, saved or not. Select some code, and ask.';
  return obstacle ?? (approvals.length > 0 ? '' : (step ?? (entries.length > 0 ? '' : welcome)));
}

/** It follows the stream for as long as it is scrolled to the end. */
function draw(): void {
  const { scrollHeight, scrollTop, clientHeight } = transcript;
  const follows = mustFollow || scrollHeight - scrollTop - clientHeight < FOLLOWING_PIXELS;
  const { entries, todos, background, approvals, status } = conversation;
  state.textContent = stateLine();
  arrange(transcript, [
    ...entries.map(drawEntry),
    drawTodos(todos),
    drawBackground(background),
    ...approvals.map(drawApproval),
    state,
    ...(status?.model === '' ? [setUp] : []),
    ...(status && conversation.resumable ? [resume] : []),
  ]);
  drawChanges(review, conversation);
  drawComposer(conversation);
  if (follows) {
    transcript.scrollTop = transcript.scrollHeight;
  }
  [isDrawDue, mustFollow] = [false, false];
}

window.addEventListener('message', ({ data: message }: MessageEvent<ToChat>) => {
  switch (message.type) {
    case 'focus':
      return focusComposer();
    case 'draft':
      return addToDraft(message.text);
    case 'completions':
      return suggestions.show(message.text, message.found);
    case 'subject':
      return showSubject(message.name);
    case 'scrollToEnd':
      mustFollow = true;
      break;
    case 'conversation':
      conversation = message.conversation;
      break;
    case 'event':
      apply(conversation, message.event);
      if (message.event.type === 'prompt') {
        if (!message.event.isPast) {
          forgetDraft();
        }
        mustFollow = true;
      }
  }
  if (!isDrawDue) {
    isDrawDue = true;
    setTimeout(draw, REDRAW_MS);
  }
});

document.body.append(transcript, review, composer);
post({ type: 'ready' });
