// How each part of the conversation looks.

import { READING_MS } from '../conversation';
import type { Approval, Call, Entry, Notice, Todo } from '../protocol';
import { arrange, button, commandButton, diff, element, post, remembering } from './elements';
import { markdown, withCitations } from './markdown';

const MAX_UNFOLDED_LINES = 14;
const SHOWN_THOUGHT_CHARACTERS = 40;
/** The server's advice names its own commands and variables, for which the extension has buttons. */
const ABOUT_SET_UP = /emend setup model|\bkey\b|_KEY\b/;

const SIGNS: Record<Call['state'] | Todo['status'], string> = {
  running: '●',
  done: '✓',
  failed: '✗',
  rejected: '✗',
  cancelled: '✗',
  pending: '○',
  in_progress: '●',
  completed: '✓',
};

const unfoldedThoughts = new Set<number>();
let streaming: { entry: number; shown: HTMLElement } | undefined;

function sign(state: keyof typeof SIGNS): HTMLElement {
  return Object.assign(element('span', `sign ${state}`, SIGNS[state]), { title: state.replace('_', ' ') });
}

/** The end of the output shows unasked while the command runs, and if it fails. */
function command({ title, state, output = '', outputUri, seconds }: Call): HTMLElement {
  const links = element(
    'div',
    'answers',
    ...(outputUri
      ? [button('Open all of it', 'link', () => post({ type: 'open', uri: outputUri, line: 0 }))]
      : []),
    ...(state === 'failed'
      ? [button('List its places', 'link', () => post({ type: 'listCited', text: output }))]
      : []),
  );
  const printed = element('pre', 'output', ...withCitations(output));
  const time = element('span', 'time', seconds ? `${seconds} s` : '');
  const details = element(
    'details',
    '',
    element('summary', 'call', sign(state), title, time),
    printed,
    links,
  );
  details.open = output !== '' && (state === 'running' || state === 'failed');
  requestAnimationFrame(() => (printed.scrollTop = printed.scrollHeight));
  return details;
}

function call(given: Call): HTMLElement {
  const { title, state, diff: changes, output, seconds, executionMode, uri, line = 0 } = given;
  if (output || seconds) {
    return command(given);
  } else if (!changes) {
    return element('div', 'call', sign(state), executionMode ? `${title} (${executionMode})` : title);
  }
  const name = uri ? button(title, 'link', () => post({ type: 'open', uri, line })) : title;
  const details = element('details', '', element('summary', 'call', sign(state), name), diff(changes));
  return Object.assign(details, { open: changes.split('\n').length <= MAX_UNFOLDED_LINES });
}

function thought(entry: number, text: string): HTMLElement {
  const details = element(
    'details',
    'muted',
    element('summary', 'thought', 'Thought ', element('span', '', text.slice(-SHOWN_THOUGHT_CHARACTERS))),
    element('p', 'verbatim', text),
  );
  details.open = unfoldedThoughts.has(entry);
  details.addEventListener('toggle', () => unfoldedThoughts[details.open ? 'add' : 'delete'](entry));
  return details;
}

/** Blocks that have not changed stay as they are, so that they can be selected while the rest streams. */
function answer(entry: number, text: string): HTMLElement {
  const drawn = markdown(text);
  if (streaming?.entry === entry && streaming.shown.isConnected && drawn.childElementCount > 0) {
    const old = streaming.shown.children;
    const blocks = Array.from(drawn.children, (block, at) =>
      block.isEqualNode(old.item(at)) ? old[at] : block,
    );
    arrange(streaming.shown, blocks as HTMLElement[]);
  } else {
    streaming = { entry, shown: drawn };
  }
  return streaming.shown;
}

function notice({ level, text }: Notice): HTMLElement {
  const worded = text.replaceAll('Run `emend setup model`', 'Choose "Set up a model"');
  const made = element('div', `notice verbatim ${level}`, worded);
  if (level === 'error') {
    const remedies = ABOUT_SET_UP.test(text)
      ? [
          commandButton('Set an API key', 'link', 'emend.setKey'),
          commandButton('Set up a model', 'link', 'emend.setUpModel'),
        ]
      : [];
    made.append(element('div', 'answers', ...remedies, commandButton('Try again', 'link', 'emend.retry')));
  } else if (text === 'Queued for the next turn') {
    made.append(' ', commandButton('Take it back', 'link', 'emend.withdraw'));
  }
  return made;
}

export const drawEntry = remembering((entry: Entry): HTMLElement => {
  switch (entry.type) {
    case 'prompt':
      return element('div', 'prompt verbatim', entry.text);
    case 'text':
      return answer(entry.entry, entry.text);
    case 'reasoning':
      return thought(entry.entry, entry.text);
    case 'notice':
      return notice(entry);
    case 'call':
      return entry.note
        ? element('div', '', call(entry), element('blockquote', '', markdown(entry.note)))
        : call(entry);
  }
});

export const drawTodos = remembering((todos: Todo[]): HTMLElement =>
  element(
    'div',
    'todos',
    ...todos.map(({ content, status }) => element('div', 'call', sign(status), content)),
  ),
);

export const drawBackground = remembering((titles: string[]): HTMLElement =>
  element('div', 'background', ...titles.map((title) => element('div', 'call', sign('running'), title))),
);

function changes({ id, hunks, diff: whole }: Approval): HTMLElement[] {
  const parts = hunks.flatMap((hunk, index) => [
    element(
      'div',
      'hunk',
      element('span', 'muted', `${hunk.title} at line ${hunk.line + 1}`),
      commandButton('Allow hunk', 'link', 'emend.approve', id, 'hunk', index + 1),
      commandButton('Reject hunk', 'link', 'emend.reject', id, 'hunk', index + 1),
      commandButton('Say why', 'link', 'emend.rejectWithReason', id, index + 1),
    ),
    diff(hunk.diff.replace(/^@@.*\n/, '')),
  ]);
  return parts.length > 0 || !whole ? parts : [diff(whole)];
}

export const drawApproval = remembering((approval: Approval): HTMLElement => {
  const { id, title, detail, footnote, choices, uri, isQuestion } = approval;
  const isMenu = choices[0]?.arguments[1] === 'pick';
  const detailLine = (line: string): HTMLElement =>
    element('div', line.startsWith('! ') ? 'warning' : '', line || ' ');
  const answers = choices.map(({ label, sentence, command, arguments: args }, index) =>
    Object.assign(
      commandButton(label, index === 0 && !isQuestion && !isMenu ? '' : 'secondary', command, ...args),
      {
        title: sentence,
      },
    ),
  );
  const card = element(
    'fieldset',
    'approval',
    element('h4', '', title),
    element(
      'div',
      'matter',
      ...(detail
        ? [
            approval.isMarkdown
              ? markdown(detail)
              : element('pre', 'detail', ...detail.split('\n').map(detailLine)),
          ]
        : []),
      ...changes(approval),
    ),
    element('div', 'answers', ...answers),
    element('div', 'muted', footnote),
    element(
      'div',
      'answers',
      ...(uri ? [commandButton('Open the diff', 'link', 'emend.review', id)] : []),
      ...(isQuestion || isMenu
        ? []
        : [commandButton('Reject with a reason', 'link', 'emend.rejectWithReason', id)]),
    ),
  );
  card.disabled = true;
  setTimeout(() => (card.disabled = false), READING_MS);
  return card;
});
