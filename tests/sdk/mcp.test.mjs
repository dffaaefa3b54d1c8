// Tools and servers, against a stand-in for the daemon.

import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { eventually } from "../support/wait.mjs";
import { startHost } from "./support/host.mjs";
import { say, tool } from "./support/samples.mjs";
import { sdk } from "./support/sdk.mjs";

const { defineMcpTool, Type } = sdk;
const echo = tool("echo", (input) => say(input.text));

/** Starts a server with `echo`, `hang`, which waits for its signal, and `extra`. */
async function serve(t, ...extra) {
  const host = await startHost(t);
  const signals = [];
  const hang = tool("hang", async (_input, { signal }) => {
    signals.push(signal);
    await once(signal, "abort");
    signal.throwIfAborted();
  });
  const server = await host.client.mcp.startServer({ name: "S", tools: [echo, hang, ...extra] });
  async function startHanging() {
    host.send({ type: "call", callId: "hanging", tool: "hang", arguments: {} });
    return eventually("the call to start", () => signals[0]);
  }
  return { host, server, startHanging };
}

test("defineMcpTool returns its argument, whatever else it holds", () => {
  const definition = { ...echo, inputSchema: { type: "object" }, extra: 1 };
  assert.equal(defineMcpTool(definition), definition);
});

test("defineMcpTool names the field that is wrong", () => {
  const wrong = [
    { name: "" },
    { description: undefined },
    { inputSchema: Type.String() },
    { inputSchema: null },
    { visibility: [] },
    { visibility: ["app", "app"] },
    { visibility: ["user"] },
    { execute: "run" },
  ];
  for (const change of wrong) {
    assert.throws(() => defineMcpTool({ ...echo, ...change }), new RegExp(`tool\\.${Object.keys(change)}`));
  }
});

test("bad server options are rejected without being sent", async (t) => {
  const host = await startHost(t);
  for (const change of [{ name: "" }, { tools: [] }, { tools: Array(65).fill(echo) }, { typo: 1 }]) {
    await assert.rejects(host.client.mcp.startServer({ name: "S", tools: [echo], ...change }), TypeError);
  }
  assert.deepEqual(host.requests, []);
});

test("a server is registered, then its stream is opened", async (t) => {
  const host = await startHost(t);
  const tools = [echo, { ...echo, name: "hidden", visibility: ["app"] }];
  const server = await host.client.mcp.startServer({ name: "S", version: undefined, tools });
  const [registration, stream] = host.requests;
  const described = { description: "A tool.", inputSchema: { type: "object" } };
  assert.deepEqual(registration.body, {
    name: "S",
    tools: [
      { name: "echo", ...described },
      { name: "hidden", ...described, _meta: { ui: { visibility: ["app"] } } },
    ],
  });
  assert.deepEqual(
    [stream.route, stream.headers["content-type"]],
    ["GET /mcp/servers/r%2F1/events", undefined],
  );
  const { name, registrationId, status, failure } = server;
  assert.deepEqual([name, registrationId, status, failure], ["S", "r/1", "connected", undefined]);
});

test("a stream that does not open withdraws the registration", async (t) => {
  const host = await startHost(t, {
    answers: { "GET /mcp/servers/r%2F1/events": [400, '{"error":"Late."}'] },
  });
  const started = host.client.mcp.startServer({ name: "S", tools: [echo] });
  await assert.rejects(started, { name: "Error", message: /HTTP 400.*Late\./ });
  assert.equal(host.requests.at(-1).route, "DELETE /mcp/servers/r%2F1");
});

test("events survive heartbeats and being split inside a character", async (t) => {
  const { host } = await serve(t);
  const event = { type: "call", callId: "split", tool: "echo", arguments: { text: "é🚀" } };
  for (const byte of Buffer.from(`\n\n${JSON.stringify(event)}\n`)) host.stream.write(Buffer.of(byte));
  assert.deepEqual(await host.completion("split"), { result: say("é🚀") });
});

