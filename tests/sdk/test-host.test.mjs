// What only the test host can do: seeds, recorded requests, leniency, timeouts and broken streams.
// What it shares with the daemon is in tests/platform.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { assertHas, assertMentions } from "../support/assertions.mjs";
import { readText } from "../support/files.mjs";
import { allGone } from "../support/processes.mjs";
import { eventually } from "../support/wait.mjs";
import { action, application, hanging, numbered, PAGE, say, tool } from "./support/samples.mjs";
import { runtimeUrl, scratch, sdk } from "./support/sdk.mjs";

const SHOP = { id: "a/b c", name: "Shop", path: "/projects/shop" };
const PROMPTS = { systemPrompt: "Be brief.", userPrompt: "Hello" };
const started = (name) => ({
  type: "tool_call_started",
  sessionId: "s",
  timestamp: 1,
  name,
  toolCallId: "c",
});

async function start(t, seed, options) {
  const host = await sdk.createHappyPluginTestHost(seed, options);
  t.after(() => host.close());
  return host;
}

test("it serves its seed, and leaves the caller's copy alone", async (t) => {
  const workspace = { id: "w", projectId: SHOP.id, name: "Old", path: "/w", version: 4, status: "ready" };
  const seed = {
    projects: [SHOP],
    workspaces: [workspace],
    sessions: [
      { id: "test-session-1", agentId: "a", projectId: SHOP.id, cwd: "/w", archived: false, status: "idle" },
    ],
    providerUsage: [{ providerId: "claude", checkedAt: null, error: null, usage: null }],
    plugins: [{ folder: "me", name: "Me", version: "1.0.0", isSelf: true, state: "running" }],
  };
  const { client } = await start(t, seed);

  assert.deepEqual(await client.projects.list(), seed.projects);
  assert.deepEqual(await client.workspaces.list({ projectId: SHOP.id }), seed.workspaces);
  assert.deepEqual(await client.sessions.list(), seed.sessions);
  assert.deepEqual(await client.providers.usage(), seed.providerUsage);
  assert.deepEqual(await client.plugins.list(), seed.plugins);
  assert.equal((await client.sessions.create({ cwd: "/w" })).id, "test-session-2");
  await client.workspaces.rename({ projectId: SHOP.id, workspaceId: "w", name: "New", version: 4 });
  assertHas(workspace, { name: "Old", version: 4 });
});

test("a bad seed is refused with its place", async () => {
  await assert.rejects(
    sdk.createHappyPluginTestHost({ projects: [{ id: "p", name: "P" }] }),
    /seed\.projects\[0\]\.path/,
  );
  await assert.rejects(sdk.createHappyPluginTestHost({ project: [] }), /unknown key "project"/);
});

test("workspaces change at once, whatever the version, and any agent takes a message", async (t) => {
  const { client } = await start(t, { projects: [SHOP] });
  const created = await client.workspaces.create({ projectId: SHOP.id, name: "Fix" });
  const ids = { projectId: SHOP.id, workspaceId: created.id, version: 9 };

  assertHas(created, { id: "test-workspace-1", status: "ready", version: 0 });
  assertHas(await client.workspaces.rename({ ...ids, name: "Mend" }), { name: "Mend", version: 1 });
  assertHas(await client.workspaces.archive(ids), { status: "archived", version: 2 });
  assertHas(await client.agents.sendMessage({ agentId: "anyone", message: "Hi" }), { delivered: true });
});

test("requests are recorded in order, and bad input is never sent", async (t) => {
  const seen = [];
  const { client, requests } = await start(t, {}, { onRequest: (request) => seen.push(request) });

  await client.workspaces.list({ projectId: "a&b" });
  await assert.rejects(client.workspaces.list({ project: "p" }), /unknown key "project"/);
  await assert.rejects(
    client.workspaces.exec({ workspaceId: "w", command: "ls", timeoutMs: 300_001 }),
    /300000/,
  );
  await assert.rejects(client.sessions.create(), TypeError);
  await assert.rejects(client.tracing.subscribe("handler"), TypeError);
  assert.throws(() => client.agents.sendMessage({ agentId: "a", message: "" }), /input\.message/);
  await client.sessions.create({ cwd: "/x", effort: undefined });

  assert.deepEqual(requests, [
    { method: "GET", path: "/workspaces?projectId=a%26b" },
    { method: "POST", path: "/sessions", body: { cwd: "/x" } },
  ]);
  assert.deepEqual(seen, requests);
});

