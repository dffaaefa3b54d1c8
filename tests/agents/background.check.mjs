// Claude Code goes on by itself when a background task ends, and no agent is taken to do so when it does not.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { assertExit, assertHas, assertMentions, assertOmits } from "../support/assertions.mjs";
import { eventually } from "../support/wait.mjs";
import { CLAUDE, DRIVEN_AGENTS, driven } from "./driven.mjs";
import { configureOpencode, configureQwen } from "./installed.mjs";
import { call } from "./model.mjs";

/** Claude gives the model a task's description when the task has ended, so the script for that turn is put there. */
function inBackground(gate, later) {
  const command = `until [ -e ${gate.path} ]; do sleep 0.1; done`;
  return call("Bash", { command, run_in_background: true, description: `Build\n${later}\n` });
}

const starts = (chat) => chat.events.filter(({ type }) => type === "run_started").map(({ data }) => data);

driven("what Claude does after its turn is reviewed, and is in the session", [CLAUDE], async (stage) => {
  const chat = await stage.create({ providerId: CLAUDE.kind, permissionMode: "full_access" });
  const gate = stage.gate();
  assertMentions(await chat.reply(inBackground(gate, CLAUDE.shell("touch shipped"))), "in background");
  await chat.ok("PATCH", "/permissions", { permissionMode: "auto" });

  gate.open();

  assertMentions((await chat.answer("Allow")).questions[0].question, "touch shipped");
  assertMentions((await chat.finished(starts(chat)[1])).text, "RESULT");
  assert.ok(existsSync(join(stage.cwd, "shipped")));
  assert.equal(await chat.reply("SEEN touch shipped"), "SEEN yes");
  assert.equal(starts(chat).length, 3);
});

driven("exec names Claude's commands, and waits for its background task", [CLAUDE], async (stage) => {
  const gate = stage.gate();
  const prompt = [CLAUDE.shell("echo broken; exit 3"), inBackground(gate, "SAY The build passed.")].join(
    "\n",
  );
  const args = ["exec", "--provider", CLAUDE.kind, "--mode", "full_access", prompt];
  const program = stage.world.launch(args, { cwd: stage.cwd });
  await eventually("the notice", () => program.stderr.includes("Waiting for the agent's background tasks"));

  gate.open();

  const outcome = await program.finished();
  assertExit(outcome, 0, /→ echo broken; exit 3\n← failed: Exit code 3 broken\n→ until .*\n← done/);
  assertOmits(outcome.stderr, "Terminal");
  assertMentions(outcome.stdout, /The build passed\.\n$/);
});

driven("a Claude subagent answers with what follows its background task", [CLAUDE], async (stage) => {
  const parent = await stage.create({ providerId: CLAUDE.kind, permissionMode: "full_access" });
  const gate = stage.gate();
  const task = inBackground(gate, "SAY The build passed.");
  const assignment = { task, provider: CLAUDE.kind, model: "default", effort: "default", background: false };
  const sent = await parent.send(call("spawn_agent", assignment));
  await eventually("the wait", () =>
    JSON.stringify(stage.stream.events).includes("Waiting for the agent's background"),
  );

  gate.open();

  const { text } = await parent.finished(sent);
  assertHas(JSON.parse(text.match(/^RESULT (.*)$/m)[1]), {
    status: "completed",
    result: "The build passed.",
  });
});

driven("a turn that Claude took by itself can be stopped", [CLAUDE], async (stage) => {
  const chat = await stage.create({ providerId: CLAUDE.kind, permissionMode: "full_access" });
  const gate = stage.gate();
  await chat.turn(inBackground(gate, CLAUDE.shell("touch begun; tail -f begun")));
  const { pid } = await stage.daemon.child(chat.childId);
  gate.open();
  await eventually("the command", () => existsSync(join(stage.cwd, "begun")));

  await chat.ok("POST", "/abort");

  assertHas((await chat.ended(starts(chat)[1])).end.data, { stopReason: "aborted" });
  assert.equal(await chat.reply("SAY Here."), "Here.");
  assert.deepEqual([starts(chat).length, (await stage.daemon.child(chat.childId)).pid], [3, pid]);
});

const OTHERS = [
  { name: "opencode", kind: "opencode", configure: configureOpencode },
  { name: "Qwen Code", kind: "qwen", configure: configureQwen },
];

for (const agent of [...DRIVEN_AGENTS, ...OTHERS]) {
  driven(
    `${agent.name} begins no run when its mode changes or it is loaded again`,
    [agent],
    async (stage) => {
      const chat = await stage.create({ providerId: agent.kind, ...agent.chosen });
      const replies = [await chat.reply("SAY One.")];

      for (const permissionMode of ["workspace_write", "read_only"]) {
        await chat.ok("PATCH", "/permissions", { permissionMode });
      }
      replies.push(await chat.reply("SAY Two."));
      const { pid } = await stage.daemon.child(chat.childId);
      await stage.daemon.killChild(chat.childId);
      await eventually("a new process", async () => {
        const child = await stage.daemon.child(chat.childId);
        return child.state === "running" && child.pid !== pid;
      });
      await chat.turn("SAY Three.");

      assert.deepEqual(replies, ["One.", "Two."]);
      const deliveries = chat.events
        .filter(({ type }) => type === "message_submitted")
        .map(({ data }) => data.delivery);
      assert.deepEqual([deliveries, starts(chat).length], [["run", "run", "run"], 3]);
    },
  );
}
