// Colours for code, built element by element, so that the code stays text.

import type { RootContent } from 'hast';
import { common, createLowlight } from 'lowlight';

import { element } from './elements';

/** A block is coloured again as it streams, so a longer one stays plain. */
const MAX_CHARACTERS = 20_000;

const lowlight = createLowlight(common);

function node(token: RootContent): Node | string {
  if (token.type !== 'element') {
    return 'value' in token ? token.value : '';
  }
  return element('span', [token.properties.className].flat().join(' '), ...token.children.map(node));
}

export function highlighted(code: string, language = ''): (Node | string)[] {
  const name = language.split(/\s/)[0] ?? '';
  return code.length <= MAX_CHARACTERS && lowlight.registered(name)
    ? lowlight.highlight(name, code).children.map(node)
    : [code];
}
