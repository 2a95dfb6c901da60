// A scripted model on loopback, which speaks Chat Completions.

import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';

/** Deltas to send, and promises to wait for between them. */
export type Reply = (object | Promise<unknown>)[];

let calls = 0;

export const say = (content: string): Reply => [{ content }];
export const call = (name: string, args: object): Reply => [
  { tool_calls: [{ index: 0, id: `call${++calls}`, function: { name, arguments: JSON.stringify(args) } }] },
];
export const edit = (file_path: string, old_string: string, new_string: string) =>
  call('edit', { file_path, old_string, new_string });
export const shell = (command: string) => call('run_shell_command', { command });

export class Model {
  /** Once it is used up, every reply is "Done." */
  script: Reply[] = [];
  /** The ghost text for a cursor after `= `. */
  fill = '';
  authorization?: string;
  private messages: { role: string; content: string }[] = [];

  private readonly server = createServer(async (request, response) => {
    // emend also asks the server about its models.
    if (request.method === 'GET') {
      response.writeHead(404).end();
      return;
    }
    if (request.url === '/v1/completions') {
      const { prompt } = (await json(request)) as { prompt: string };
      const text = prompt.includes(' = <|fim_suffix|>') ? this.fill : '';
      response.end(JSON.stringify({ choices: [{ text }] }));
      return;
    }
    this.messages = ((await json(request)) as { messages: Model['messages'] }).messages;
    this.authorization = request.headers.authorization;
    const send = (choice: object) => response.write(`data: ${JSON.stringify({ choices: [choice] })}\n\n`);
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    for (const step of this.script.shift() ?? say('Done.')) {
      await (step instanceof Promise ? step : send({ index: 0, delta: step }));
    }
    send({ index: 0, delta: {}, finish_reason: 'stop' });
    response.end('data: [DONE]\n\n');
  });

  async start() {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    return this.url;
  }

  get url() {
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}/v1`;
  }

  stop() {
    this.server.close().closeAllConnections();
  }

  /** Of the latest request. */
  contents(role: string) {
    return this.messages.filter((message) => message.role === role).map(({ content }) => content);
  }
}
