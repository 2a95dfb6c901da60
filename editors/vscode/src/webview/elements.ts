// The only ways in which the chat makes elements. A string is always text.

import type { FromChat } from '../protocol';

export const host = acquireVsCodeApi<{ draft: string }>();

export function post(message: FromChat): void {
  host.postMessage(message);
}

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className = '',
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

export function button(label: string, className: string, act: () => void): HTMLButtonElement {
  const made = element('button', className, label);
  made.addEventListener('click', act);
  return made;
}

export function commandButton(
  label: string,
  className: string,
  command: string,
  ...args: unknown[]
): HTMLButtonElement {
  return button(label, className, () => post({ type: 'command', command, arguments: args }));
}

export function diff(text: string): HTMLElement {
  const classes: Record<string, string> = { '+': 'added', '-': 'removed', '@': 'muted', '\\': 'muted' };
  const block = element('pre', 'diff');
  for (const line of text.replace(/\n$/, '').split('\n')) {
    block.append(element('div', classes[line.charAt(0)], line || ' '));
  }
  return block;
}

/** Puts the children in place, and leaves alone those that are there already, with their focus and state. */
export function arrange(parent: HTMLElement, children: HTMLElement[]): void {
  const wanted = new Set<Element>(children);
  Array.from(parent.children).forEach((child) => wanted.has(child) || child.remove());
  let next = parent.firstElementChild;
  for (const child of children) {
    if (child === next) {
      next = child.nextElementSibling;
    } else {
      parent.insertBefore(child, next);
    }
  }
}

/** Draws each thing once, for as long as it is the same object. */
export function remembering<Thing extends object>(
  draw: (thing: Thing) => HTMLElement,
): (thing: Thing) => HTMLElement {
  const drawn = new WeakMap<Thing, HTMLElement>();
  return (thing) => {
    const made = drawn.get(thing) ?? draw(thing);
    drawn.set(thing, made);
    return made;
  };
}
