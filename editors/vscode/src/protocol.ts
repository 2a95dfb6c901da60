// The `emend/*` messages, which docs/clients.md describes, and those between the extension and its chat.

export interface Place {
  uri?: string;
  line?: number;
}

export interface Call extends Place {
  type: 'call';
  entry: number;
  title: string;
  state: 'running' | 'done' | 'failed' | 'rejected' | 'cancelled';
  diff?: string;
  output?: string;
  outputUri?: string;
  seconds?: number;
  note?: string;
  executionMode?: 'foreground' | 'background';
}

export interface Notice {
  type: 'notice';
  entry: number;
  level: 'info' | 'warning' | 'error';
  text: string;
  isRecord?: boolean;
  isPast?: boolean;
}

export type Entry =
  Call | Notice | { type: 'prompt' | 'text' | 'reasoning'; entry: number; text: string; isPast?: boolean };

export interface Choice {
  label: string;
  sentence: string;
  command: string;
  arguments: unknown[];
}

export interface Approval extends Place {
  type: 'approval';
  id: number;
  title: string;
  detail: string;
  diff: string;
  footnote: string;
  isQuestion: boolean;
  isMarkdown: boolean;
  choices: Choice[];
  hunks: { title: string; line: number; diff: string }[];
}

export interface Todo {
  content: string;
  status: 'pending' | 'in_progress' | 'completed';
}

export interface Status {
  type: 'status';
  mode: string;
  model: string;
  modes: { name: string; summary: string }[];
  models: string[];
}

export interface Usage {
  type: 'usage';
  inWindow: number;
  window: number;
  summary: string;
  brief: string;
}

export interface Change {
  id: number;
  kind: 'lines' | 'moved' | 'deleted';
  title: string;
  line: number;
  added: number;
  removed: number;
  diff: string;
  comments: string[];
}

export interface ChangedFile {
  type: 'changes';
  uri: string;
  name: string;
  needsReload: boolean;
  hunks: Change[];
}

export interface Comparison {
  type: 'comparison';
  isUnreviewed: boolean;
  files: { uri: string; before?: string; after?: string }[];
}

export type Event =
  | Entry
  | Approval
  | Status
  | Usage
  | ChangedFile
  | Comparison
  | { type: 'comments'; count: number }
  | { type: 'draft'; text: string }
  | { type: 'retract'; entry: number }
  | { type: 'approvalSettled'; id: number }
  | { type: 'todos'; todos: Todo[] }
  | { type: 'background'; titles: string[] }
  | { type: 'step'; text: string }
  | { type: 'runEnded'; outcome: string }
  | { type: 'runStarted'; conversation: string }
  | { type: 'conversationStarted'; id?: string; isResumed?: boolean }
  // The extension's own: the conversation of an earlier server can be resumed.
  | { type: 'resumable'; id: string }
  // The extension's own: there is no server, for this reason.
  | { type: 'unavailable'; reason: string };

export interface Query {
  kind: string;
  uri?: string;
  position?: { line: number; character: number };
  query?: string;
  waitMs?: number;
  newName?: string;
  line?: number;
  lastLine?: number;
  title?: string;
}

export interface Finding extends Place {
  kind?: string;
  text?: string;
  source?: string;
  depth?: number;
}

export interface Findings {
  items: Finding[];
  isCurrent?: boolean;
  mayGrow?: boolean;
  edit?: object;
  hasCommand?: boolean;
  refusal?: string;
}

export interface Completions {
  word: string;
  items: { text: string; detail: string }[];
}

export interface Listed {
  id: string;
  title: string;
  age: string;
  state: string;
}

export interface Cited {
  uri: string;
  line: number;
  hasLine: boolean;
  text: string;
}

export type FromChat =
  | { type: 'complete'; text: string }
  | { type: 'ready' }
  | { type: 'send'; text: string; pictures: string[]; interrupts: boolean }
  | { type: 'openCited'; text: string }
  | { type: 'listCited'; text: string }
  | { type: 'insert'; text: string }
  | { type: 'open'; uri: string; line: number }
  | { type: 'command'; command: string; arguments: unknown[] };

/** The answer to `textDocument/copilotInlineEdit`. */
export interface NextEdits {
  edits: {
    text: string;
    range: Record<'start' | 'end', { line: number; character: number }>;
    textDocument: { uri: string; version: number };
  }[];
}
