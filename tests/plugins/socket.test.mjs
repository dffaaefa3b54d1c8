// A plugin's private socket, spoken to without the SDK.

import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { dirname } from "node:path";
import { createInterface } from "node:readline";
import { StandIn } from "../platform/support/stand-in.mjs";
import { assertHas, assertMentions, assertRefused, assertStatus } from "../support/assertions.mjs";
import { isAlive } from "../support/processes.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";

const ID = "plugin/manual";
const TOOL = { name: "work", description: "Works.", inputSchema: { type: "object" } };
const WORK = "mcp__manual___desk__work";

/** A generation of the `by-hand` plugin that has one server, which it runs without the SDK. */
class Desk extends StandIn {
  /** The lines of its server's stream that no one has taken yet. */
  #events = [];

  register(server) {
    return this.request("POST", "/mcp/servers", { name: "desk", tools: [TOOL], ...server });
  }

  /** Registers a server, attaches to its stream and reports ready. */
  async becomeReady() {
    this.server = `/mcp/servers/${assertStatus(await this.register(), 201).registrationId}`;
    this.lines = await this.stream(`${this.server}/events`);
    createInterface({ input: this.lines })
      .on("line", (line) => line !== "" && this.#events.push(JSON.parse(line)))
      .on("error", () => this.lines.destroy());
    assertStatus(await this.request("POST", "/ready", { status: "At your service." }), 200);
    return this;
  }

  nextEvent() {
    return eventually("an event on the server's stream", () => this.#events.shift());
  }

  complete({ callId }, completion) {
    return this.request("POST", `${this.server}/calls/${encodeURIComponent(callId)}`, completion);
  }
}

async function start(world) {
  Desk.preinstall(world, "manual");
  return { daemon: await world.serve(), plugin: await Desk.next(world, "manual") };
}

async function startReady(world) {
  const { daemon, plugin } = await start(world);
  await plugin.becomeReady();
  return { daemon, plugin, child: await daemon.reaches(ID, "running") };
}

subject("the plugin socket", () => {
  scenario("it is private, and its token and the daemon's open only their own door", async (world) => {
    const { daemon, plugin } = await start(world);

    assert.equal(plugin.socketPath, world.path("data/manual/.runtime/plugin.sock"));
    const modes = [plugin.socketPath, dirname(plugin.socketPath)].map((path) => statSync(path).mode & 0o777);
    assert.deepEqual(modes, [0o600, 0o700]);
    assertStatus(await plugin.request("POST", "/status", { status: "Hello." }, daemon.token), 401);
    assertStatus(await daemon.request("GET", "/health", undefined, { token: plugin.token }), 401);
    assertStatus(await plugin.request("POST", "/shutdown"), 404);
  });

  scenario("a retired generation's token is worthless", async (world) => {
    const { daemon, plugin: retired } = await startReady(world);

    await daemon.killChild(ID);

    const current = await Desk.next(world, "manual");
    assertStatus(await current.request("POST", "/ready", { status: "Stale." }, retired.token), 401);
    await current.becomeReady();
    await daemon.listsPlugin("manual", { status: "running", statusMessage: "At your service." });
  });

  scenario("status is allowed at any time, and ready and registration only before ready", async (world) => {
    const { daemon, plugin } = await start(world);
    assert.deepEqual(
      assertStatus(await plugin.request("POST", "/status", { status: "Warming up." }), 200),
      {},
    );
    await plugin.becomeReady();

    assertStatus(await plugin.request("POST", "/ready", { status: "Again." }), 400);
    assertStatus(await plugin.register({ name: "late" }), 400);
    assertStatus(await plugin.request("POST", "/status", { status: "Busy." }), 200);

    await daemon.listsPlugin("manual", { status: "running", statusMessage: "Busy." });
  });

  scenario("a bad request is refused with a sentence", async (world) => {
    const { plugin } = await startReady(world);
    const bodies = [
      "{ not JSON",
      {},
      { status: " \n" },
      { status: "🚀".repeat(257) },
      { status: "a", extra: 1 },
    ];

    for (const body of bodies) {
      const response = await plugin.request("POST", "/status", body);
      assertStatus(response, 400);
      assertRefused(response);
    }
    assertStatus(await plugin.request("GET", "/status"), 404);
  });

  scenario("a registration that breaks a rule is refused", async (world) => {
    const { plugin } = await start(world);
    const named = (...names) => names.map((name) => ({ ...TOOL, name }));
    const servers = [
      { name: "" },
      { tools: [] },
      { tools: named(...Array.from({ length: 65 }, (_, index) => `tool${index}`)) },
      { tools: named("a.b", "A_B") },
      { tools: [{ ...TOOL, inputSchema: { type: "string" } }] },
      { tools: [{ ...TOOL, extra: true }] },
    ];

    for (const server of servers) assertRefused(await plugin.register(server));
    assertStatus(await plugin.register(), 201);
    assertRefused(await plugin.register({ name: "DESK" }));
  });

  scenario("a call arrives as one line, always with arguments, and is completed once", async (world) => {
    const { daemon, plugin } = await startReady(world);
    assert.equal(plugin.lines.headers["content-type"], "application/x-ndjson");
    const result = { content: [{ type: "image", data: "AAAA", mimeType: "image/png" }] };

    const answer = daemon.post("/tools/call", { name: WORK });
    const call = await plugin.nextEvent();

    assert.deepEqual(call, { type: "call", callId: call.callId, tool: "work", arguments: {} });
    assertStatus(await plugin.complete(call, { result }), 200);
    assert.deepEqual(await answer, { result });
    assertRefused(await plugin.complete(call, { result }));
  });

  scenario("a malformed or oversized completion is refused and settles the call", async (world) => {
    const { daemon, plugin, child } = await startReady(world);
    const oversized = { result: { content: [{ type: "text", text: "x".repeat(1 << 20) }] } };

    const malformed = daemon.call(WORK);
    assertStatus(await plugin.complete(await plugin.nextEvent(), { result: { content: "text" } }), 400);
    assertHas(await malformed, { isError: true });

    const tooLarge = daemon.call(WORK);
    // The daemon may close the connection on a body that it will not read.
    const refusal = await plugin.complete(await plugin.nextEvent(), oversized).catch((error) => error);
    assertMentions(String(refusal.status ?? refusal.code), /^(413|EPIPE|ECONNRESET)$/);
    assertHas(await tooLarge, { isError: true });
    await daemon.assertUntouched(child);
  });

  scenario("a plugin that loses its stream is replaced", async (world) => {
    const { daemon, plugin, child } = await startReady(world);

    plugin.lines.destroy();

    await (await Desk.next(world, "manual")).becomeReady();
    const { lastExit } = await daemon.reaches(ID, "running", { after: child.generation });
    assertMentions(lastExit.reason, "stream");
    assert.ok(!isAlive(child.pid));
  });
});
