// The cost of driven sessions and workflows, and `--max-cost`.

import assert from "node:assert/strict";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { addOddAgent } from "../sessions/support/odd.mjs";
import { call, openStage } from "../sessions/support/stage.mjs";
import { assertExit, assertHas, assertMentions, assertStatus } from "../support/assertions.mjs";
import { CHECKOUT, writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { createParent, prompted, sessionHas, spawn, turns } from "../workflows/support/agents.mjs";
import { nothingRuns, start, tryStart, writeScript } from "../workflows/support/runs.mjs";
import { cleanSpend } from "./support/transcripts.mjs";

/** A thousand tokens of ScriptBot's output cost $1. */
const PRICED = ["small", "large"]
  .map((size) => `[prices.script-${size}]\ninput = 0\noutput = 1000\n`)
  .join("");

const reporting = (...amounts) =>
  JSON.stringify(
    amounts.map((amount) => ({
      sessionUpdate: "usage_update",
      used: 500,
      size: 2000,
      cost: { amount, currency: "USD" },
    })),
  );

const exec = (stage, ...words) =>
  stage.world.run(["exec", "--json", "--cwd", stage.cwd, "--mode", "full_access", ...words]);

subject("the cost of driven sessions", () => {
  scenario("one shows its cost, branch and context, and its cost is in the spend", async (world) => {
    addOddAgent(world, ["loads"]);
    const stage = await openStage(world);
    const chat = await stage.create({ providerId: "odd" });

    await chat.turn(reporting(0.25, 1));
    await stage.restart();
    // After a kill, an agent's running cost begins again.
    await stage.chat(chat.id).turn(reporting(0.5));

    const { agents } = await stage.daemon.get("/agents");
    assertHas(agents[0], { costUsd: 1.5, branch: "main", contextPct: 25, contextWindow: 2000 });
    assertMentions(await world.output(["sessions", "show", chat.id]), " $1.50");
    assertHas((await cleanSpend(stage.daemon)).rows.at(-1), { kind: "odd", project: stage.cwd });
    assertHas((await cleanSpend(stage.daemon)).total, { costUsd: 1.5, sessions: 1 });
  });

  scenario("it includes its subagents and its workflows, at list prices", async (world) => {
    const stage = await openStage(world, PRICED);
    const file = writeScript(stage, 'await agent("@tokens 4000", bot);');
    const parent = await createParent(stage);

    await parent.turn(
      [
        spawn("@tokens 2000"),
        call("wait_agent", { agent_ids: ["{{child.agentId}}"] }),
        call("workflow_run", { path: file, background: false }),
        "@tokens 1000",
      ].join("\n"),
    );

    assertHas(await parent.current(), { costUsd: 7, costIsListPrice: true });
    assertHas((await stage.daemon.get("/workflows")).workflows[0], { costUsd: 4, costIsListPrice: true });
    assertMentions(await world.output(["workflows", "list"]), "~$4.00");
  });

  scenario("a cost that is not known is left out, and is not zero", async (world) => {
    const stage = await openStage(world);
    const chat = await stage.create();
    await chat.turn("@tokens 1000");
    assert.equal((await chat.current()).costUsd, undefined);
    assert.equal((await stage.daemon.get("/agents")).agents[0].costUsd, null);
  });
});

subject("--max-cost", () => {
  scenario(
    "it stops a turn at the response that reaches it, and the next run has no limit",
    async (world) => {
      const agent = addOddAgent(world);
      const stage = await openStage(world);

      const stopped = await exec(stage, "--provider", "odd", "--max-cost", "1", reporting(0.5, 1.25));

      assertExit(stopped, 1, "cost limit of $1.00, having spent $1.25");
      const { sessionId, ...report } = JSON.parse(stopped.stdout);
      assertHas(report, { status: "error", costUsd: 1.25 });
      assert.equal(agent.prompts().length, 1);
      assertExit(await world.run(["exec", "--session", sessionId, reporting(9)]), 0);
      assertExit(await world.run(["exec", "--session", sessionId, "--max-cost", "$1", reporting(9.5)]), 0);
    },
  );

  scenario("it stops the whole tree when subagents reach it", async (world) => {
    const stage = await openStage(world, PRICED);
    const [never, go] = [stage.gate(), stage.gate()];
    const task = [
      spawn(`@wait ${never.path}`, {}, "idle"),
      spawn([`@wait ${go.path}`, "@tokens 3000"]),
      `@wait ${never.path}`,
    ];

    const running = exec(stage, "--provider", "scriptbot", "--max-cost", "2", task.join("\n"));
    await prompted(world, "@wait", 2);
    go.open();

    const result = await running;
    assertExit(result, 1, "cost limit of $2.00");
    await eventually("every turn to end", () => turns(world).every(({ end }) => end));
    assert.deepEqual(
      turns(world)
        .map(({ end }) => end.stopReason)
        .sort(),
      ["cancelled", "cancelled", "end_turn"],
    );
    await sessionHas(stage, JSON.parse(result.stdout).sessionId, { status: "error" });
  });

  scenario(
    "it ends a workflow before its next agent, and --resume reuses what was paid for",
    async (world) => {
      const stage = await openStage(world, PRICED);
      const file = writeScript(
        stage,
        "for (const step of [1, 2, 3, 4]) await agent('@tokens 1000\\n@say ' + step, bot);",
      );

      const stopped = await world.run(["workflows", "run", file, "--max-cost", "1.5", "--json"], {
        cwd: stage.cwd,
      });

      assertExit(stopped, 1, "cost limit of $1.50, having spent $2.00");
      const { id, ...report } = JSON.parse(stopped.stdout);
      assertHas(report, { status: "failed", costUsd: 2 });
      await nothingRuns(stage);
      assert.equal(turns(world).length, 2);
      assertExit(await world.run(["workflows", "run", file, "--resume", id], { cwd: stage.cwd }), 0);
      assert.equal(turns(world).filter(({ text }) => text.endsWith("@say 1")).length, 1);
    },
  );

  scenario("it holds across a restart of the daemon", async (world) => {
    const stage = await openStage(world, PRICED);
    const gate = stage.gate();
    const steps = ["@tokens 1000", `@wait ${gate.path}\n@tokens 1000`, "@say Too far"];
    const run = await start(stage, `for (const step of ${JSON.stringify(steps)}) await agent(step, bot);`, {
      maxCostUsd: 2,
    });
    await prompted(world, "@wait");

    await stage.restart();
    gate.open();

    assertMentions(await run.error(), "having spent $2.00");
  });

  scenario(
    "a cost that cannot be counted stops the work, since the limit could not be kept",
    async (world) => {
      const stage = await openStage(world);
      const run = await start(stage, 'await agent("@say One", bot); await agent("@say Two", bot);', {
        maxCostUsd: 5,
      });
      assertMentions(await run.error(), "cannot be kept");
      assert.equal(turns(world).length, 1);
    },
  );

  scenario("so does a built-in kind's turn that leaves no transcript", async (world) => {
    addOddAgent(world, ["old-options"]);
    const agent = join(CHECKOUT, "tests/sessions/fixtures/agent.mjs");
    const folder = world.scratch("programs");
    writeFile(
      join(folder, "codex-acp"),
      `#!/bin/sh\nexec "${process.execPath}" "${agent}" "${world.scratch("odd")}"\n`,
    );
    chmodSync(join(folder, "codex-acp"), 0o755);
    world.env.PATH = `${folder}:${world.env.PATH}`;
    const stage = await openStage(world);

    assertExit(await exec(stage, "--provider", "codex", "--max-cost", "1", "Go"), 1, "cannot be kept");
  });

  scenario("an amount that is not above zero is refused", async (world) => {
    const stage = await openStage(world);
    for (const amount of ["0", "lots", "inf"])
      assertExit(await world.run(["exec", "--max-cost", amount, "Go"]), 2, "dollars above 0");
    assertStatus(await tryStart(stage, writeScript(stage, ""), { maxCostUsd: -1 }), 400);
    const { id } = await stage.create();
    assertStatus(
      await stage.daemon.request("POST", `/sessions/${id}/messages`, { text: "Go", maxCostUsd: 0 }),
      400,
    );
  });
});
