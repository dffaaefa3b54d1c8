// Mainstay beside ccusage, on the same transcripts. docs/spend.md has the reasons for the differences.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { recording } from "../bundles/support/recordings.mjs";
import { DAY, HOUR, MINUTE } from "../bundles/support/text.mjs";
import { CHECKOUT } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import {
  cleanSpend,
  codexLine,
  response,
  tokenCount,
  writeClaude,
  writeCodex,
} from "./support/transcripts.mjs";

const MODELS = [
  "claude-haiku-4-5-20251001",
  "claude-sonnet-4-5-20250929",
  "claude-sonnet-4-6",
  "claude-opus-4-6",
];

/** The program itself. Its launcher's package names builds that a lock file cannot have. */
const PROGRAM = join(CHECKOUT, "node_modules/@ccusage/ccusage-linux-x64/bin/ccusage");
const skip =
  `${process.platform}-${process.arch}` !== "linux-x64" && "ccusage is installed only on x86-64 Linux";
const comparison = (name, body) => scenario(name, body, { skip });

function ccusage(world, ...words) {
  chmodSync(PROGRAM, 0o755);
  const options = { env: { HOME: world.env.HOME }, cwd: world.env.HOME, encoding: "utf8" };
  return JSON.parse(execFileSync(PROGRAM, [...words, "--offline", "--json", "--timezone", "UTC"], options));
}

const rounded = (usd) => Number(usd.toFixed(8));
const ours = ({ input, cacheWrite, cacheRead, output, costUsd }) => [
  input - cacheWrite,
  cacheWrite,
  cacheRead,
  output,
  rounded(costUsd),
];
const theirs = (sum) => [
  sum.inputTokens,
  sum.cacheCreationTokens,
  sum.cacheReadTokens,
  sum.outputTokens,
  rounded(sum.totalCost ?? sum.costUSD),
];

async function groups(world, by) {
  world.env.TZ = "UTC";
  return (await world.json(["spend", "--refresh", "--by", by])).tables[0].groups;
}

/** Twelve sessions over three weeks. Responses have two lines, and every third session has a fork. */
function writeHistory(world) {
  for (let session = 0; session < 12; session++) {
    const lines = Array.from({ length: 40 }, (_, turn) => {
      const mixed = (session * 7919 + turn * 104_729) % 997;
      const written = {
        ephemeral_5m_input_tokens: mixed * 3,
        ephemeral_1h_input_tokens: turn % 4 === 0 ? mixed : 0,
      };
      const usage = {
        at: Date.now() - 21 * DAY + session * 37 * HOUR + turn * 13 * MINUTE,
        model: MODELS[(session + (turn % 2)) % MODELS.length],
        input_tokens: mixed % 50,
        cache_read_input_tokens: mixed * 150,
        cache_creation_input_tokens: written.ephemeral_5m_input_tokens + written.ephemeral_1h_input_tokens,
        cache_creation: written,
      };
      return [1, mixed + 2].map((output_tokens) =>
        response(`msg_${session}_${turn}`, { ...usage, output_tokens }),
      );
    }).flat();
    writeClaude(world, `session-${session}`, lines);
    if (session % 3 === 0) writeClaude(world, `fork-${session}`, lines.slice(0, 30));
  }
}

subject("beside ccusage", () => {
  comparison("Claude's tokens and cost are the same, by day, month and block", async (world) => {
    writeHistory(world);

    const { daily } = ccusage(world, "claude", "daily");
    assert.ok(daily.length > 10);
    assert.deepEqual(
      (await groups(world, "day")).map((day) => [day.name, ours(day)]),
      daily.map((day) => [day.date, theirs(day)]),
    );
    const { monthly } = ccusage(world, "claude", "monthly");
    assert.deepEqual((await groups(world, "month")).map(ours), monthly.map(theirs));
    const blocks = ccusage(world, "claude", "blocks").blocks.filter(({ isGap }) => !isGap);
    assert.deepEqual(
      (await groups(world, "block")).map(({ startsAt, costUsd }) => [startsAt, rounded(costUsd)]),
      blocks.map(({ startTime, costUSD }) => [Date.parse(startTime), rounded(costUSD)]),
    );
  });

  comparison("Codex's are the same", async (world) => {
    for (const [session, model] of ["gpt-5.3-codex", "gpt-5.5"].entries()) {
      const at = Date.now() - (session + 1) * DAY;
      const counts = [1, 2, 3].map((count) => tokenCount(count, at + count * 2000));
      writeCodex(world, `${session}`, [
        codexLine("session_meta", { id: `${session}` }, at),
        codexLine("turn_context", { model }, at),
        ...counts,
      ]);
    }

    const { totals } = ccusage(world, "codex", "daily", "--speed", "standard");

    assert.deepEqual((await groups(world, "kind")).map(ours), [
      theirs({ cacheCreationTokens: 0, ...totals }),
    ]);
  });

  for (const [what, usage, own, other] of [
    [
      "all of a long request has the higher rate",
      { model: "claude-sonnet-4-5", input_tokens: 300_000, output_tokens: 0 },
      1.8,
      1.2,
    ],
    ["searches cost", { server_tool_use: { web_search_requests: 100 } }, 6, 5],
    ["one region costs more", { inference_geo: "us" }, 5.5, 5],
  ]) {
    comparison(`on purpose: ${what}`, async (world) => {
      writeClaude(world, "s", [response("a", usage)]);
      const { total } = await cleanSpend(await world.serve());
      assert.deepEqual([total.costUsd, ccusage(world, "claude", "daily").totals.totalCost].map(rounded), [
        own,
        other,
      ]);
    });
  }

  comparison("on purpose: a response with no request id counts once", async (world) => {
    writeClaude(world, "parent", recording(world, "usage-claude"));
    writeClaude(world, "fork", recording(world, "usage-claude-fork"));
    const { total } = await cleanSpend(await world.serve());
    assert.deepEqual([total.output, ccusage(world, "claude", "daily").totals.outputTokens], [100, 310]);
  });
});
