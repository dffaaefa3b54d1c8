// Mainstay starts an agent on a terminal of its own, types into it, and brings it back when it dies.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { assertExit, assertHas, assertMentions } from "../support/assertions.mjs";
import { readText, writeFile } from "../support/files.mjs";
import { allGone } from "../support/processes.mjs";
import { eventually } from "../support/wait.mjs";
import { detached, ESCAPE } from "./detached.mjs";
import { FIVE_AGENTS } from "./five.mjs";
import { HOOKED_AGENTS } from "./hooked.mjs";
import { ENDLESS, occurrences } from "./model.mjs";

/** Not what an agent would choose by itself. */
const EFFORT = "low";

for (const agent of FIVE_AGENTS) {
  detached(`${agent.name} gets its settings, and keeps them through kill -9`, agent, async (world, stage) => {
    const { run, send, shows, modelGets, turnRequests } = stage;
    const systemPrompt = `You are ${randomUUID()}.`;
    const file = writeFile(world.scratch("system prompt.md"), systemPrompt);
    const { otherModel: model, provider = "", effort = EFFORT, takesSystemPrompt = true } = agent;
    async function turn(word) {
      const request = await modelGets(`SAY ${word}`);
      const settings = agent.settingsOf(request);
      assertHas(settings, { model, ...(effort && { effort }) });
      if (takesSystemPrompt) assertMentions(settings.systemPrompt, systemPrompt);
      assert.ok(occurrences(request, agent.signOfPlanMode) > 0);
      return { request, row: await shows({ status: "success", lastMessage: word, ended: false }) };
    }

    const launchId = await run(
      "SAY first",
      ...["--mode", "plan", "--model", provider + model],
      ...(effort ? ["--effort", effort] : []),
      ...(takesSystemPrompt ? ["--system-prompt-file", file] : []),
    );
    const { row: before } = await turn("first");
    assertHas(before, { launchId, detached: true, model, cwd: world.scratch() });
    await send("SAY second");
    await turn("second");

    await agent.hasSaved?.(world, "second");
    process.kill(before.pid, "SIGKILL");
    await stage.daemon.reaches(`session/${launchId}`, "running", { after: 1 });
    // The new process has not drawn its screen yet, and the message must wait for that.
    await send("SAY third");
    const { request, row: after } = await turn("third");
    assertMentions(
      readText(`/proc/${after.pid}/cmdline`).replaceAll("\0", " "),
      before.sessionId,
      agent.planFlags,
    );
    assertHas(after, { launchId, sessionId: before.sessionId });
    assert.notEqual(after.pid, before.pid);
    assert.deepEqual([occurrences(request, "SAY first"), occurrences(request, "SAY second")], [1, 1]);
    // Qwen also has a subagent look for things to remember.
    assert.equal(turnRequests().filter((it) => !occurrences(it, "managed memory extraction")).length, 3);

    await world.output(["agents", "stop", launchId]);
    await allGone([after.pid]);
    await shows({ ended: true, status: "success" });
  });

  detached(`${agent.name} shows as waiting until it is given permission`, agent, async (world, stage) => {
    await stage.run(agent.shellWithPermission("touch allowed"), "--mode", "ask");
    const question = `${agent.shellTool ?? "Bash"}: touch allowed`;
    await stage.shows({ status: "waiting", ask: "permission", question });
    assert.ok(!existsSync(world.scratch("allowed")));

    // The hook comes before the dialog, and Codex holds that back for as long as someone types.
    await eventually("the dialog", async () => agent.dialog.test(await stage.screen()));
    assertExit(await stage.trySend("SAY hello"), 1, "dialog");
    assert.ok(!existsSync(world.scratch("allowed")));
    // A dialog that has only just been drawn may ignore a key.
    await eventually("the command to run", async () => {
      await stage.press(agent.approval);
      return existsSync(world.scratch("allowed"));
    });
    assert.equal((await stage.shows({ status: "success" })).question, undefined);
  });

  // opencode opens no dialog at its start.
  if (agent.withdrawTrust)
    detached(
      `${agent.name} is not typed into at a dialog that no hook reports`,
      agent,
      async (world, stage) => {
        agent.withdrawTrust(world);
        await stage.run("SAY never");

        assertExit(await stage.trySend("SAY hello"), 1, "Nothing was typed", "dialog");

        // Gemini answers its first prompt behind the dialog.
        const text = agent.kind === "gemini" ? "SAY hello" : "SAY";
        assert.equal(occurrences(stage.turnRequests(), text), 0);
      },
    );

  detached(`${agent.name} shows as idle after Esc in a turn`, agent, async (_, stage) => {
    await stage.run(ENDLESS, "--mode", "ask");
    await stage.modelGets(ENDLESS);
    await stage.shows({ status: "running" });
    await stage.press(ESCAPE);
    // opencode asks for a second one.
    if (agent.kind === "opencode") {
      await eventually("its hint", async () => /again/.test(await stage.screen()));
      await stage.press(ESCAPE);
    }
    await stage.shows({ status: "idle", ended: false });
  });

  detached(`${agent.name} fails the command when it refuses its arguments`, agent, async (world) => {
    const outcome = await world.run(["agents", "run", agent.kind, "--detach", "--arg=--no-such-flag"]);

    // The others end with their whole help.
    assertExit(outcome, 1, HOOKED_AGENTS.includes(agent) ? "--no-such-flag" : "ended at once");
  });
}
