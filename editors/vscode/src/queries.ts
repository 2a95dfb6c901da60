// `emend/query`: passing the server's question on to the other extensions.

import * as vscode from 'vscode';

import type { Finding, Findings, Query } from './protocol';
import { codeActions, rename } from './refactors';

const LOCATION_COMMANDS: Record<string, string> = {
  definition: 'vscode.executeDefinitionProvider',
  implementation: 'vscode.executeImplementationProvider',
  references: 'vscode.executeReferenceProvider',
};

async function ask<Item>(command: string, ...args: unknown[]): Promise<Item[]> {
  return (await vscode.commands.executeCommand<Item[] | undefined>(command, ...args)) ?? [];
}

function place(found: vscode.Location | vscode.LocationLink): Finding {
  return 'uri' in found
    ? { uri: found.uri.toString(), line: found.range.start.line }
    : { uri: found.targetUri.toString(), line: (found.targetSelectionRange ?? found.targetRange).start.line };
}

function outline(symbols: vscode.DocumentSymbol[], depth: number): Finding[] {
  return symbols.flatMap(({ name, kind, selectionRange, children }) => [
    { text: name, kind: vscode.SymbolKind[kind], line: selectionRange.start.line, depth },
    ...outline(children, depth + 1),
  ]);
}

async function lookUp({ kind, position, query }: Query, uri?: vscode.Uri): Promise<Finding[]> {
  const at = position && new vscode.Position(position.line, position.character);
  switch (kind) {
    case 'hover':
      return (await ask<vscode.Hover>('vscode.executeHoverProvider', uri, at))
        .flatMap((hover) => hover.contents)
        .map((content) => ({ text: typeof content === 'string' ? content : content.value }));
    case 'documentSymbols':
      return outline(await ask('vscode.executeDocumentSymbolProvider', uri), 0);
    case 'workspaceSymbols':
      return (await ask<vscode.SymbolInformation>('vscode.executeWorkspaceSymbolProvider', query)).map(
        (symbol) => ({ ...place(symbol.location), text: symbol.name, kind: vscode.SymbolKind[symbol.kind] }),
      );
    default: {
      const command = LOCATION_COMMANDS[kind];
      return command ? (await ask<vscode.Location | vscode.LocationLink>(command, uri, at)).map(place) : [];
    }
  }
}

function allDiagnostics(): Finding[] {
  return vscode.languages.getDiagnostics().flatMap(([uri, listed]) =>
    listed.map(({ range, severity, message, source }) => ({
      uri: uri.toString(),
      line: range.start.line,
      kind: vscode.DiagnosticSeverity[severity],
      text: message,
      source,
    })),
  );
}

export class Queries {
  /** The version of each document when its diagnostics last came. */
  private readonly checked = new WeakMap<vscode.TextDocument, number>();

  constructor(subscriptions: vscode.Disposable[]) {
    const note = ({ uris }: vscode.DiagnosticChangeEvent): void => {
      const names = new Set(uris.map(String));
      const documents = vscode.workspace.textDocuments.filter((document) =>
        names.has(document.uri.toString()),
      );
      documents.forEach((document) => this.checked.set(document, document.version));
    };
    subscriptions.push(vscode.languages.onDidChangeDiagnostics(note));
  }

  async answer(query: Query): Promise<Findings | null> {
    const document = query.uri
      ? await vscode.workspace.openTextDocument(vscode.Uri.parse(query.uri))
      : undefined;
    if (query.kind === 'diagnostics') {
      const isCurrent = document && (await this.untilChecked(document, query.waitMs ?? 0));
      // Nothing tells when `cargo check` has finished, which rust-analyzer runs on saving.
      return { items: allDiagnostics(), isCurrent, mayGrow: document?.languageId === 'rust' };
    }
    if (document && query.kind === 'rename') {
      return rename(query, document.uri);
    }
    if (document && query.kind === 'codeActions') {
      return codeActions(query, document);
    }
    // VS Code gives the same empty list for "there is none" as for "nobody was asked".
    const items = await lookUp(query, document?.uri);
    return items.length > 0 ? { items } : null;
  }

  private untilChecked(document: vscode.TextDocument, milliseconds: number): Promise<boolean> {
    const isChecked = (): boolean => this.checked.get(document) === document.version;
    return new Promise((resolve) => {
      const finish = (): void => {
        clearTimeout(timer);
        listener.dispose();
        resolve(isChecked());
      };
      const timer = setTimeout(finish, isChecked() ? 0 : milliseconds);
      const listener = vscode.languages.onDidChangeDiagnostics(() => isChecked() && finish());
    });
  }
}
