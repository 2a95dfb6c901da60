// Markdown, built element by element from its tokens. HTML in it stays text, and no picture is fetched.

import { Lexer, type MarkedToken, type Token, type Tokens } from 'marked';

import { button, element, post } from './elements';
import { highlighted } from './highlighting';

const CITATION = /(?<![\w/:.-])([\w./-]{1,300}\.[a-z]\w*:\d+(?:[-:]\d+)?)/i;

const ENTITIES: Record<string, string> = {
  '&amp;': '&',
  '&lt;': '<',
  '&gt;': '>',
  '&quot;': '"',
  '&nbsp;': '\u00a0',
};

function nodes(tokens: Token[]): (Node | string)[] {
  return (tokens as MarkedToken[]).flatMap(node);
}

function code({ text, lang }: Tokens.Code): HTMLElement {
  const copy = button('Copy', 'secondary', () => void navigator.clipboard.writeText(text));
  const insert = button('Insert', 'secondary', () => post({ type: 'insert', text }));
  return element(
    'div',
    'code',
    element('pre', '', ...highlighted(text, lang)),
    element('div', 'copy', copy, insert),
  );
}

/** It is no link, as the model's words must not become an address. The server looks for the file. */
function citation(text: string, ...shown: (Node | string)[]): HTMLElement {
  const made = button('', 'link', () => post({ type: 'openCited', text }));
  made.append(...shown);
  return Object.assign(made, { title: text });
}

export function withCitations(text: string): (Node | string)[] {
  // Splitting by a group puts the matches at the odd places.
  return text.split(CITATION).map((part, at) => (at % 2 === 1 ? citation(part, part) : part));
}

function link({ href, tokens, raw, text }: Tokens.Link): Node | string {
  if (/^https?:\/\//i.test(href)) {
    return Object.assign(element('a', '', ...nodes(tokens)), { href, title: href });
  }
  const path = href.replace(/^file:\/\//, '');
  return /^[^:]+(:[\d:-]+)?$/.test(path) ? citation(path, text.replaceAll('`', '')) : raw;
}

function list({ ordered, start, items }: Tokens.List): HTMLElement {
  const rows = items.map(({ tokens }) => element('li', '', ...nodes(tokens)));
  return ordered ? Object.assign(element('ol', '', ...rows), { start }) : element('ul', '', ...rows);
}

function table({ header, rows }: Tokens.Table): HTMLElement {
  const cell = ({ header, tokens }: Tokens.TableCell): HTMLElement =>
    element(header ? 'th' : 'td', '', ...nodes(tokens));
  return element('table', '', ...[header, ...rows].map((cells) => element('tr', '', ...cells.map(cell))));
}

function node(token: MarkedToken): (Node | string)[] | Node | string {
  switch (token.type) {
    case 'space':
      return [];
    case 'br':
    case 'hr':
      return element(token.type);
    case 'strong':
    case 'em':
    case 'del':
    case 'blockquote':
      return element(token.type, '', ...nodes(token.tokens));
    case 'paragraph':
      return element('p', '', ...nodes(token.tokens));
    case 'heading':
      return element(token.depth < 3 ? 'h3' : 'h4', '', ...nodes(token.tokens));
    case 'text':
      return token.tokens
        ? nodes(token.tokens)
        : withCitations(token.text.replace(/&\w+;/g, (name) => ENTITIES[name] ?? name));
    case 'escape':
      return token.text;
    case 'codespan':
      return element('code', '', ...withCitations(token.text));
    case 'code':
      return code(token);
    case 'link':
      return link(token);
    case 'list':
      return list(token);
    case 'table':
      return table(token);
    default:
      return element('span', 'verbatim', token.raw);
  }
}

export function markdown(text: string): HTMLElement {
  try {
    return element('div', 'markdown', ...nodes(Lexer.lex(text)));
  } catch {
    // Nesting can be deeper than the stack.
    return element('div', 'verbatim', text);
  }
}
