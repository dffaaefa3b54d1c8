// What an agent is told besides the message: skills, plugins' prompts and the session's own prompts.

import assert from "node:assert/strict";
import { join } from "node:path";
import { userRoot, writeSkill } from "../endpoint/support/skills.mjs";
import { assertHas, assertMentions, assertOmits } from "../support/assertions.mjs";
import { writeFile } from "../support/files.mjs";
import { PROMPT_ONLY } from "../support/plugins.mjs";
import { subject } from "../support/scenario.mjs";
import { journal } from "./support/journal.mjs";
import { addOddAgent } from "./support/odd.mjs";
import { staged } from "./support/rules.mjs";
import { call } from "./support/stage.mjs";

const ALL_IN_ORDER = /Use for sailing\..*Answer briefly\..*Be a pirate\..*Sign as Bo\./s;

function prepare(world) {
  writeSkill(userRoot(world), "sailing");
  world.preinstall("brief", { manifest: PROMPT_ONLY });
  return addOddAgent(world, ["loads"]);
}

subject("instructions", () => {
  staged(
    "an agent that takes a system prompt gets them there, and the message alone",
    async (stage) => {
      writeSkill(join(stage.cwd, ".agents/skills"), "rigging");
      const chat = await stage.create({ appendSystemPrompt: "Sign as Bo." });

      await chat.turn(call("read_skill", { name: "rigging" }), { systemPrompt: "Be a pirate." });

      const [{ instructions }] = journal(stage.world, "new");
      assertMentions(instructions, ALL_IN_ORDER, "Use for rigging.");
      assertOmits(instructions, "The steps of");
      assert.equal(journal(stage.world, "prompt")[0].blocks.length, 1);
      assertMentions(journal(stage.world, "call")[0].text, "The steps of rigging.");
      assertHas(await chat.current(), { systemPrompt: "Be a pirate.", appendSystemPrompt: "Sign as Bo." });
    },
    { prepare },
  );

  staged(
    "any other agent gets them once, ahead of the message and out of the transcript",
    async (stage, odd) => {
      const chat = await stage.create({ providerId: "odd", appendSystemPrompt: "Sign as Bo." });

      await chat.turn("One", { systemPrompt: "Be a pirate." });
      await chat.turn("Two");

      const [[instructions, ...first], second] = odd.prompts();
      assertMentions(instructions, /^<instructions>.*<\/instructions>$/s, ALL_IN_ORDER);
      assert.deepEqual([first, second], [["One"], ["Two"]]);
      assert.ok(!("systemPrompt" in odd.received("session/new")[0]));
      assertOmits(JSON.stringify((await chat.state()).transcript), "pirate");
    },
    { prepare },
  );

  staged(
    "those of Rig's files reach the agent, and a broken file is named and fails no run",
    async (stage) => {
      const file = join(stage.cwd, "rig.toml");
      writeFile(file, '\ufeff[defaults]\r\ninstructions = """Use tabs.\r\nAlways."""\r\n');
      writeFile(join(stage.cwd, "src/main.c"), "");
      const chat = await stage.create({ cwd: join(stage.cwd, "src"), appendSystemPrompt: "Sign as Bo." });

      await chat.turn("@say Aye.");

      assert.equal(
        journal(stage.world, "new")[0].instructions.split("Be kind.")[1],
        "\n\nUse tabs.\nAlways.\n\nSign as Bo.",
      );
      writeFile(file, "[defaults]\ninstructions = 3\n");
      await chat.turn("@say Aye.");
      assertMentions((await chat.sees("system_notice")).data.message.blocks[0].text, file, "instructions");
    },
    { prepare: (world) => world.write("config/happy.toml", '[defaults]\ninstructions = "Be kind."\n') },
  );

  staged("a change reaches a running agent with the next message, and only then", async (stage) => {
    const chat = await stage.create();
    const ahead = async (fields) => {
      await chat.turn("@say Aye.", fields);
      return journal(stage.world, "prompt")
        .at(-1)
        .blocks.slice(0, -1)
        .map(({ text }) => text)
        .join("");
    };
    await ahead({ systemPrompt: "Be a pirate." });

    assertMentions(await ahead({ systemPrompt: "Be a poet." }), "Be a poet.");
    assert.equal(await ahead(), "");
    await stage.daemon.install(stage.world.pluginSource("brief", { manifest: PROMPT_ONLY }));
    assertMentions(await ahead(), "Answer briefly.", "Be a poet.");
    const restored = await ahead({ systemPrompt: null });
    assertMentions(restored, "<instructions>");
    assertOmits(restored, "Be a poet.");
    assert.ok(!("systemPrompt" in (await chat.current())));
  });
});
