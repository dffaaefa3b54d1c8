// A driven agent calls a plugin's tool under review, is stopped, is killed, and carries on with its history.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { addLocal } from "../endpoint/support/servers.mjs";
import { blocksOf, innerEvents } from "../sessions/support/chat.mjs";
import { assertHas, assertMentions, assertOmits } from "../support/assertions.mjs";
import { writeFile } from "../support/files.mjs";
import { allGone, inspect } from "../support/processes.mjs";
import { eventually } from "../support/wait.mjs";
import { CLAUDE, CODEX, DRIVEN_AGENTS, driven } from "./driven.mjs";
import { FIVE_AGENTS } from "./five.mjs";
import { inHome } from "./installed.mjs";
import { call, ENDLESS, occurrences } from "./model.mjs";
import { installWitness, PLUGIN, SKILL, SKILL_BODY, TOOL } from "./witness.mjs";

/** Runs a turn in which the person is asked exactly once, about `facts`, and answers `label`. */
async function reviewedTurn(chat, prompt, label, ...facts) {
  const sent = await chat.send(prompt);
  assertMentions((await chat.question()).questions[0].question, ...facts);
  await chat.answer(label);
  const run = await chat.finished(sent);
  assert.equal(run.events.filter(({ type }) => type === "user_input_requested").length, 1);
  const decisions = innerEvents(run.events, "permission_review").map(({ decision }) => decision);
  assert.deepEqual(decisions, [label.toLowerCase()]);
  return run;
}

function descendants(world, ancestor) {
  const isBelow = (pid) => pid > 1 && (pid === ancestor || isBelow(inspect(pid)?.parent));
  return world.processes().flatMap(({ pid }) => (isBelow(pid) ? pid : []));
}

for (const agent of DRIVEN_AGENTS) {
  driven(`${agent.name} carries on through a review, a stop and kill -9`, [agent], async (stage, model) => {
    await installWitness(stage.world);
    const appendSystemPrompt = `You are ${randomUUID()}.`;
    const chat = await stage.create({ providerId: agent.kind, ...agent.chosen, appendSystemPrompt });
    const heard = async () => (await stage.daemon.logs(PLUGIN)).text;
    /** The prompts of the turns that were finished, and what the tool said in each. */
    const history = [];

    async function testifies() {
      const [words, mark] = [`word-${randomUUID()}`, `mark-${randomUUID()}`];
      const prompt = [mark, call(TOOL, { words })];
      const { events, text } = await reviewedTurn(chat, prompt, "Allow", TOOL, words, /outside/);
      const testimony = `${words.toUpperCase()} says ${(await stage.daemon.child(PLUGIN)).pid}.`;
      assertMentions(text, "RESULT", testimony);
      // What a load replays is not part of the new turn.
      assertOmits(text, ...history.map((turn) => turn.testimony));
      assert.equal(occurrences(await heard(), words), 1);

      const calls = blocksOf(events, "tool_call").filter(({ name }) => name.includes("testify"));
      assert.equal(new Set(calls.map(({ id }) => id)).size, 1, JSON.stringify(calls));
      assertHas(calls.at(-1), { name: TOOL, arguments: { words } });
      const result = blocksOf(events, "tool_result").find(({ toolCallId }) => toolCallId === calls[0].id);
      assertMentions(result.display, testimony);

      const request = await model.modelGets(mark);
      assert.match(request.model, agent.asked.model);
      assert.equal(agent.effortOf?.(request), agent.asked.effort);
      assertMentions(JSON.stringify(request), SKILL.name, ...history.map((turn) => turn.testimony));
      for (const once of [appendSystemPrompt, mark, ...history.map((turn) => turn.mark)]) {
        assert.equal(occurrences(request, once), 1, once);
      }
      history.push({ mark, testimony });
    }

    async function beginEndlessTurn() {
      const mark = `endless-${randomUUID()}`;
      const sent = await chat.send([mark, ENDLESS]);
      await model.modelGets(mark);
      return sent;
    }

    /** A notice would say that the agent was given a recap in place of its own history. */
    function assertNoNotice() {
      assert.deepEqual(
        chat.events.filter(({ type }) => type === "system_notice"),
        [],
      );
    }

    await testifies();

    const { text } = await reviewedTurn(chat, call(TOOL, { words: "hearsay" }), "Deny", "hearsay");
    assertMentions(text, "RESULT", "denied");
    assertOmits(await heard(), "hearsay");

    const before = await stage.daemon.child(chat.childId);
    const stopped = await beginEndlessTurn();
    await chat.ok("POST", "/abort");
    assertHas((await chat.ended(stopped)).end.data, { stopReason: "aborted" });
    await testifies();
    await stage.daemon.assertUntouched(before);

    const killed = await beginEndlessTurn();
    const family = descendants(stage.world, before.pid);
    await stage.daemon.killChild(chat.childId);
    assertMentions((await chat.ended(killed)).end.data.errorMessage, /SIGKILL|signal 9/);
    await allGone(family);
    await testifies();
    assertNoNotice();

    await stage.restart("SIGKILL");
    await testifies();
    assertNoNotice();
  });

  driven(`${agent.name} acts only as far as its mode or the person allows`, [agent], async (stage) => {
    await installWitness(stage.world);
    const chat = await stage.create({ providerId: agent.kind, ...agent.chosen });
    const enter = (permissionMode) => chat.ok("PATCH", "/permissions", { permissionMode });
    const write = (name) => agent.write(join(stage.cwd, name), "a new line");

    await reviewedTurn(chat, agent.shell("touch allowed"), "Allow", "touch allowed");
    const { text } = await reviewedTurn(chat, agent.shell("touch denied"), "Deny", "touch denied");
    assertMentions(text, "RESULT");
    // Codex edits without asking wherever its own sandbox lets it.
    if (agent !== CODEX) await reviewedTurn(chat, write("denied.txt"), "Deny", "denied.txt", "a new line");

    await enter("read_only");
    await chat.turn(agent.shell("touch refused"));
    await chat.turn(write("refused.txt"));
    assertMentions(await chat.reply(call("read_skill", { name: SKILL.name })), SKILL_BODY);

    await enter("workspace_write");
    await chat.turn(write("inside.txt"));
    assertMentions(await chat.reply(call(TOOL, { words: "hearsay" })), "refused in Workspace write");

    await enter("full_access");
    // Codex turns down a request to leave its sandbox when it has none.
    await chat.turn(
      agent === CODEX ? call("exec_command", { cmd: "touch free" }) : agent.shell("touch free"),
    );

    assert.deepEqual(readdirSync(stage.cwd).sort(), [".git", "README.md", "allowed", "free", "inside.txt"]);
  });
}

