// The spend of each of the five agents is what the scripted model served.

import assert from "node:assert/strict";
import { assertExit, assertHas } from "../support/assertions.mjs";
import { scenario } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { detached } from "./detached.mjs";
import { FIVE_AGENTS, OTHER_AGENTS } from "./five.mjs";
import { setUp } from "./hooked.mjs";

/** What the scripted model reports for each response, with the cached tokens taken out of the input. */
const PER_RESPONSE = { input: 60, cacheRead: 40, cacheWrite: 0, output: 10 };

function tokensOf(responses) {
  return Object.fromEntries(Object.entries(PER_RESPONSE).map(([name, count]) => [name, count * responses]));
}

/** opencode asks for a session's title on the side, and records that nowhere. */
const recorded = (agent, model) =>
  (agent.kind === "opencode" ? model.turnRequests() : model.requests()).length;

for (const agent of FIVE_AGENTS) {
  scenario(
    `${agent.name}'s spend is what the model served, through resumes, forks and rescans`,
    async (world) => {
      const stage = await setUp(world, agent);
      async function spends(prompt, session) {
        const program = world.spawn(agent.kind, agent.headless(prompt, session, world));
        program.process.stdin.end();
        const outcome = await program.finished();
        assertExit(outcome, 0);
        const spend = await world.json(["spend", "--refresh"]);
        assertHas(spend.total, tokensOf(recorded(agent, stage)));
        assert.deepEqual(spend.problems, []);
        for (const row of spend.rows) {
          assertHas(row, { kind: agent.kind, model: agent.model, project: world.scratch() });
        }
        const { costUsd, costIsListPrice } = spend.total;
        if (agent.kind === "claude") {
          // Claude reports a running total, which a resume and a fork both carry on.
          const reported = JSON.parse(outcome.stdout).total_cost_usd;
          assert.ok(reported > 0 && Math.abs(costUsd - reported) < 1e-9, `${costUsd} for ${reported}`);
        } else if (agent.isUnpriced) assert.equal(costUsd, null);
        else assert.ok(costUsd > 0 && costIsListPrice, JSON.stringify(spend.total));
        return spend;
      }

      await spends(`${agent.shell("echo one")}\n${agent.shell("echo two")}`);
      assert.ok(recorded(agent, stage) >= 3);
      const { sessionId } = await stage.shows({ ended: true });
      await spends("SAY resumed", { resume: sessionId });
      const spend = await spends("SAY forked", { fork: sessionId });
      assertHas(spend.total, { sessions: 2 });

      assert.deepEqual(await world.json(["spend", "--refresh"]), spend);
      await stage.daemon.kill("SIGKILL");
      assert.deepEqual(await world.json(["spend", "--refresh"]), spend);
    },
  );
}

for (const agent of OTHER_AGENTS) {
  detached(`${agent.name}'s spend has its subagent's, while it still runs`, agent, async (world, stage) => {
    await stage.run(agent.delegate("SAY helped"), "--mode", "yolo");

    await eventually("the turn's end", async () => {
      const { agents } = await stage.daemon.get("/agents");
      return agents.some(({ parentId, status }) => !parentId && status === "success");
    });
    await eventually("all that was served", async () => {
      const { total } = await world.json(["spend", "--refresh"]);
      assertHas(total, { ...tokensOf(stage.turnRequests().length), sessions: 1 });
      return true;
    });
    assert.ok(stage.turnRequests().length >= 3);
  });
}
