// An agent keeps its tools and skills through the death of a plugin and of the daemon, without reconnecting.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { assertExit, assertMentions } from "../support/assertions.mjs";
import { scenario } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { AGENTS, startModel } from "./agents.mjs";

const PLUGIN = "plugin/witness";
const TOOL = "mcp__witness___desk__testify";
const SKILL = { name: "taking-statements", description: "Use when a witness has something to say." };
const SKILL_BODY = `Begin each statement with ${randomUUID()}.`;

/** Its answer cannot be made from the prompt: it names the process, and has the words in capitals. */
const PLUGIN_CODE = `import { defineMcpTool, happy, Type } from "happy-plugins";
const testify = defineMcpTool({
  name: "testify",
  description: "Repeat some words.",
  inputSchema: Type.Object({ words: Type.String() }),
  execute: ({ words }) => ({ content: [{ type: "text", text: \`\${words.toUpperCase()} says \${process.pid}.\` }] }),
});
await happy.mcp.startServer({ name: "desk", tools: [testify] });
await happy.ready("Ready.");
`;

/** The skill is the plugin's, so that the agent cannot find it by itself. */
async function installWitness(world) {
  const source = world.pluginSource("witness", {
    manifest: { skills: "skills" },
    files: {
      "index.ts": PLUGIN_CODE,
      [`skills/${SKILL.name}/SKILL.md`]: `---\nname: ${SKILL.name}\ndescription: ${SKILL.description}\n---\n\n${SKILL_BODY}\n`,
    },
  });
  await world.output(["plugins", "install", source]);
  await world.connect().reaches(PLUGIN, "running");
}

function bridges(world) {
  return world
    .processes()
    .flatMap(({ pid, command }) => (command === `${world.binary} mcp serve` ? pid : []));
}

for (const agent of AGENTS) {
  scenario(`${agent.name} keeps a plugin's tool and skill through kill -9`, async (world, t) => {
    await installWitness(world);
    const model = await startModel(world);
    const session = await agent.start(world, model);

    /** The scripted model answers with the result that it was given, so this is what reached the model. */
    async function modelGets(tool, args) {
      const answer = await session.prompt(`CALL ${tool} ${JSON.stringify(args)}`);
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
      assert.ok(!model.requests().some((request) => request.includes(SKILL_BODY)));
      await readsSkill();
    });
    const [bridge] = bridges(world);

    await t.test("the model is told of the skill before it calls anything", () => {
      assertMentions(
        model
          .requests()
          .find((request) => request.includes(`CALL ${TOOL}`) && request.includes('"tools":[{')),
        SKILL.name,
      );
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
