// The list of `/commands` and `@paths` above the message box.

import type { Completions } from '../protocol';
import { element, post } from './elements';

export class Suggestions {
  readonly list = Object.assign(element('div', 'suggestions'), { role: 'listbox', hidden: true });
  private found: Completions = { word: '', items: [] };
  /** None at first, so that Enter still sends. */
  private chosen = -1;

  constructor(private readonly input: HTMLTextAreaElement) {
    input.addEventListener('input', () => {
      this.close();
      if (/(^|\s)([/@]\S*|@"[^"]*)$|^\/\w+ \S*$/.test(this.typed)) {
        post({ type: 'complete', text: this.typed });
      }
    });
    input.addEventListener('blur', () => this.close());
  }

  private get typed(): string {
    return this.input.value.slice(0, this.input.selectionStart);
  }

  /** An answer to what is no longer the text is dropped. */
  show(text: string, found: Completions): void {
    if (text === this.typed) {
      [this.found, this.chosen] = [found, -1];
      this.draw();
    }
  }

  close(): void {
    this.found.items = [];
    this.draw();
  }

  /** Returns whether the key was for the list. */
  takes(key: string): boolean {
    const count = this.found.items.length;
    if (count === 0) {
      return false;
    } else if (key === 'ArrowDown' || key === 'ArrowUp') {
      this.chosen = (key === 'ArrowDown' ? this.chosen + 1 : Math.max(this.chosen, 0) - 1 + count) % count;
      this.draw();
    } else if (key === 'Tab' || (key === 'Enter' && this.chosen >= 0)) {
      this.accept(Math.max(this.chosen, 0));
    } else if (key === 'Escape') {
      this.close();
    } else {
      return false;
    }
    return true;
  }

  private accept(index: number): void {
    const [text, end] = [this.found.items[index]?.text ?? '', this.input.selectionStart];
    if (this.typed.endsWith(this.found.word)) {
      this.input.setRangeText(
        text.endsWith('/') ? text : `${text} `,
        end - this.found.word.length,
        end,
        'end',
      );
    }
    this.input.dispatchEvent(new Event('input'));
  }

  private draw(): void {
    const rows = this.found.items.map(({ text, detail }, index) => {
      const row = element('div', '', text, ' ', element('span', 'muted', detail));
      row.addEventListener('mousedown', (click) => {
        click.preventDefault();
        this.accept(index);
      });
      return Object.assign(row, { role: 'option', ariaSelected: String(index === this.chosen) });
    });
    this.list.replaceChildren(...rows);
    this.list.hidden = rows.length === 0;
    rows[this.chosen]?.scrollIntoView({ block: 'nearest' });
  }
}