test("its root is real, however deep, and goes at close with whatever is pending", async (t) => {
  const temporaryDirectory = join(scratch(), "d".repeat(150));
  const host = await start(t, { projects: [SHOP] }, { temporaryDirectory });
  assert.ok(host.rootDirectory.startsWith(temporaryDirectory));
  writeFileSync(join(host.environment.HAPPY_PLUGIN_DIRECTORY, "state"), "kept");
  await host.client.mcp.startServer({ name: "S", tools: [tool("hang", hanging().execute)] });
  const { id: workspaceId, path } = await host.client.workspaces.create({ projectId: SHOP.id, name: "Fix" });
  const pending = [
    assert.rejects(host.client.workspaces.exec({ workspaceId, command: "echo $$ >pid; exec sleep 600" })),
    assert.rejects(host.mcp.callTool("S", "hang", {}, { timeoutMs: 600_000 }), /closed/),
    assert.rejects(host.ui.waitForApplications(1, 600_000), /closed/),
  ];
  const pid = await eventually("the command", () => Number(readText(join(path, "pid"))));

  await Promise.all([host.close(), host.close(), ...pending]);

  await allGone([pid]);
  assert.equal(existsSync(host.rootDirectory), false);
});

test("waits and calls give up at their timeout", async (t) => {
  const host = await start(t);
  const { signals, execute } = hanging();
  await assert.rejects(host.mcp.waitForTools(1, 5), /Timed out.*tool/);
  await assert.rejects(host.hooks.applySystemPrompt(PROMPTS, 5), /Timed out.*hook/);
  const waited = host.mcp.waitForTools(2);
  await host.client.mcp.startServer({
    name: "S",
    tools: [tool("a", execute), tool("b", execute, { visibility: ["app"] })],
  });
  await waited;

  await assert.rejects(host.mcp.callTool("S", "a", {}, { timeoutMs: 5 }), /timed out/);

  await eventually("the tool to be aborted", () => signals[0].aborted);
});

test("as many calls as the daemon allows can end at once", async (t) => {
  const host = await start(t);
  const waiting = [];
  const together = ({ index }) =>
    new Promise((resolve) => {
      if (waiting.push(() => resolve(say(`${index}`))) === 1024) for (const end of waiting) end();
    });
  await host.client.mcp.startServer({ name: "S", tools: [tool("a", together)] });

  const results = await Promise.all(
    numbered(1024, (index) => host.mcp.callTool("S", "a", { index }, { timeoutMs: 30_000 })),
  );

  assert.deepEqual(
    results,
    numbered(1024, (index) => say(`${index}`)),
  );
});

test("an application is listed and read as it was registered", async (t) => {
  const host = await start(t);
  await host.client.ui.startApplication(application({ actions: [action("count", () => 1)] }));
  assert.deepEqual(host.ui.listApplications(), [application({ actions: ["count"] })]);
  assert.deepEqual(host.ui.readResource("board", PAGE.path), PAGE);
});

for (const mode of [undefined, "end", "close", "error"]) {
  test(`after a disconnect in mode ${mode}, servers and hooks stay closed and the others come back`, async (t) => {
    const host = await start(t);
    const [events, slow] = [[], hanging()];
    const final = [
      await host.client.mcp.startServer({ name: "S", tools: [tool("t", slow.execute)] }),
      await host.client.hooks.onSystemPrompt(() => ({})),
    ];
    const actions = [action("count", () => 1), action("hang", slow.execute)];
    const lasting = [
      await host.client.tracing.subscribe((event) => events.push(event)),
      await host.client.ui.startApplication(application({ actions })),
    ];
    const before = lasting.map(({ registrationId }) => registrationId);
    const interrupted = assert.rejects(host.ui.invokeAction("board", "hang"), /disconnected/);
    await eventually("the action to start", () => slow.signals[0]);

    host.mcp.disconnectServers(mode);
    host.hooks.disconnect(mode);
    host.tracing.disconnect(mode);
    host.ui.disconnectApplications(mode);

    await interrupted;
    await eventually("the final ones to close", () =>
      final.every(({ status, failure }) => status === "closed" && failure),
    );
    await eventually("the others to come back", () =>
      lasting.every(
        ({ status, registrationId }) => status === "connected" && !before.includes(registrationId),
      ),
    );
    assert.deepEqual(
      [slow.signals[0].aborted, lasting[0].failure, host.mcp.listTools()],
      [true, undefined, []],
    );
    assert.equal(await host.ui.invokeAction("board", "count"), 1);
    host.tracing.emit(started("after"));
    await eventually("the event", () => events.length === 1);
  });
}

