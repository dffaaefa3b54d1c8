// An agent keeps its tools and skills through the death of a plugin and of the daemon, without reconnecting.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { assertExit, assertMentions } from "../support/assertions.mjs";
import { scenario } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { AGENTS } from "./agents.mjs";
import { putOnPath } from "./installed.mjs";
import { call, occurrences, startModel } from "./model.mjs";
import { installWitness, PLUGIN, SKILL, SKILL_BODY, TOOL } from "./witness.mjs";

function bridges(world) {
  return world
    .processes()
    .flatMap(({ pid, command }) => (command === `${world.binary} mcp serve` ? pid : []));
}

for (const agent of AGENTS) {
  scenario(`${agent.name} keeps a plugin's tool and skill through kill -9`, async (world, t) => {
    await installWitness(world);
    const model = await startModel(world);
    putOnPath(world);
    agent.configure(world, model);
    // Codex passes on only a few variables, and these two are what keeps the daemon in the world.
    const { MAINSTAY_HOME, MAINSTAY_PORT } = world.env;
    const env = { MAINSTAY_HOME, MAINSTAY_PORT };
    await agent.addServer(world, "mainstay", { command: world.binary, args: ["mcp", "serve"], env });
    const session = await agent.start(world);

    /** The scripted model answers with the result that it was given, so this is what reached the model. */
    async function modelGets(tool, args) {
      const answer = await session.prompt(call(tool, args));
      assert.match(answer, /^RESULT /);
      return answer;
    }
    const pluginPids = new Set();
    async function callsTool() {
      const words = `word-${randomUUID()}`;
      const received = await modelGets(TOOL, { words });
      const { pid } = await world.connect().child(PLUGIN);
      assertMentions(received, `${words.toUpperCase()} says ${pid}.`);
      pluginPids.add(pid);
    }
    async function readsSkill() {
      assertMentions(await modelGets("read_skill", { name: SKILL.name }), SKILL_BODY);
    }

    await t.test("before any crash", async () => {
      await callsTool();
      assert.ok(!model.requests().some((request) => occurrences(request, SKILL_BODY) > 0));
      await readsSkill();
    });
    const [bridge] = bridges(world);

    await t.test("the model is told of the skill before it calls anything", () => {
      assertMentions(JSON.stringify(model.turnRequests()[0]), SKILL.name);
    });

    await t.test("after the plugin is killed", async () => {
      const daemon = world.connect();
      await daemon.killChild(PLUGIN);
      await eventually("the daemon to notice", async () => (await daemon.child(PLUGIN)).lastExit);
      await readsSkill();
      await callsTool();
    });

    // Either request may be the one that brings the daemon back, while the plugin is still starting.
    const orders = { "the tool": [callsTool, readsSkill], "the skill": [readsSkill, callsTool] };
    for (const [first, steps] of Object.entries(orders)) {
      await t.test(`after the daemon is killed, beginning with ${first}`, async () => {
        const daemon = world.connect();
        await daemon.kill("SIGKILL");
        for (const step of steps) await step();
        assert.notEqual(world.connect().pid, daemon.pid);
      });
    }

    assert.equal(pluginPids.size, 4, "Each kill leads to a new plugin process");
    assert.deepEqual(bridges(world), [bridge], "One bridge serves the whole session");
    assertExit(await session.end(), 0);
    await eventually("the bridge to end with its agent", () => bridges(world).length === 0);
  });
}
