// An MCP server made with the official SDK. With the argument `reject` it speaks only the revision of July 2026.
import process from 'node:process';

import { McpServer, acceptedContent, inputRequired } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';

const FORM = {
  type: 'object',
  properties: { size: { type: 'string', enum: ['small', 'large'] }, count: { type: 'integer' } },
  required: ['size', 'count'],
};

const text = (value) => ({ content: [{ type: 'text', text: JSON.stringify(value) }] });

serveStdio(
  () => {
    const server = new McpServer(
      { name: 'shop', version: '1' },
      { capabilities: { tools: { listChanged: true } } },
    );
    server.registerTool('roots', {}, ({ mcpReq: { inputResponses } }) =>
      inputResponses
        ? text(inputResponses.roots)
        : inputRequired({ inputRequests: { roots: inputRequired.listRoots() } }),
    );
    server.registerTool('order', {}, ({ mcpReq: { inputResponses } }) => {
      const order = inputRequired.elicit({ message: 'What shall it be?', requestedSchema: FORM });
      return inputResponses
        ? text(acceptedContent(inputResponses, 'order') ?? inputResponses.order.action)
        : inputRequired({ inputRequests: { order } });
    });
    server.registerTool('grow', {}, () => {
      server.registerTool('grown', {}, () => text('a new tool'));
      return text('added');
    });
    return server;
  },
  { legacy: process.argv[2] },
);
