// What a driven agent costs, and --max-cost in the middle of its turn.

import assert from "node:assert/strict";
import { assertExit, assertHas } from "../support/assertions.mjs";
import { CLAUDE, DRIVEN_AGENTS, driven } from "./driven.mjs";

/** Every response of the scripted model has ten tokens of output, which this makes $1. */
const priced = (model) => `[prices."${model}"]\ninput = 0\noutput = 100000\n`;

for (const agent of DRIVEN_AGENTS) {
  const words = (stage) => [
    "exec",
    "--provider",
    agent.kind,
    "--model",
    agent.chosen.modelId,
    "--mode",
    "full_access",
    "--cwd",
    stage.cwd,
  ];

  driven(
    `${agent.name} shows its cost as soon as its turn has ended, as spend does`,
    [agent],
    async (stage) => {
      const { costUsd } = await stage.world.json([...words(stage), agent.shell("true")]);

      const { total } = await stage.world.json(["spend", "--refresh"]);
      assertHas(total, { output: 20, costIsPartial: false });
      // Claude's own figure has its request for a title, which its transcript has only once it exits.
      const responses = Math.round((2 * costUsd) / total.costUsd);
      assert.ok(responses === 2 || (agent === CLAUDE && responses === 3), `${costUsd} and ${total.costUsd}`);
      const { agents } = await stage.daemon.get("/agents");
      assertHas(agents[0], { costUsd, branch: "main" });
      assert.ok(agents[0].contextTokens > 0, JSON.stringify(agents));
    },
  );

  driven(`${agent.name} is stopped in mid-turn at --max-cost`, [agent], async (stage, model) => {
    await stage.world.json([...words(stage), "SAY hello"]);
    const [{ model: name }] = model.turnRequests();
    stage.world.write("config/mainstay.toml", priced(name));
    await stage.world.output(["reload"]);
    const steps = Array.from({ length: 12 }, (_, step) => agent.shell(`echo ${step}`));

    const result = await stage.world.run([
      ...words(stage),
      "--max-cost",
      "2",
      ["SLEEP 500", ...steps].join("\n"),
    ]);

    assertExit(result, 1, "cost limit of $2.00");
    const requests = model.turnRequests().length - 1;
    assert.ok(requests >= 2 && requests <= 5, `${requests} requests`);
  });
}
