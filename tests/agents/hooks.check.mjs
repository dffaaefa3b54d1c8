// An agent that the user starts is seen through its own hooks.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readlinkSync } from "node:fs";
import { basename } from "node:path";
import { assertExit, assertMentions } from "../support/assertions.mjs";
import { readText, writeFile } from "../support/files.mjs";
import { scenario } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { FIVE_AGENTS } from "./five.mjs";
import { setUp } from "./hooked.mjs";
import { ENDLESS } from "./model.mjs";

function startHeadless(world, agent, prompt) {
  const program = world.spawn(agent.kind, agent.headless(prompt));
  program.process.stdin.end();
  return program;
}

/** The process must be the agent itself: not a hook's shell, and not a Node script that starts it. */
function assertIsAgent(world, pid, agent) {
  assert.ok(world.processes().some((process) => process.pid === pid));
  if (agent.program) assert.match(readText(`/proc/${pid}/cmdline`).replaceAll("\0", " "), agent.program);
  else assert.equal(basename(readlinkSync(`/proc/${pid}/exe`)), agent.kind);
}

for (const agent of FIVE_AGENTS) {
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
    const gone = agent.leavesUnannounced ?? false;
    const row = await shows({ ...facts, sessionId, status: "success", ended: true, gone });
    assertMentions(row.lastMessage, "through-the-gate");
    assert.equal((await world.json(["agents", "list"])).agents.length, gone ? 1 : 0);
  });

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
