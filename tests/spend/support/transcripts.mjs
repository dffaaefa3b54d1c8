// Transcripts of Claude Code and Codex, line by line.

import assert from "node:assert/strict";
import { join } from "node:path";
import { refreshedSpend } from "../../bundles/support/ledger.mjs";
import { jsonLines, MINUTE } from "../../bundles/support/text.mjs";
import { writeFile } from "../../support/files.mjs";

/** A million tokens of its output cost $5. */
export const HAIKU = "claude-haiku-4-5";
export const MILLION = 1_000_000;

const iso = (at = Date.now() - MINUTE) => new Date(at).toISOString();

/** A response of Claude's. By default it has a million tokens of output, and so costs $5. */
export function response(id, { at, model = HAIKU, cwd = "/work/shop", ...usage } = {}) {
  const message = {
    id,
    role: "assistant",
    model,
    usage: { input_tokens: 0, output_tokens: MILLION, ...usage },
  };
  return { type: "assistant", timestamp: iso(at), cwd, version: "2.1.358", requestId: `req_${id}`, message };
}

/** What Claude writes when it exits, after `responses` default ones in all. */
export function runningCost(startTime, responses, costUSD, model = HAIKU) {
  return {
    type: "cost-state",
    startTime,
    modelUsage: { [model]: { outputTokens: responses * MILLION, costUSD } },
  };
}

export function writeClaude(world, sessionId, lines) {
  const path = join(world.env.HOME, `.claude/projects/shop/${sessionId}.jsonl`);
  return writeFile(path, jsonLines(lines.map((line) => ({ ...line, sessionId }))));
}

export const codexLine = (type, payload, at) => ({ timestamp: iso(at), type, payload });

/** The `count`th response of a rollout whose responses each have 1,000 tokens in, 400 of them cached, and 100 out. */
export function tokenCount(count, at) {
  const usage = (times) => ({
    input_tokens: 1000 * times,
    cached_input_tokens: 400 * times,
    output_tokens: 100 * times,
    reasoning_output_tokens: 0,
    total_tokens: 1100 * times,
  });
  const info = { total_token_usage: usage(count), last_token_usage: usage(1) };
  return codexLine("event_msg", { type: "token_count", info }, at);
}

export function writeCodex(world, name, lines) {
  return writeFile(
    join(world.env.HOME, `.codex/sessions/2026/01/02/rollout-${name}.jsonl`),
    jsonLines(lines),
  );
}

/** The report of a fresh scan, in which all was understood. */
export async function cleanSpend(daemon, query) {
  const report = await refreshedSpend(daemon, query);
  assert.deepEqual(report.problems, []);
  return report;
}

/** Each group's name and cost. */
export async function costsBy(daemon, by, query = "") {
  const { tables } = await cleanSpend(daemon, `&by=${by}${query}`);
  return tables[0].groups.map(({ name, costUsd }) => [name, costUsd]);
}
