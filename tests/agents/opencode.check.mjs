// Making opencode ask leaves the user's own deny rules in force, and lets none of their allow rules past a mode.

import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { assertMentions } from "../support/assertions.mjs";
import { readText, writeFile } from "../support/files.mjs";
import { detached } from "./detached.mjs";
import { driven } from "./driven.mjs";
import { FIVE_AGENTS } from "./five.mjs";
import { inHome } from "./installed.mjs";

const PLAIN = FIVE_AGENTS.find(({ kind }) => kind === "opencode");
const RULES = {
  permission: { bash: { "touch denied*": "deny", "touch own*": "allow" } },
  agent: { build: { permission: { bash: { "touch agents*": "allow" } } } },
};
const OPENCODE = {
  ...PLAIN,
  configure(world, model) {
    PLAIN.configure(world, model);
    const file = inHome(world, ".config/opencode/opencode.json");
    writeFile(file, JSON.stringify({ ...JSON.parse(readText(file)), ...RULES }));
  },
};

driven(
  "a driven opencode refuses what the user denies, and asks about the rest",
  [OPENCODE],
  async (stage) => {
    const chat = await stage.create({ providerId: "opencode" });
    for (const name of ["other", "own", "agents"]) {
      const sent = await chat.send(OPENCODE.shell(`touch ${name}`));
      assertMentions((await chat.answer("Deny")).questions[0].question, `touch ${name}`);
      await chat.finished(sent);
    }

    await chat.ok("PATCH", "/permissions", { permissionMode: "full_access" });
    await chat.turn(OPENCODE.shell("touch denied"));
    await chat.turn(OPENCODE.shell("touch free"));

    assert.deepEqual(readdirSync(stage.cwd).sort(), [".git", "README.md", "free"]);
  },
);

detached("opencode with --mode ask does not offer what the user denies", OPENCODE, async (world, stage) => {
  await stage.run(OPENCODE.shell("touch denied"), "--mode", "ask");
  await stage.shows({ status: "success" });
  assert.ok(!existsSync(world.scratch("denied")));

  await stage.send(OPENCODE.shell("touch other"));
  await stage.shows({ status: "waiting", question: "bash: touch other" });
});
