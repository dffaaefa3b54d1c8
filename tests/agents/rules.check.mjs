// Real agents under rules, and with a real server that needs trust and asks its user.

import assert from "node:assert/strict";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { assertMentions } from "../support/assertions.mjs";
import { readText, writeFile } from "../support/files.mjs";
import { serversToml } from "../support/toml.mjs";
import { CLAUDE, CODEX, DRIVEN_AGENTS, driven } from "./driven.mjs";
import { call } from "./model.mjs";

const EVERYTHING = fileURLToPath(
  import.meta.resolve("@modelcontextprotocol/server-everything/dist/index.js"),
);
const FOR_SESSION = "Allow for this session";

const questionsIn = ({ events }) => events.filter(({ type }) => type === "user_input_requested").length;

for (const agent of DRIVEN_AGENTS) {
  driven(
    `${agent.name} gets a project's server on trust, and its form reaches the user`,
    [agent],
    async (stage) => {
      const everything = { command: process.execPath, args: [EVERYTHING, "stdio"], startup_timeout_sec: 60 };
      writeFile(join(stage.cwd, "rig.toml"), serversToml({ everything }));
      const chat = await stage.create({ providerId: agent.kind });
      const echo = (message) => call("mcp__everything__echo", { message });

      let sent = await chat.send(echo("first"));
      assertMentions((await chat.answer("Allow")).questions[0].question, "Trust", EVERYTHING);
      assertMentions((await chat.answer("Allow for this project")).questions[0].question, "echo");
      assertMentions((await chat.finished(sent)).text, "Echo: first");
      const second = await chat.turn(echo("second"));
      assertMentions(second.text, "Echo: second");
      assert.equal(questionsIn(second), 0);

      const tool = "mcp__everything__trigger-elicitation-request";
      sent = await chat.send(call(agent === CODEX ? tool.replaceAll("-", "_") : tool, {}));
      await chat.answer("Allow");
      const { requestId, questions } = await chat.question();
      assertMentions(questions[0].question, "The server everything asks");
      await chat.ok("POST", `/user-input/${requestId}`, { answers: { name: ["Ada Lovelace"] } });
      assertMentions((await chat.finished(sent)).text, "Ada Lovelace");
    },
  );
}

// Gemini reports only a title for a command, so its review offers no rule.
for (const agent of [CLAUDE, CODEX]) {
  driven(
    `${agent.name} runs a command again under its rule, and is asked about another`,
    [agent],
    async (stage) => {
      const chat = await stage.create({ providerId: agent.kind });
      const tally = agent.shell("echo once | tee -a tally");
      let sent = await chat.send(tally);
      await chat.answer(FOR_SESSION);
      await chat.finished(sent);

      assert.equal(questionsIn(await chat.turn(tally)), 0);

      sent = await chat.send(agent.shell("echo twice | tee -a tally"));
      await chat.answer("Deny");
      await chat.finished(sent);
      assert.equal(readText(join(stage.cwd, "tally")), "once\nonce\n");
    },
  );
}

driven("Claude edits under a rule, and is still asked about its own settings", [CLAUDE], async (stage) => {
  const chat = await stage.create({ providerId: CLAUDE.kind });
  const write = (name) => CLAUDE.write(join(stage.cwd, name), "{}");
  let sent = await chat.send(write("one.json"));
  await chat.answer(FOR_SESSION);
  await chat.finished(sent);

  assert.equal(questionsIn(await chat.turn(write("two.json"))), 0);

  assert.equal(readText(join(stage.cwd, "two.json")), "{}");
  sent = await chat.send(write(".claude/settings.local.json"));
  assert.equal((await chat.answer("Deny")).questions[0].options.length, 2);
  await chat.finished(sent);
});
