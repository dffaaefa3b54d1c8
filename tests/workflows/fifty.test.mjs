// A long run through three crashes of the daemon.

import assert from "node:assert/strict";
import { staged } from "../sessions/support/rules.mjs";
import { assertHas } from "../support/assertions.mjs";
import { subject } from "../support/scenario.mjs";
import { turns } from "./support/agents.mjs";
import { nothingRuns, start } from "./support/runs.mjs";

/** Each call's label is its prompt's first line, and each stage builds on the answer before it. */
const FIFTY = String.raw`
  const ask = (name, text) => ({ prompt: args.run + name + "\n@say " + text, label: args.run + name, ...bot });
  const call = ({ prompt, ...options }) => agent(prompt, options);
  phase("Sow");
  const seeds = await parallel(Array.from({ length: 15 }, (_, at) => ask("sow " + at, at * at)));
  phase("Grow");
  const grown = await pipeline(seeds, [
    (seed, _, at) => call(ask("water " + at, seed + "w")),
    (sprout, _, at) => call(ask("prune " + at, sprout + "p")),
  ]);
  phase("Reap");
  let basket = "";
  for (let at = 0; at < 5; at++) basket = await call(ask("reap " + at, basket + grown.slice(at * 3, at * 3 + 3) + ";"));
  return basket;`;

/** Waits in steps, so that a busy machine has the whole deadline for each call. */
async function untilDone(run, count) {
  for (let done = 1; ; done++) {
    const details = await run.until(`${done} calls`, ({ workflow }) => workflow.agents.done >= done);
    if (details.workflow.agents.done >= count) return details;
  }
}

subject("a workflow of 50 calls", () => {
  staged(
    "gives the same result with the daemon killed three times, and no finished call runs twice",
    async (stage) => {
      const calm = await start(stage, FIFTY, { args: { run: "calm " } });
      await untilDone(calm, 50);
      const expected = await calm.result();
      assert.match(expected, /^0wp,1wp,4wp;.*196wp;$/);

      const run = await start(stage, FIFTY, { args: { run: "rough " } });
      const crashes = [];
      for (const count of [5, 20, 35]) {
        const { workflow, calls } = await untilDone(run, count);
        assert.equal(workflow.status, "running");
        await stage.daemon.kill("SIGKILL");
        const finished = calls.filter(({ status }) => status === "completed").map(({ label }) => label);
        crashes.push({ at: Date.now(), finished });
        await stage.serve();
      }
      await untilDone(run, 50);

      assert.equal(await run.result(), expected);
      const rough = turns(stage.world)
        .map((turn) => ({ ...turn, label: turn.text.split("\n")[0] }))
        .filter(({ label }) => label.startsWith("rough "));
      assert.equal(new Set(rough.map(({ label }) => label)).size, 50);
      assert.equal(new Set(rough.map(({ agentSessionId }) => agentSessionId)).size, rough.length);
      for (const crash of crashes) {
        const repeated = rough.filter(({ label, at }) => at > crash.at && crash.finished.includes(label));
        assert.deepEqual(repeated, []);
      }
      // Any repeat is of a call that was under way at a crash, and only eight are at a time.
      const repeated = rough.filter(({ label }, at) =>
        rough.slice(at + 1).some((later) => later.label === label),
      );
      assert.ok(repeated.length <= 3 * 8, `${repeated.length} calls ran again`);
      assertHas((await run.details()).workflow.agents, { running: 0, done: 50, failed: 0 });
      await nothingRuns(stage);
    },
  );
});
