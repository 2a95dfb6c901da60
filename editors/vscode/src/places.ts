// Opening the places that an answer or an output cites. The server decides what is one.

import * as vscode from 'vscode';

import { withoutIcons, withoutLinks } from './plain';
import type { Cited } from './protocol';
import type { Server } from './server';

export async function open(uri: string, line: number): Promise<void> {
  await vscode.window.showTextDocument(vscode.Uri.parse(uri), {
    selection: new vscode.Range(line, 0, line, 0),
  });
}

export async function openCited(server: Server, text: string): Promise<void> {
  const [place] = (await server.request<Cited[]>('emend/places', { text })) ?? [];
  if (place) {
    await open(place.uri, place.line);
  } else {
    void vscode.window.showInformationMessage(withoutLinks(`There is no file ${text}`));
  }
}

export async function listCited(server: Server, text: string): Promise<void> {
  const places = (await server.request<Cited[]>('emend/places', { text })) ?? [];
  const items = places
    .filter(({ hasLine }) => hasLine)
    .map((place) => ({ place, label: withoutIcons(place.text) }));
  const placeHolder = items.length > 0 ? 'Go to a place' : 'The output names no line of a file';
  const picked = await vscode.window.showQuickPick(items, { placeHolder });
  if (picked) {
    await open(picked.place.uri, picked.place.line);
  }
}
