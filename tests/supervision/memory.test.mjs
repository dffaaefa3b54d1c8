// `memory_limit_mb`: a child that has passed it is replaced, and no call pays for that.

import assert from "node:assert/strict";
import { assertMentions } from "../support/assertions.mjs";
import { KINDS } from "../support/cast.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { clockPasses, eventually } from "../support/wait.mjs";
import { addPlodder, beginCall, PATIENT } from "./support.mjs";

/** Several times the wait between a call and the measuring that follows it. */
const MEASURED_MS = 2000;

subject("a memory limit", () => {
  scenario("leaves a server alone below it, and replaces it above", async (world) => {
    world.configureTimings({ "servers.plodder.memory_limit_mb": 150 });
    const server = addPlodder(world);
    const daemon = await world.serveWith(server);
    const before = await daemon.child(server.id);
    await daemon.ask(server.tool("grow"), { mb: 1 });
    await clockPasses(Date.now() + MEASURED_MS);
    await daemon.assertUntouched(before);

    assert.equal(await daemon.ask(server.tool("grow"), { mb: 150 }), "done");

    const after = await daemon.reaches(server.id, "running", { after: before.generation });
    assert.match(after.lastExit.reason, /^grew to [\d.]+ MiB, past its memory_limit_mb of 150$/);
    assert.equal(after.restarts, 1);
  });

  for (const { kind, noun, add } of KINDS) {
    scenario(`waits for a ${noun}'s long call, and lets other calls through meanwhile`, async (world) => {
      world.configureTimings({
        [`${kind === "mcp" ? "servers" : "plugins"}.docs.memory_limit_mb`]: 1,
        "supervision.plugin_call_timeout_sec": PATIENT.tool_timeout_sec,
      });
      const member = add(world, "docs", [], PATIENT);
      const daemon = await world.serveWith(member);
      const before = await daemon.child(member.id);
      const cancel = await beginCall(daemon, member, "hang");
      await clockPasses(Date.now() + MEASURED_MS);

      assert.equal(await daemon.ask(member.tool("echo"), { text: "meanwhile" }), "meanwhile");
      await daemon.assertUntouched(before);
      await cancel();

      const { lastExit } = await daemon.reaches(member.id, "running", { after: before.generation });
      assertMentions(lastExit.reason, "memory_limit_mb");
      assert.ok(member.count("SIGTERM") + member.count("end of input") > 0, "It was not asked to end.");
    });
  }

  scenario("makes a gap between calls that overlap, and each of them runs once", async (world) => {
    world.configureTimings({ "servers.plodder.memory_limit_mb": 1 });
    const server = addPlodder(world, { startup_timeout_sec: 40 });
    const daemon = await world.serveWith(server);
    let isDone = false;
    let answered = 0;
    const keepCalling = async () => {
      for (; !isDone; answered++) assert.equal(await daemon.ask(server.tool("sleep"), { ms: 30 }), "done");
    };
    const replaced = eventually(
      "two replacements",
      async () => (await daemon.child(server.id)).restarts >= 2,
    );
    const finish = () => {
      isDone = true;
    };

    await Promise.all([keepCalling(), keepCalling(), keepCalling(), replaced.finally(finish)]);

    assert.equal(server.count("sleep"), answered);
  });
});
