// What the events have said so far. The extension and its chat each keep one, as plain data.

import type { Approval, ChangedFile, Completions, Entry, Event, Status, Todo, Usage } from './protocol';

export interface Conversation {
  entries: Entry[];
  todos: Todo[];
  /** The titles of the agents that no run waits for. */
  background: string[];
  /** The oldest first. */
  approvals: Approval[];
  /** The files with changes to review, by name. They outlast a conversation, and the list is replaced as it changes. */
  changes: ChangedFile[];
  /** How many comments wait for the next prompt. */
  comments: number;
  /** Set while the server is ready. */
  status?: Status;
  /** Set during a run. */
  step?: string;
  usage?: Usage;
  /** The conversation from before a reload or a restart, until another one is under way. */
  resumable?: string;
  /** Why there is no server. */
  obstacle?: string;
}

export type ToChat =
  | { type: 'conversation'; conversation: Conversation }
  | { type: 'event'; event: Event }
  | { type: 'subject'; name: string }
  | { type: 'completions'; text: string; found: Completions }
  | { type: 'draft'; text: string }
  | { type: 'focus' }
  | { type: 'scrollToEnd' };

/** How long a new approval takes no click, which may have been meant for the one before. */
export const READING_MS = 700;

/** Whether a restart would clear anything from the chat. */
export function hasAnswers({ entries }: Conversation): boolean {
  return entries.some(({ type }) => type === 'text' || type === 'call');
}

export function emptyConversation(): Conversation {
  return { entries: [], todos: [], background: [], approvals: [], changes: [], comments: 0 };
}

/** An entry that changes is replaced, so that whoever draws can tell by its identity. */
function put(entries: Entry[], entry: Entry): void {
  const index = entries.findLastIndex((known) => known.entry === entry.entry);
  const known = entries[index];
  const isStreamed = known?.type === 'text' || known?.type === 'reasoning';
  entries[known ? index : entries.length] =
    isStreamed && entry.type === known.type ? { ...known, text: known.text + entry.text } : entry;
}

export function apply(conversation: Conversation, event: Event): void {
  switch (event.type) {
    case 'prompt':
    case 'text':
    case 'reasoning':
    case 'call':
    case 'notice':
      put(conversation.entries, event);
      break;
    case 'retract':
      conversation.entries = conversation.entries.filter((entry) => entry.entry !== event.entry);
      break;
    case 'approval':
      conversation.approvals.push(event);
      break;
    case 'approvalSettled':
      conversation.approvals = conversation.approvals.filter((approval) => approval.id !== event.id);
      break;
    case 'conversationStarted':
      Object.assign(conversation, { entries: [], todos: [], step: undefined, resumable: undefined });
      break;
    case 'resumable':
      conversation.resumable = event.id;
      break;
    case 'changes':
      conversation.changes = [...conversation.changes.filter(({ uri }) => uri !== event.uri), event]
        .filter(({ hunks }) => hunks.length > 0)
        .sort((one, other) => one.name.localeCompare(other.name));
      break;
    case 'comments':
      conversation.comments = event.count;
      break;
    case 'todos':
      conversation.todos = event.todos;
      break;
    case 'background':
      conversation.background = event.titles;
      break;
    case 'status':
      Object.assign(conversation, { status: event, obstacle: undefined });
      break;
    case 'usage':
      conversation.usage = event;
      break;
    case 'runStarted':
      Object.assign(conversation, { step: 'Starting', resumable: undefined });
      break;
    case 'step':
      conversation.step = event.text;
      break;
    case 'runEnded':
      conversation.step = undefined;
      break;
    case 'unavailable':
      Object.assign(conversation, {
        approvals: [],
        background: [],
        changes: [],
        comments: 0,
        status: undefined,
        step: undefined,
        usage: undefined,
      });
      conversation.obstacle = event.reason;
      conversation.entries = conversation.entries.map((entry) =>
        entry.type === 'call' && entry.state === 'running' ? { ...entry, state: 'cancelled' } : entry,
      );
      break;
  }
}
