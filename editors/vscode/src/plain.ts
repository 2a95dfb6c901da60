// The model's words, made safe for the places where VS Code reads more into text than it shows.

/** In the status bar and in lenses, `$(name)` is an icon, or nothing at all. */
export function withoutIcons(text: string): string {
  return text.replaceAll('$(', '$\u200b(');
}

/** In a message, `[text](command:…)` is a link that runs the command. */
export function withoutLinks(text: string): string {
  return text.replaceAll('](', '] (');
}
