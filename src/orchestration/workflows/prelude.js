// All that a workflow can reach. `send` passes a message to emend, and the result takes each reply.
(send, source, argumentsJson, totalTokens) => {
  const { parse, stringify } = JSON;
  const waiting = new Map();
  let lastCall = 0;
  let spent = 0;

  // A resumed workflow must make the same calls again.
  const unavailable = (name) =>
    function () {
      throw new Error(`${name} would differ when the workflow is resumed. Pass the value in args`);
    };
  Math.random = unavailable('Math.random()');
  globalThis.Date = Object.assign(unavailable('Date'), { now: unavailable('Date.now()') });

  // A script may cut a text in the middle of a character.
  const mended = (_, value) => (typeof value === 'string' ? value.toWellFormed() : value);
  const tell = (message) => send(stringify(message, mended));
  const asText = (value) => (typeof value === 'string' ? value : (stringify(value) ?? String(value)));
  const log = (...values) => tell({ log: values.map(asText).join(' ') });

  class Refusal extends Error {}

  const agent = (prompt, options = {}) =>
    new Promise((resolve, reject) => {
      if (typeof prompt !== 'string') throw new Refusal('agent() takes a prompt, and then its options');
      tell({ call: { id: ++lastCall, prompt, options } });
      waiting.set(lastCall, { resolve, reject });
    });

  // One item's mistake makes it null. A refusal ends the workflow, once the other items are done.
  const gather = async (jobs) => {
    const outcomes = await Promise.allSettled(jobs.map(async (job) => job()));
    const refused = outcomes.find(({ reason }) => reason instanceof Refusal);
    if (refused) throw refused.reason;
    outcomes.forEach(
      ({ status, reason }, at) => status === 'rejected' && log(`Item ${at} failed: ${reason}`),
    );
    return outcomes.map(({ value }) => value ?? null);
  };

  const parallel = (jobs) => gather(Array.from(jobs, (job) => (typeof job === 'function' ? job : () => job)));

  const pipeline = (items, ...stages) =>
    gather(
      Array.from(items, (item, at) => async () => {
        let value = item;
        for (const stage of stages) {
          value = await stage(value, item, at);
          if (value === null) break;
        }
        return value;
      }),
    );

  const globals = {
    agent,
    parallel,
    pipeline,
    phase: (title) => tell({ phase: asText(title) }),
    log,
    console: { log },
    args: parse(argumentsJson),
    budget: {
      total: totalTokens ?? null,
      spent: () => spent,
      remaining: () => Math.max(0, (totalTokens ?? Infinity) - spent),
    },
  };
  Object.assign(globalThis, globals);

  const AsyncFunction = (async () => {}).constructor;
  const body = source.replace(/^(\s*)export\s+(?=const\s+meta\b)/m, '$1');
  const describe = (error) => {
    // The function's own heading takes two lines.
    const line = /<input>:(\d+)/.exec(error?.stack ?? '')?.[1] - 2;
    return `${error ?? 'Out of memory'}${line > 0 ? ` at line ${line}` : ''}`;
  };
  (async () => tell({ done: (await new AsyncFunction(body)()) ?? null }))().catch((error) =>
    tell({ failed: describe(error) }),
  );

  return (replyJson) => {
    const reply = parse(replyJson);
    const { resolve, reject } = waiting.get(reply.id);
    waiting.delete(reply.id);
    spent = reply.spent;
    if (reply.refusal) reject(new Refusal(reply.refusal));
    else resolve(reply.value);
  };
};
