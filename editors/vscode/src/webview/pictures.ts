// The pictures that were pasted or dropped for the next message. The server checks their kind and size.

import { button, element } from './elements';

export class Pictures {
  readonly list = element('div', 'pictures');
  /** Each is in Base64, under the button that removes it. */
  private readonly taken = new Map<HTMLElement, string>();

  constructor(input: HTMLElement) {
    input.addEventListener('paste', (event) => this.take(event, event.clipboardData));
    document.addEventListener('dragover', (event) => event.preventDefault());
    document.addEventListener('drop', (event) => this.take(event, event.dataTransfer));
  }

  all(): string[] {
    return [...this.taken.values()];
  }

  clear(): void {
    this.taken.clear();
    this.list.replaceChildren();
  }

  private take(event: Event, data: DataTransfer | null): void {
    for (const file of Array.from(data?.files ?? [])) {
      event.preventDefault();
      if (!file.type.startsWith('image/')) {
        this.refuse(file.name);
        continue;
      }
      const reader = new FileReader();
      reader.addEventListener('load', () =>
        this.add(file.name, (reader.result as string).replace(/^[^,]*,/, '')),
      );
      reader.readAsDataURL(file);
    }
  }

  private refuse(name: string): void {
    const chip = button(`${name} is no picture. Mention it with @ ✕`, 'secondary', () => chip.remove());
    this.list.append(chip);
  }

  private add(name: string, base64: string): void {
    const chip = button(`${name} ✕`, 'secondary', () => {
      this.taken.delete(chip);
      chip.remove();
    });
    this.taken.set(chip, base64);
    this.list.append(chip);
  }
}
