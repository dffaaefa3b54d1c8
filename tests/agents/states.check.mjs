// Gemini, Qwen and opencode each tell of questions, refusals, failures and subagents in a way of their own.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { assertHas, assertMentions } from "../support/assertions.mjs";
import { allGone } from "../support/processes.mjs";
import { eventually } from "../support/wait.mjs";
import { detached, ESCAPE } from "./detached.mjs";
import { OTHER_AGENTS } from "./five.mjs";

/** A dialog that has only just been drawn may ignore a key. */
function pressUntilAnswered({ daemon, press }, keys) {
  const waits = async () => (await daemon.get("/agents")).agents.some(({ status }) => status === "waiting");
  let pressedAt = 0;
  return eventually("the dialog to be answered", async () => {
    if (!(await waits())) return true;
    if (Date.now() < pressedAt + 5000) return false;
    pressedAt = Date.now();
    await press(keys);
  });
}

for (const agent of OTHER_AGENTS) {
  detached(
    `${agent.name} shows a question, a refusal and a failure, and ends when it quits`,
    agent,
    async (world, stage) => {
      const { run, send, shows, screen } = stage;
      await run(agent.ask("Tea or milk"), "--mode", "ask");
      await shows({ status: "waiting", ask: "question", question: "Tea or milk" });
      await eventually("the options", async () => /Cold[\s\S]*Cold|Esc|dismiss/.test(await screen()));
      await pressUntilAnswered(stage, "\r");
      const answered = await shows({ status: "success", model: agent.model, contextTokens: 110 });
      assertMentions(answered.lastMessage, "Tea");
      assert.ok(answered.contextWindow >= 200_000);

      await send(agent.write(world.scratch("refused.txt")));
      assertMentions((await shows({ status: "waiting", ask: "permission" })).question, "refused.txt");
      await pressUntilAnswered(stage, ESCAPE);
      await shows({ status: "idle" });
      assert.ok(!existsSync(world.scratch("refused.txt")));

      await send("FAIL out of luck");
      const { error, pid } = await shows({ status: "failed", ended: false });
      assertMentions(error, "out of luck");

      await send("/quit");
      await allGone([pid]);
      await shows({ ended: true, gone: false });
    },
  );

  detached(
    `${agent.name} takes a prompt that begins like an option, and is resumed`,
    agent,
    async (world, stage) => {
      const prompt = `--not an option, "a=b"\n${agent.shell("touch unasked")}`;
      const id = await stage.run(prompt, "--mode", "yolo");
      const { sessionId } = await stage.shows({ status: "success", task: prompt });
      assert.ok(existsSync(world.scratch("unasked")));
      await world.output(["agents", "stop", id]);

      await world.output(["agents", "resume", sessionId, "--detach"]);
      await world.output(["agents", "send", sessionId, "SEEN not an option"]);

      await stage.shows({ sessionId, status: "success", lastMessage: "SEEN yes", ended: false });
    },
  );

  detached(
    `${agent.name} no longer waits while a command that was allowed runs`,
    agent,
    async (world, stage) => {
      execFileSync("mkfifo", [world.scratch("gate")]);
      await stage.run(agent.shell("cat gate | tee passed"), "--mode", "ask");
      await stage.shows({ status: "waiting", ask: "permission" });
      await eventually("the dialog", async () => agent.dialog.test(await stage.screen()));

      await pressUntilAnswered(stage, agent.approval);

      await stage.shows({ status: "running" });
      await world.spawn("/bin/sh", ["-c", "echo through > gate"]).finished();
      await stage.shows({ status: "success" });
    },
  );

  // No hook of Gemini's tells of one.
  if (agent.kind !== "gemini") {
    detached(`${agent.name} shows a subagent under its session`, agent, async (_, stage) => {
      await stage.run(agent.delegate("SAY helped"), "--mode", "yolo");

      await eventually("both to succeed", async () => {
        const { agents } = await stage.daemon.get("/agents");
        const [session, ...subagents] = agents.toSorted((a, b) => !!a.parentId - !!b.parentId);
        assertHas(session, { status: "success" });
        assertMentions(session.lastMessage, "helped");
        assert.equal(subagents.length, 1);
        assertHas(subagents[0], { parentId: session.sessionId, status: "success" });
        return true;
      });
    });
  }
}
