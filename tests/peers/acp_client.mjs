// ACP's own client library with emend behind it, steered by a test: orders on stdin, and all that
// happens on stdout. The argument holds the texts of the open buffers by path, or null for no file methods.
// Reading a buffer that is `false` fails. The entry `client` is no buffer, but the name to give for the client.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { argv, exit, stdin, stdout } from 'node:process';
import { createInterface } from 'node:readline';
import { Readable, Writable } from 'node:stream';

import { client, methods, ndJsonStream, PROTOCOL_VERSION, RequestError } from '@agentclientprotocol/sdk';

const tell = (message) => stdout.write(`${JSON.stringify(message)}\n`);
const buffers = JSON.parse(argv[2]);
const questions = [];
const emend = spawn('emend', ['acp'], { stdio: ['pipe', 'pipe', 'inherit'] });

const editor = client({ name: 'test' })
  .onNotification(methods.client.session.update, ({ params }) => {
    tell({ type: params.update.sessionUpdate, session: params.sessionId, ...params.update });
  })
  .onRequest(methods.client.session.requestPermission, ({ params }) => {
    tell({ type: 'asked', ...params });
    return new Promise((answer) => questions.push(answer));
  })
  .onRequest(methods.client.fs.readTextFile, async ({ params: { path } }) => {
    if (buffers[path] === false) throw RequestError.internalError();
    const missing = () => Promise.reject(RequestError.resourceNotFound(path));
    return { content: buffers[path] ?? (await readFile(path, 'utf8').catch(missing)) };
  })
  .onRequest(methods.client.fs.writeTextFile, ({ params: { path, content } }) => {
    buffers[path] = content;
    tell({ type: 'wrote', path, content });
    return {};
  });

await editor.connectWith(
  ndJsonStream(Writable.toWeb(emend.stdin), Readable.toWeb(emend.stdout)),
  async (agent) => {
    const fs = { readTextFile: buffers !== null, writeTextFile: buffers !== null };
    await agent.request(methods.agent.initialize, {
      protocolVersion: PROTOCOL_VERSION,
      clientCapabilities: { fs },
      clientInfo: { name: buffers?.client ?? 'test', version: '1' },
    });
    for await (const line of createInterface({ input: stdin })) {
      const { method, params, outcome, typed } = JSON.parse(line);
      if (typed) {
        Object.assign(buffers, typed);
      } else if (outcome) {
        questions.shift()({ outcome });
      } else if (method === methods.agent.session.cancel) {
        await agent.notify(method, params);
      } else {
        agent.request(method, params).then(
          (result) => tell({ type: method, ...result }),
          (error) => tell({ type: method, error: error.message }),
        );
      }
    }
  },
);
emend.stdin.end();
exit(emend.exitCode ?? (await once(emend, 'exit'))[0] ?? 1);
