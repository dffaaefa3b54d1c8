// The workflow runner's line to the daemon, on the Node that runs this file and on $MAINSTAY_NODE24 if that is set.

import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { assertHas } from "../support/assertions.mjs";
import { Program } from "../support/processes.mjs";
import { eventually } from "../support/wait.mjs";
import { runtimeUrl } from "./support/sdk.mjs";

const NODES = new Set([process.execPath, process.env.MAINSTAY_NODE24].filter(Boolean));
const BOT = JSON.stringify({ provider: "p", model: "m", effort: "e" });

/** Starts a runner on a script with this body. `sent(type)` waits for its first message of that type. */
function start(t, node, body, args = {}) {
  const program = new Program(node, [fileURLToPath(runtimeUrl("workflow/main.js"))]);
  t.after(() => program.kill("SIGKILL"));

  const lines = () => program.stdout.split("\n").slice(0, -1).filter(Boolean);
  const messages = () => lines().map((line) => JSON.parse(line));
  const sent = (type) => eventually(type, () => messages().find((message) => message.type === type));
  const send = (message) => program.process.stdin.write(`${JSON.stringify(message)}\n`);
  const source = `export default async ({ args, agent }) => { ${body} };`;
  send({ type: "start", file: "job.ts", source, args, seed: "0".repeat(64), now: 1 });
  return Object.assign(program, { messages, sent, send });
}

for (const node of NODES) {
  test(`arguments and answers may hold any text (${node})`, async (t) => {
    const text = `a\u2028b\u2029c\r${"é🚀".repeat(50_000)}`;
    const runner = start(t, node, `return [args.text, await agent("Go.", ${BOT})];`, { text });
    await Promise.race([runner.sent("idle"), runner.finished()]);
    assert.ok(runner.running, runner.stderr);

    runner.send({ type: "answer", id: 1, at: 2, value: text });

    await runner.finished();
    assert.deepEqual(runner.messages().at(-1), { type: "done", result: [text, text] });
  });

  test(`a character that is printed in two pieces is logged whole (${node})`, async (t) => {
    const runner = start(
      t,
      node,
      'for (const byte of Buffer.from("🚀")) process.stdout.write(Buffer.of(byte));',
    );

    await runner.finished();

    assert.deepEqual(runner.messages().slice(0, -1), [{ type: "log", text: "🚀" }]);
  });

  test(`a runner that waits ends when the daemon goes away (${node})`, async (t) => {
    const runner = start(t, node, `await agent("Go.", ${BOT});`);
    await runner.sent("idle");

    runner.process.stdin.end();

    assertHas(await runner.finished(), { code: 1, signal: null });
  });
}
