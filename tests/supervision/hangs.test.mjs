// A child that has hung is replaced whatever its timeout, and one that is only busy is not.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { assertMentions } from "../support/assertions.mjs";
import { addServer, KINDS, npmServer } from "../support/cast.mjs";
import { isAlive } from "../support/processes.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { clockPasses, eventually, inTime } from "../support/wait.mjs";
import { addPlodder, beginCall, PATIENT } from "./support.mjs";

const HANG_TIMEOUT_SEC = 1;
/** Several times what it takes to find a child hung. */
const LONG_MS = 4000;

async function serve(world, member, hangTimeout = HANG_TIMEOUT_SEC) {
  world.configureTimings({
    "supervision.hang_timeout_sec": hangTimeout,
    "supervision.plugin_call_timeout_sec": PATIENT.tool_timeout_sec,
  });
  const daemon = await world.serveWith(member);
  return { daemon, before: await daemon.child(member.id) };
}

async function assertReplaced(daemon, before, cause) {
  const { lastExit } = await daemon.reaches(before.id, "running", { after: before.generation });
  assertMentions(lastExit.reason, "hung", cause);
  assert.ok(!isAlive(before.pid));
}

subject("a child that has hung", () => {
  scenario(
    "server-everything under SIGSTOP is replaced, and its successor answers the call",
    async (world) => {
      world.configureServers({ all: { ...npmServer("server-everything"), ...PATIENT } });
      const { daemon, before } = await serve(world, { id: "mcp/all" });
      process.kill(before.pid, "SIGSTOP");

      assertMentions(await daemon.ask("mcp__all__echo", { message: "still there?" }), "still there?");

      await assertReplaced(daemon, before, "suspended");
    },
  );

  scenario("a server is found under SIGSTOP behind a launcher with a busy helper", async (world) => {
    const { entry, ...server } = addServer(world, "docs");
    const launcher = ["-c", '(while :; do sleep 0.1; done) </dev/null & "$0" "$@"; exit', entry.command];
    world.configureServers({
      docs: { ...entry, command: "/bin/sh", args: [...launcher, ...entry.args], ...PATIENT },
    });
    const { daemon, before } = await serve(world, server);
    const { text } = await daemon.logged(server.id, "hello from");
    const pid = Number(text.match(/hello from (\d+)/)[1]);
    assert.notEqual(pid, before.pid);
    process.kill(pid, "SIGSTOP");

    assert.equal(await daemon.ask("mcp__docs__echo", { text: "through" }), "through");

    await assertReplaced(daemon, before, "suspended");
  });

  for (const { noun, add } of KINDS) {
    scenario(`a ${noun} that is stopped during a call fails it with the cause`, async (world) => {
      const member = add(world, "docs", [], PATIENT);
      const { daemon, before } = await serve(world, member);
      const call = daemon.failure(member.tool("hang"));
      await member.notes("hang");

      process.kill(before.pid, "SIGSTOP");

      assertMentions(await inTime("the call", call), "hung", "suspended");
      await assertReplaced(daemon, before, "suspended");
      assert.equal(member.count("hang"), 1);
    });

    scenario(`a deadlocked ${noun} is replaced while its caller waits`, async (world) => {
      const member = add(world, "docs", [], PATIENT);
      const { daemon, before } = await serve(world, member);

      assertMentions(await inTime("the call", daemon.failure(member.tool("freeze"))), "deadlocked");

      await assertReplaced(daemon, before, "deadlocked");
    });
  }

  scenario("a stopped server is replaced although its only caller has left", async (world) => {
    const server = addServer(world, "docs", [], PATIENT);
    const { daemon, before } = await serve(world, server);
    const cancel = await beginCall(daemon, server, "hang");
    process.kill(before.pid, "SIGSTOP");

    await cancel();

    await assertReplaced(daemon, before, "hung");
  });

  scenario(
    "an endless loop is ended once its caller has left, and the call behind it is answered",
    async (world) => {
      const server = addPlodder(world);
      const { daemon, before } = await serve(world, server);
      const cancel = await beginCall(daemon, server, "compute");
      const next = daemon.ask(server.tool("quick"));

      await cancel();

      assert.equal(await inTime("the next call", next), "done");
      await assertReplaced(daemon, before, "cancelled");
      assert.deepEqual([server.count("compute"), server.count("quick")], [1, 1]);
    },
  );
});

subject("a server that is only busy, and answers no ping", () => {
  for (const [tool, what] of [
    ["compute", "computes"],
    ["sleep", "sleeps"],
    ["delegate", "waits for a child"],
  ]) {
    scenario(`is left alone while it ${what}`, async (world) => {
      const server = addPlodder(world);
      const { daemon, before } = await serve(world, server);

      assert.equal(await daemon.ask(server.tool(tool), { ms: LONG_MS }), "done");

      await daemon.assertUntouched(before);
    });
  }

  scenario(
    "is left alone while it waits for the network, also when another caller gives up",
    async (world, t) => {
      const site = createServer().listen(0, "127.0.0.1");
      t.after(() => site.close());
      await once(site, "listening");
      const server = addPlodder(world);
      const { daemon, before } = await serve(world, server);
      const connected = once(site, "connection");
      const download = daemon.ask(server.tool("download"), { port: site.address().port });
      const [socket] = await inTime("the connection", connected);
      t.after(() => socket.destroy());
      await clockPasses(Date.now() + LONG_MS / 2);

      const impatient = daemon.tryCall(
        server.tool("quick"),
        {},
        { signal: AbortSignal.timeout(LONG_MS / 8) },
      );
      await assert.rejects(impatient, { name: "AbortError" });
      await clockPasses(Date.now() + LONG_MS);
      socket.end("at last");

      assert.equal(await download, "done");
      await daemon.assertUntouched(before);
    },
  );

  scenario("may finish a call that has timed out", async (world) => {
    const server = addPlodder(world, { tool_timeout_sec: 1 });
    const { daemon, before } = await serve(world, server, 600);

    assertMentions(await daemon.failure(server.tool("sleep"), { ms: 6000 }), "timed out");

    await eventually("its next answer", () => daemon.ask(server.tool("quick")));
    await daemon.assertUntouched(before);
  });

  scenario("is not taken for hung because it ignores pings even when it is idle", async (world) => {
    const server = addPlodder(world, { args: ["deaf"] });
    const { daemon, before } = await serve(world, server, 4);
    const cancel = await beginCall(daemon, server, "shelve");

    await cancel();

    await server.notes("list", 2);
    await clockPasses(Date.now() + LONG_MS);
    await daemon.assertUntouched(before);
  });
});

subject("a child that nobody waits for", () => {
  scenario("is not looked at", async (world) => {
    const server = addServer(world, "docs");
    const { daemon, before } = await serve(world, server);
    await daemon.ask(server.tool("echo"), { text: "last" });

    process.kill(before.pid, "SIGSTOP");
    await clockPasses(Date.now() + LONG_MS);

    await daemon.assertUntouched(before);
    process.kill(before.pid, "SIGCONT");
  });
});