test("a subscription says why it is reconnecting, and close ends the attempts", async (t) => {
  const host = await start(t);
  const subscription = await host.client.tracing.subscribe(() => {});

  await host.close();

  await eventually("a failed attempt", () => /ENOENT/.test(subscription.failure));
  assert.equal(subscription.status, "reconnecting");
  await subscription.close();
  assert.deepEqual([subscription.status, subscription.failure], ["closed", undefined]);
});

test("a subscription that outlives its host does not keep the process alive", () => {
  const script = `const host = await (await import("${runtimeUrl("index.js")}")).createHappyPluginTestHost();
    await host.client.tracing.subscribe(() => {});
    await host.close();
    console.log("closed");`;
  const options = { encoding: "utf8", timeout: 45_000 };
  assert.equal(
    execFileSync(process.execPath, ["--input-type=module", "--eval", script], options),
    "closed\n",
  );
});

test("a trace handler gets a burst whole and in order, and its throw is only a warning", async (t) => {
  const host = await start(t);
  const warn = t.mock.method(console, "warn", () => {});
  const names = [];
  await host.client.tracing.subscribe(async ({ name }) => {
    await null;
    if (names.push(name) === 1) throw new Error("boom");
  });

  for (const name of numbered(1000, String)) host.tracing.emit(started(name));

  await eventually("the last event", () => names.at(-1) === "999");
  assert.deepEqual(names, numbered(1000, String));
  assertMentions(warn.mock.calls[0].arguments[0], "boom");
  assert.throws(() => host.tracing.emit({ type: "turn_started" }), /event\.sessionId/);
});

test("a slow trace handler runs alone, and loses the oldest events", async (t) => {
  const host = await start(t);
  const names = [];
  let release;
  const held = new Promise((resolve) => {
    release = resolve;
  });
  await host.client.tracing.subscribe(({ name }) => names.push(name) === 1 && held);

  for (const name of numbered(200, String)) host.tracing.emit(started(name));
  await eventually("the first event", () => names.length > 0);
  // The burst was written before this request, and so is read before its answer.
  await host.client.projects.list();
  assert.deepEqual(names, ["0"]);
  release();

  await eventually("the last event", () => names.at(-1) === "199");
  assert.deepEqual(names, ["0", ...numbered(200, String).slice(-128)]);
});

test("events that wait for a trace handler outlast their stream, but not a close", async (t) => {
  const host = await start(t);
  const names = [];
  const holds = [];
  const subscription = await host.client.tracing.subscribe(({ name }) => {
    names.push(name);
    return name === "held" && new Promise((release) => holds.push(release));
  });
  async function queue(name) {
    for (const each of ["held", name]) host.tracing.emit(started(each));
    const release = await eventually("the handler to be busy", () => holds.shift());
    await host.client.projects.list();
    return release;
  }

  const [lost, releaseFirst] = [subscription.registrationId, await queue("kept")];
  host.tracing.disconnect();
  await eventually("a new stream", () => subscription.registrationId !== lost);
  releaseFirst();
  const releaseSecond = await queue("dropped");
  await subscription.close();
  releaseSecond();
  await host.client.projects.list();

  assert.deepEqual(names, ["held", "kept", "held"]);
});

test("a hook that throws posts nothing, and is asked again", async (t) => {
  const host = await start(t);
  const warn = t.mock.method(console, "warn", () => {});
  const answers = [
    () => Promise.reject(new Error("boom")),
    () => ({ typo: "" }),
    () => ({ systemPrompt: "New" }),
  ];
  await host.client.hooks.onSystemPrompt(() => answers.shift()());

  await assert.rejects(host.hooks.applySystemPrompt(PROMPTS, 50), /timed out/);
  await assert.rejects(host.hooks.applySystemPrompt(PROMPTS, 50), /timed out/);
  assert.deepEqual(await host.hooks.applySystemPrompt(PROMPTS), { systemPrompt: "New" });

  assertMentions(warn.mock.calls.map((call) => call.arguments).join(), "boom", "typo");
  assert.equal(host.requests.filter(({ path }) => path.includes("/calls/")).length, 1);
});
