// Token usage from the transcripts of Claude Code and Codex: each response counts once.

import assert from "node:assert/strict";
import { appendFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { assertHas } from "../support/assertions.mjs";
import { writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { refreshedSpend } from "./support/ledger.mjs";
import { recording } from "./support/recordings.mjs";
import { jsonLines } from "./support/text.mjs";

/** Every recorded response has the same usage, once cached tokens are taken out of the input. */
function responses(count) {
  return { input: 60 * count, cacheRead: 40 * count, output: 10 * count };
}

const KINDS = [
  {
    kind: "claude",
    count: 9,
    model: "claude-sonnet-5-6",
    variable: "CLAUDE_CONFIG_DIR",
    file: ([{ sessionId }]) => `projects/-proj/${sessionId}.jsonl`,
  },
  {
    kind: "codex",
    count: 7,
    model: "gpt-6.3-astra",
    variable: "CODEX_HOME",
    file: ([{ payload }]) => `sessions/2026/01/02/rollout-2026-01-02T03-04-05-${payload.id}.jsonl`,
  },
];
const [CLAUDE] = KINDS;

/** A recorded transcript and the path where its agent would keep it. */
function transcript(world, { kind, variable, file }, suffix = "") {
  const lines = recording(world, `usage-${kind}${suffix}`);
  const path = join(world.env[variable] ?? join(world.env.HOME, `.${kind}`), file(lines));
  return { path, lines, text: jsonLines(lines) };
}

function addTranscript(world, agent, suffix) {
  const { path, text } = transcript(world, agent, suffix);
  return writeFile(path, text);
}

async function total(daemon) {
  const report = await refreshedSpend(daemon);
  assert.deepEqual(report.problems, []);
  return report.total;
}

async function assertDollars(daemon, dollars) {
  assert.equal((await total(daemon)).costUsd.toFixed(6), dollars);
}

for (const agent of KINDS) {
  const { kind, count, model, variable } = agent;

  subject(`the usage of ${kind}`, () => {
    scenario("a response counts once, however many lines and scans repeat it", async (world) => {
      addTranscript(world, agent);
      const daemon = await world.serve();

      assertHas(await total(daemon), { ...responses(count), sessions: 1 });
      for (const row of (await refreshedSpend(daemon)).rows) {
        assertHas(row, { kind, model, project: join(world.env.HOME, "proj") });
      }
      await daemon.reaches(`probe/${kind}/spend`, "idle");

      await daemon.kill("SIGKILL");
      assertHas(await total(await world.serve()), responses(count));
    });

    for (const order of [
      ["", "-fork"],
      ["-fork", ""],
    ]) {
      scenario(
        `a fork adds only its own response when read ${order[0] ? "first" : "last"}`,
        async (world) => {
          addTranscript(world, agent, order[0]);
          const daemon = await world.serve();
          await total(daemon);
          addTranscript(world, agent, order[1]);
          assertHas(await total(daemon), responses(count + 1));
        },
      );
    }

    scenario("a transcript that is read while it is written gives the same totals", async (world) => {
      const { path, text } = transcript(world, agent);
      writeFile(path, "");
      const daemon = await world.serve();

      // The pieces end in the middle of lines, and between the lines of one response.
      for (const piece of text.match(/.{1,1300}/gs)) {
        appendFileSync(path, piece);
        await total(daemon);
      }

      assertHas(await total(daemon), responses(count));
    });

    scenario("a transcript that is cut back keeps what was spent", async (world) => {
      const { path, lines, text } = transcript(world, agent);
      writeFile(path, text);
      const daemon = await world.serve();
      await total(daemon);

      writeFile(path, jsonLines(lines.slice(0, 2)));

      assertHas(await total(daemon), responses(count));
    });

    scenario("unknown, broken and very long lines are skipped", async (world) => {
      const { path, lines } = transcript(world, agent);
      const long = JSON.stringify({ type: "user", text: "x".repeat(3_000_000) });
      const noise = `{"type":"future"}\nnot json\n\n{"type":"assistant","message":7}\n${long}\n`;
      writeFile(path, jsonLines(lines.slice(0, 3)) + noise + jsonLines(lines.slice(3)));
      assertHas(await total(await world.serve()), responses(count));
    });

    scenario(`${variable} says where the transcripts are`, async (world) => {
      world.env[variable] = world.scratch("else [where]");
      addTranscript(world, agent);
      assertHas(await total(await world.serve()), responses(count));
    });

    scenario(
      "there is no probe until the agent has a folder, and a refresh finds a new one",
      async (world) => {
        const daemon = await world.serve();
        await total(daemon);
        assert.equal(await daemon.child(`probe/${kind}/spend`), undefined);

        addTranscript(world, agent);

        assertHas(await total(daemon), responses(count));
      },
    );
  });
}

subject("the cost of the built-in kinds", () => {
  scenario("Claude's running totals are not added up, nor repeated by a fork", async (world) => {
    const parent = addTranscript(world, CLAUDE);
    const daemon = await world.serve();
    await assertDollars(daemon, "0.002016");

    addTranscript(world, CLAUDE, "-fork");
    await assertDollars(daemon, "0.002240");

    rmSync(parent);
    assertHas(await total(daemon), responses(10));
    await assertDollars(daemon, "0.002240");
  });

  scenario(
    "a Claude session that has not reported its cost yet has the same at list prices",
    async (world) => {
      const { path, lines } = transcript(world, CLAUDE);
      writeFile(path, jsonLines(lines.filter((line) => line.type !== "cost-state")));
      assertHas(await total(await world.serve()), {
        ...responses(9),
        costUsd: 0.002016,
        costIsListPrice: true,
      });
    },
  );

  scenario("the tokens of Claude's subagents count", async (world) => {
    const { path, lines, text } = transcript(world, CLAUDE);
    writeFile(path, text);
    const line = {
      ...lines[0],
      isSidechain: true,
      message: { ...lines[0].message, id: "msg_of_a_subagent" },
    };
    writeFile(path.replace(/\.jsonl$/, "/subagents/agent-a1.jsonl"), jsonLines([line]));
    assertHas(await total(await world.serve()), { ...responses(10), sessions: 1 });
  });
});