test("calls run concurrently, and cancel aborts only its own", async (t) => {
  const { host, startHanging } = await serve(t);
  const signal = await startHanging();
  host.send({ type: "cancel", callId: "another" });
  assert.deepEqual(await host.call("echo", { text: "meanwhile" }), { result: say("meanwhile") });
  assert.equal(signal.aborted, false);
  host.send({ type: "cancel", callId: "hanging" });
  assert.match((await host.completion("hanging")).error, /aborted/);
});

test("execute receives decoded input", async (t) => {
  const length = Type.Transform(Type.String())
    .Decode((text) => text.length)
    .Encode(String);
  const inputSchema = Type.Object({ word: length });
  const { host } = await serve(
    t,
    tool("count", ({ word }) => say(`${word}`), { inputSchema }),
  );
  assert.deepEqual(await host.call("count", { word: "four" }), { result: say("4") });
});

const failures = {
  "a rejection": [() => Promise.reject(new Error("boom")), /^boom$/],
  "an error without a message": [() => Promise.reject(new RangeError()), /^RangeError$/],
  "a thrown value without text": [() => Promise.reject(Object.create(null)), /Unknown error/],
  "no result": [() => {}, /result must be an object/],
  "an unknown key": [() => ({ content: [], _meta: {} }), /unknown key "_meta"/],
  "an unknown content type": [() => ({ content: [{ type: "audio" }] }), /content\[0\]\.type/],
  "an image that is none": [() => ({ content: [{ type: "image", data: "", mimeType: "a/b" }] }), /mimeType/],
  "too many blocks": [() => ({ content: Array(129).fill({ type: "text", text: "" }) }), /0 to 128/],
  "a result that is not JSON": [() => ({ content: [], structuredContent: 1n }), /BigInt/],
  "a result above 1 MiB": [() => say("é".repeat(600_000)), /limit is 1 MiB/],
};
for (const [name, [execute, pattern]] of Object.entries(failures)) {
  test(`${name} fails the call and not the server`, async (t) => {
    const { host } = await serve(t, tool("fails", execute));
    assert.match((await host.call("fails")).error, pattern);
    assert.deepEqual(await host.call("echo", { text: "next" }), { result: say("next") });
  });
}

test("a call to an unknown tool is answered", async (t) => {
  const { host } = await serve(t);
  assert.match((await host.call("constructor")).error, /no tool "constructor"/);
});

test("close aborts calls, deletes once and then drops the stream", async (t) => {
  const { host, server, startHanging } = await serve(t);
  const signal = await startHanging();
  const deletes = () => host.requests.filter(({ route }) => route.startsWith("DELETE")).length;
  const deletesAtDrop = once(host.stream, "close").then(deletes);
  await Promise.all([server.close(), server.close()]);
  await server.close();
  assert.deepEqual([await deletesAtDrop, deletes()], [1, 1]);
  assert.deepEqual([server.status, server.failure, signal.aborted], ["closed", undefined, true]);
});

const losses = {
  ends: [(host) => host.stream.end(), /ended/],
  breaks: [(host) => host.stream.destroy(), /failed/],
  "is not JSON": [(host) => host.stream.write("{\n"), /JSON/],
  "has an unknown event": [(host) => host.send({ type: "ping" }), /event\.type/],
  "has an extra key": [(host) => host.send({ type: "cancel", callId: "c", why: "" }), /"why"/],
  "omits arguments": [(host) => host.send({ type: "call", callId: "c", tool: "echo" }), /arguments/],
  "never ends a line": [(host) => host.stream.write("x".repeat(1024 * 1024 + 1)), /1 MiB/],
};
for (const [name, [cause, pattern]] of Object.entries(losses)) {
  test(`a stream that ${name} closes the server and aborts its calls`, async (t) => {
    const { host, server, startHanging } = await serve(t);
    const signal = await startHanging();
    const dropped = once(host.stream, "close");
    cause(host);
    await eventually("the server to close", () => server.status === "closed");
    await dropped;
    assert.match(server.failure, pattern);
    assert.equal(signal.aborted, true);
  });
}

test("a failure reaches the caller as an error result", () => {
  assert.deepEqual(sdk.happyMcpCompletionToResult({ error: "boom" }), { ...say("boom"), isError: true });
  assert.deepEqual(sdk.happyMcpCompletionToResult({ result: say("fine") }), say("fine"));
});
