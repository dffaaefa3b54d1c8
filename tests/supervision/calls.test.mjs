// Tool calls that meet a crash, a restart, a timeout or a caller who leaves.

import assert from "node:assert/strict";
import { assertMentions, assertRefused } from "../support/assertions.mjs";
import { addPlugin, addServer, KINDS } from "../support/cast.mjs";
import { isAlive } from "../support/processes.mjs";
import { scenario, subject } from "../support/scenario.mjs";

const TIMED_OUT = /timed out|timeout|within/;

subject("tool calls under supervision", () => {
  scenario("a plugin that freezes is replaced after a call to it times out", async (world) => {
    world.configureTimings({ "supervision.plugin_call_timeout_sec": 1 });
    const plugin = addPlugin(world, "notes");
    const daemon = await world.serveWith(plugin);
    const { generation } = await daemon.child(plugin.id);

    assertMentions(await daemon.failure(plugin.tool("freeze")), TIMED_OUT);

    await daemon.reaches(plugin.id, "running", { after: generation });
    assert.equal(plugin.count("freeze"), 1);
  });

  scenario("a server that freezes is replaced after a call to it times out", async (world) => {
    const server = addServer(world, "docs", [], { tool_timeout_sec: 1 });
    const daemon = await world.serveWith(server);
    const { pid, generation } = await daemon.child(server.id);

    assertMentions(await daemon.failure(server.tool("freeze")), TIMED_OUT);

    await daemon.reaches(server.id, "running", { after: generation });
    assert.ok(!isAlive(pid));
    assert.equal(server.count("freeze"), 1);
  });

  scenario("a server that is only slow has the call cancelled, and stays", async (world) => {
    const server = addServer(world, "docs", [], { tool_timeout_sec: 3 });
    const daemon = await world.serveWith(server);
    const before = await daemon.child(server.id);

    assertMentions(await daemon.failure(server.tool("hang")), TIMED_OUT);

    await server.notes("cancelled");
    assert.equal(await daemon.ask(server.tool("echo"), { text: "next" }), "next");
    await daemon.assertUntouched(before);
  });

  for (const { noun, add } of KINDS) {
    scenario(
      `calls in flight when a ${noun} dies fail with the cause and are not replayed`,
      async (world) => {
        const member = add(world, "docs");
        const daemon = await world.serveWith(member);
        const calls = [1, 2, 3].map(() => daemon.tryCall(member.tool("hang")));
        await member.notes("hang", calls.length);

        await daemon.killChild(member.id);

        for (const response of await Promise.all(calls)) assertRefused(response, "SIGKILL");
        assert.equal(await daemon.ask(member.tool("echo"), { text: "next" }), "next");
        assert.equal(member.count("hang"), calls.length);
      },
    );

    scenario(`a call in flight fails when its ${noun} is stopped`, async (world) => {
      const member = add(world, "docs");
      const daemon = await world.serveWith(member);
      const call = daemon.failure(member.tool("hang"));
      await member.notes("hang");

      await daemon.control(member.id, "stop");

      assertMentions(await call, "stop");
    });

    scenario(`while a ${noun} restarts its tools stay listed and a call waits for it`, async (world) => {
      const member = add(world, "docs");
      const daemon = await world.serveWith(member);
      const names = await daemon.toolNames();
      member.become("gated");
      await daemon.killChild(member.id);
      await member.notes("start", 2);

      const call = daemon.ask(member.tool("echo"), { text: "worth the wait" });
      assert.deepEqual(await daemon.toolNames(), names);
      member.openGate();

      assert.equal(await call, "worth the wait");
    });

    scenario(`a caller who leaves cancels the call in the ${noun}`, async (world) => {
      const member = add(world, "docs");
      const daemon = await world.serveWith(member);
      const caller = new AbortController();
      const call = daemon.tryCall(member.tool("hang"), {}, { signal: caller.signal });
      await member.notes("hang");

      caller.abort();

      await assert.rejects(call, { name: "AbortError" });
      await member.notes("cancelled");
    });

    scenario(`concurrent calls to a ${noun} pass a slow one and get their own answers`, async (world) => {
      const member = add(world, "docs");
      const daemon = await world.serveWith(member);
      const slow = daemon.failure(member.tool("hang"));
      await member.notes("hang");
      const texts = Array.from({ length: 40 }, (_, index) => `call ${index} 🚀\n`.repeat(1 + index * 50));

      const answers = await Promise.all(texts.map((text) => daemon.ask(member.tool("echo"), { text })));

      assert.deepEqual(answers, texts);
      await daemon.control(member.id, "stop");
      await slow;
    });
  }
});
