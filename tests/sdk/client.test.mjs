// The client's requests and errors, against a stand-in for the daemon.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { eventually } from "../support/wait.mjs";
import { startHost } from "./support/host.mjs";
import { scratch, sdk } from "./support/sdk.mjs";

const notApiError = (pattern) => (error) =>
  !(error instanceof sdk.HappyPluginApiError) && pattern.test(error.message);

test("ready and status.set post their text with the token", async (t) => {
  const host = await startHost(t, { answers: { "POST /status": [204, ""] } });
  assert.equal(await host.client.status.set("Loading."), undefined);
  assert.equal(await host.client.ready("Ready."), undefined);
  assert.deepEqual(
    host.requests.map(({ route, headers, body }) => [route, headers.authorization, headers.connection, body]),
    [
      ["POST /status", "Bearer secret", "close", { status: "Loading." }],
      ["POST /ready", "Bearer secret", "close", { status: "Ready." }],
    ],
  );
});

test("a bad status is rejected without being sent", async (t) => {
  const host = await startHost(t);
  for (const status of ["", " \n", "x".repeat(513), "🚀".repeat(257), 7, undefined]) {
    await assert.rejects(host.client.ready(status), /status must be a string of 1 to 512/);
  }
  assert.deepEqual(host.requests, []);
});

test("half an emoji is sent as a replacement character", async (t) => {
  const host = await startHost(t);
  await host.client.ready(`🚀 \\ud83d ${"🚀".slice(0, 1)}`);
  assert.equal(host.requests[0].body.status, "🚀 \\ud83d \ufffd");
});

test("the environment is read at each request", async (t) => {
  const host = await startHost(t);
  delete process.env.HAPPY_PLUGIN_SOCKET_PATH;
  await assert.rejects(sdk.happy.ready("Ready."), /HAPPY_PLUGIN_SOCKET_PATH is not set/);
  Object.assign(process.env, { HAPPY_PLUGIN_SOCKET_PATH: host.socketPath, HAPPY_PLUGIN_TOKEN: "late" });
  await sdk.happy.ready("Ready.");
  assert.equal(host.requests[0].headers.authorization, "Bearer late");
});

test("a refusal is a HappyPluginApiError", async (t) => {
  const answers = { "POST /ready": [400, '{"error":"Too late.","code":"late"}'], "POST /status": [500, ""] };
  const { client } = await startHost(t, { answers });
  const expected = { name: "HappyPluginApiError", retryable: false };
  await assert.rejects(client.ready("x"), { ...expected, message: "Too late.", status: 400, code: "late" });
  await assert.rejects(client.status.set("x"), { ...expected, status: 500, code: undefined });
});

const unusable = {
  "is not JSON": [[502, "<html>"], /is not JSON/],
  "has an unknown key": [[200, '{"extra":1}'], /unknown key "extra"/],
  "is too large": [[200, " ".repeat(4 * 1024 * 1024 + 1)], /larger than 4 MiB/],
};
for (const [name, [answer, pattern]] of Object.entries(unusable)) {
  test(`an answer that ${name} is another error`, async (t) => {
    const { client } = await startHost(t, { answers: { "POST /ready": answer } });
    await assert.rejects(client.ready("x"), notApiError(pattern));
  });
}

test("a missing socket is named, however long its path", async () => {
  for (const folder of [".", "d".repeat(120)]) {
    const client = sdk.connectHappy({ socketPath: join(scratch(), folder, "gone.sock"), token: "t" });
    await assert.rejects(client.ready("x"), notApiError(/gone\.sock.*ENOENT/));
  }
});

test("a socket path beyond 107 bytes works and leaks no descriptor", async (t) => {
  const host = await startHost(t, { folder: `${"é".repeat(60)}/${"d".repeat(200)}` });
  const open = () => readdirSync("/proc/self/fd").length;
  const before = open();
  await Promise.all(Array.from({ length: 20 }, () => host.client.status.set("Deep.")));
  assert.equal(host.requests.length, 20);
  await eventually("the descriptors to close", () => open() <= before);
});

test("on macOS such a path is reached from the working directory, or through a link", async (t) => {
  const host = await startHost(t, { folder: "d".repeat(200) });
  const platform = Object.getOwnPropertyDescriptor(process, "platform");
  const before = process.cwd();
  t.after(() => {
    Object.defineProperty(process, "platform", platform);
    process.chdir(before);
  });
  Object.defineProperty(process, "platform", { value: "darwin" });

  for (const cwd of [dirname(host.socketPath), "/"]) {
    process.chdir(cwd);
    await host.client.status.set(cwd);
    assert.equal(host.requests.at(-1).body.status, cwd);
  }
});