for (const agent of FIVE_AGENTS) {
  driven(
    `${agent.name} is counted once when Mainstay's hooks are installed`,
    [agent],
    async (stage, model) => {
      const { world, daemon } = stage;
      await world.output(["hooks", "install", agent.kind]);
      await agent.trustHooks?.(world);
      const chat = await stage.create({ providerId: agent.kind });
      assert.equal(await chat.reply("SAY driven"), "driven");

      // This one shows that the hooks work, and its events come after any of the driven session's.
      const outside = world.spawn(agent.kind, agent.headless("SAY observed"));
      outside.process.stdin.end();
      await outside.finished();
      const sessions = await eventually("the observed session", async () => {
        const { sessions } = await daemon.get("/catalog");
        return sessions.some(({ origin }) => origin === "observed") && sessions;
      });

      assert.deepEqual(sessions.map(({ origin }) => origin).sort(), ["driven", "observed"]);
      const { agents } = await daemon.get("/agents?all=true");
      assert.equal(agents.length, 2, JSON.stringify(agents));
      const { total } = await world.json(["spend", "--refresh"]);
      assertHas(total, { sessions: 2, output: 10 * model.turnRequests().length });
    },
  );
}

driven("Claude's own allow rules count in Auto, and not below it", [CLAUDE], async (stage) => {
  const allow = (file, rules) => writeFile(file, JSON.stringify({ permissions: { allow: rules } }));
  allow(inHome(stage.world, ".claude/settings.json"), ["Bash(touch:*)"]);
  allow(join(stage.cwd, ".claude/settings.local.json"), ["Edit(/**)"]);
  const write = (name) => CLAUDE.write(join(stage.cwd, name), "a new line");
  const chat = await stage.create({ providerId: CLAUDE.kind });
  const enter = (permissionMode) => chat.ok("PATCH", "/permissions", { permissionMode });

  await chat.turn(CLAUDE.shell("touch unasked"));
  await chat.turn(write("unasked.txt"));

  await enter("read_only");
  await chat.turn(CLAUDE.shell("touch refused"));
  await chat.turn(write("refused.txt"));
  assertMentions(await chat.reply(CLAUDE.shell("ls")), "README.md");

  await enter("workspace_write");
  await chat.turn(CLAUDE.shell("touch refused"));
  await chat.turn(write("inside.txt"));

  const made = readdirSync(stage.cwd).filter((name) => !name.startsWith("."));
  assert.deepEqual(made.sort(), ["README.md", "inside.txt", "unasked", "unasked.txt"]);
});

driven("a server that Claude's settings deny is not offered to it", [CLAUDE], async (stage, model) => {
  const [open, denied] = [addLocal(stage.world, "open"), addLocal(stage.world, "denied")];
  await stage.daemon.reload();
  for (const { id } of [open, denied]) await stage.daemon.reaches(id, "running");
  const settings = { deniedMcpServers: [{ serverName: "denied" }] };
  writeFile(inHome(stage.world, ".claude/settings.json"), JSON.stringify(settings));
  const [chat, mark] = [await stage.create({ providerId: CLAUDE.kind }), `mark-${randomUUID()}`];

  await chat.turn(mark);

  const request = JSON.stringify(await model.modelGets(mark));
  assertMentions(request, open.tool("whoami"));
  assertOmits(request, denied.tool("whoami"));
});
