// An agent that the user starts is seen through its own hooks, and its spend is read from its transcripts.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readlinkSync } from "node:fs";
import { basename } from "node:path";
import { assertExit, assertHas, assertMentions } from "../support/assertions.mjs";
import { writeFile } from "../support/files.mjs";
import { scenario } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { HOOKED_AGENTS, setUp } from "./hooked.mjs";
import { ENDLESS } from "./model.mjs";

/** What the scripted model reports for each response, with the cached tokens taken out of the input. */
const PER_RESPONSE = { input: 60, cacheRead: 40, cacheWrite: 0, output: 10 };

function tokensOf(responses) {
  return Object.fromEntries(Object.entries(PER_RESPONSE).map(([name, count]) => [name, count * responses]));
}

function startHeadless(world, agent, prompt, session) {
  const program = world.spawn(agent.kind, agent.headless(prompt, session));
  program.process.stdin.end();
  return program;
}

/** The process must be the agent itself: not a hook's shell, and not the Node script that starts Codex. */
function assertIsAgent(world, pid, agent) {
  assert.ok(world.processes().some((process) => process.pid === pid));
  assert.equal(basename(readlinkSync(`/proc/${pid}/exe`)), agent.kind);
}

for (const agent of HOOKED_AGENTS) {
  scenario(`${agent.name} shows as running, and then as a success that has ended`, async (world) => {
    const { daemon, shows, modelGets } = await setUp(world, agent);
    writeFile(world.scratch(".git/HEAD"), "ref: refs/heads/harbour\n");
    // Reading a pipe holds the turn open until the test writes to it.
    const prompt = agent.shell("cat gate");
    execFileSync("mkfifo", [world.scratch("gate")]);
    const program = startHeadless(world, agent, prompt);

    const facts = {
      kind: agent.kind,
      cwd: world.scratch(),
      branch: "harbour",
      model: agent.model,
      task: prompt,
    };
    const { pid, sessionId } = await shows({
      ...facts,
      status: "running",
      phase: "reasoning",
      ended: false,
      detached: false,
    });
    assertIsAgent(world, pid, agent);
    await daemon.reaches(`session/${sessionId}`, "running");
    assertMentions(await world.output(["agents", "list"]), "running", agent.model, "harbour");

    await world.spawn("/bin/sh", ["-c", "echo through-the-gate > gate"]).finished();
    assertExit(await program.finished(), 0);
    await modelGets("through-the-gate");
    const row = await shows({ ...facts, sessionId, status: "success", ended: true, gone: false });
    assertMentions(row.lastMessage, "through-the-gate");
    assert.deepEqual((await world.json(["agents", "list"])).agents, []);
  });

  scenario(
    `${agent.name}'s spend is what the model served, through resumes, forks and rescans`,
    async (world) => {
      const { daemon, shows, requests } = await setUp(world, agent);
      async function spends(prompt, session) {
        const outcome = await startHeadless(world, agent, prompt, session).finished();
        assertExit(outcome, 0);
        const spend = await world.json(["spend", "--refresh"]);
        assertHas(spend.total, tokensOf(requests().length));
        assert.deepEqual(spend.problems, []);
        for (const row of spend.rows) {
          assertHas(row, { kind: agent.kind, model: agent.model, project: world.scratch() });
        }
        // Claude reports a running total, which a resume and a fork both carry on.
        if (agent.kind === "codex") assertHas(spend.total, { costIsListPrice: true, costIsPartial: false });
        else {
          const reported = JSON.parse(outcome.stdout).total_cost_usd;
          assert.ok(
            reported > 0 && Math.abs(spend.total.costUsd - reported) < 1e-9,
            `${spend.total.costUsd} for ${reported}`,
          );
        }
        return spend;
      }

      await spends(`${agent.shell("echo one")}\n${agent.shell("echo two")}`);
      assert.equal(requests().length, 3);
      const { sessionId } = await shows({ ended: true });
      await spends("SAY resumed", { resume: sessionId });
      const spend = await spends("SAY forked", { fork: sessionId });
      assertHas(spend.total, { ...tokensOf(5), sessions: 2 });

      assert.deepEqual(await world.json(["spend", "--refresh"]), spend);
      await daemon.kill("SIGKILL");
      assert.deepEqual(await world.json(["spend", "--refresh"]), spend);
    },
  );

  scenario(`${agent.name} does not show as running after kill -9 in a turn`, async (world) => {
    const { daemon, shows, modelGets } = await setUp(world, agent);
    const program = startHeadless(world, agent, ENDLESS);
    await modelGets(ENDLESS);
    const { pid, sessionId } = await shows({ status: "running" });
    assertIsAgent(world, pid, agent);

    process.kill(pid, "SIGKILL");
    await program.finished();
    await shows({ sessionId, status: "failed", gone: true });
    await eventually("its actor to end", async () => !(await daemon.child(`session/${sessionId}`)));
  });
}
