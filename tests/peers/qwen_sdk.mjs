// Qwen Code's SDK with emend behind it, steered by a test: orders on stdin, and all that happens on stdout.
import { argv, exit, stdin, stdout } from 'node:process';
import { createInterface } from 'node:readline';
import { PassThrough } from 'node:stream';

import { createSdkMcpServer, query, tool } from '@qwen-code/sdk';
import { z } from 'zod';

const tell = (message) => stdout.write(`${JSON.stringify(message)}\n`);
const { prompt, hasCalculator, ...options } = JSON.parse(argv[2]);
const prompts = new PassThrough({ objectMode: true });
const questions = [];

const add = tool('add', 'Adds two numbers', { a: z.number(), b: z.number() }, async ({ a, b }) => ({
  content: [{ type: 'text', text: `The sum is ${a + b}` }],
}));
if (hasCalculator) {
  options.mcpServers = { calculator: createSdkMcpServer({ name: 'calculator', tools: [add] }) };
}
options.canUseTool = (name, input) => {
  tell({ type: 'asked', name, input });
  return new Promise((answer) => questions.push(answer));
};
const session = query({ prompt: prompt ?? prompts, options });

createInterface({ input: stdin })
  .on('close', () => prompts.end())
  .on('line', (line) => {
    const order = JSON.parse(line);
    if (order.prompt) {
      const message = { role: 'user', content: order.prompt };
      prompts.write({ type: 'user', session_id: session.getSessionId(), parent_tool_use_id: null, message });
    } else if (order.answer) {
      questions.shift()(order.answer);
    } else {
      session[order.call](...order.with).then(
        (value) => tell({ type: 'returned', value }),
        (error) => tell({ type: 'returned', error: error.message }),
      );
    }
  });

for await (const message of session) {
  tell(message);
}
await session.close();
exit(0);
