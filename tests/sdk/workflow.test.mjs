// The workflow runner's line to the daemon, on the Node that runs this file and on $MAINSTAY_NODE24 if that is set.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { until } from "./support/host.mjs";
import { runtimeUrl } from "./support/sdk.mjs";

const NODES = new Set([process.execPath, process.env.MAINSTAY_NODE24].filter(Boolean));
const BOT = JSON.stringify({ provider: "p", model: "m", effort: "e" });

/** Starts a runner on a script with this body. `sent(type)` waits for its first message of that type. */
function start(t, node, body, args = {}) {
  const child = spawn(node, [fileURLToPath(runtimeUrl("workflow/main.js"))]);
  const ended = once(child, "close");
  t.after(() => child.kill("SIGKILL"));
  let output = "";
  child.stdout.setEncoding("utf8").on("data", (text) => (output += text));

  const lines = () => output.split("\n").slice(0, -1).filter(Boolean);
  const messages = () => lines().map((line) => JSON.parse(line));
  const sent = (type) => until(type, () => messages().find((message) => message.type === type));
  const send = (message) => child.stdin.write(`${JSON.stringify(message)}\n`);
  const source = `export default async ({ args, agent }) => { ${body} };`;
  send({ type: "start", file: "job.ts", source, args, seed: "0".repeat(64), now: 1 });
  return { child, ended, messages, sent, send };
}

for (const node of NODES) {
  test(`arguments and answers may hold any text (${node})`, async (t) => {
    const text = `a\u2028b\u2029c\r${"é🚀".repeat(50_000)}`;
    const runner = start(t, node, `return [args.text, await agent("Go.", ${BOT})];`, { text });
    await Promise.race([runner.sent("idle"), runner.ended]);
    assert.equal(runner.child.exitCode, null);

    runner.send({ type: "answer", id: 1, at: 2, value: text });

    await runner.ended;
    assert.deepEqual(runner.messages().at(-1), { type: "done", result: [text, text] });
  });

  test(`a character that is printed in two pieces is logged whole (${node})`, async (t) => {
    const runner = start(
      t,
      node,
      'for (const byte of Buffer.from("🚀")) process.stdout.write(Buffer.of(byte));',
    );

    await runner.ended;

    assert.deepEqual(runner.messages().slice(0, -1), [{ type: "log", text: "🚀" }]);
  });

  test(`a runner that waits ends when the daemon goes away (${node})`, async (t) => {
    const runner = start(t, node, `await agent("Go.", ${BOT});`);
    await runner.sent("idle");

    runner.child.stdin.end();

    assert.deepEqual(await runner.ended, [1, null]);
  });
}
