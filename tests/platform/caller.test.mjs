// What a plugin's tool is told of its caller.

import assert from "node:assert/strict";
import { say, tool } from "../sdk/support/samples.mjs";
import { sdk } from "../sdk/support/sdk.mjs";
import { lastCall } from "../sessions/support/review.mjs";
import { staged } from "../sessions/support/rules.mjs";
import { call } from "../sessions/support/stage.mjs";
import { textOf } from "../support/daemon.mjs";
import { scenario } from "../support/scenario.mjs";
import { StandIn } from "./support/stand-in.mjs";

const WHO = "mcp__manual___S__who";
const tools = [tool("who", (_, { cwd, sessionId }) => say(JSON.stringify({ cwd, sessionId })))];
const told = (result) => JSON.parse(textOf(result));

staged(
  "the daemon tells a tool of its caller's folder and session, as far as it has them",
  async (stage) => {
    const { client } = await StandIn.next(stage.world, "manual");
    await client.mcp.startServer({ name: "S", tools });
    await client.ready("Ready.");
    await stage.daemon.reaches("plugin/manual", "running");
    const chat = await stage.create({ permissionMode: "full_access" });

    await chat.turn(call(WHO));

    assert.deepEqual(JSON.parse(lastCall(stage.world).text), { cwd: stage.cwd, sessionId: chat.id });
    const printed = await stage.world.output(["tools", "call", WHO], { cwd: stage.cwd });
    assert.deepEqual(JSON.parse(printed), { cwd: stage.cwd });
    assert.deepEqual(told((await stage.daemon.tryCall(WHO, {})).body.result), {});
  },
  { prepare: (world) => StandIn.preinstall(world, "manual") },
);

scenario("the test host tells it what the test says", async (world) => {
  const host = await sdk.createHappyPluginTestHost({}, { temporaryDirectory: world.scratch() });
  world.onClose(() => host.close());
  await host.client.mcp.startServer({ name: "S", tools });
  const caller = { cwd: "/shop", sessionId: "s1" };

  assert.deepEqual(told(await host.mcp.callTool("S", "who", {}, caller)), caller);
  assert.deepEqual(told(await host.mcp.callTool("S", "who")), {});
});
