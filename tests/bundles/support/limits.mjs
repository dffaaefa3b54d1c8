// What Claude Code and Codex say of their limits: the input of a status line, and lines of a transcript.

import { utimesSync } from "node:fs";
import { join } from "node:path";
import { writeFile } from "../../support/files.mjs";
import { finishWith } from "./sessions.mjs";
import { DAY, HOUR, jsonLines } from "./text.mjs";

/** One moment for all readings, so that those of one period agree on its end. */
const NOW = Date.now();

function secondsIn(millis) {
  return Math.floor((NOW + millis) / 1000);
}

/** The input of Claude's status line after a response, in the shape that version 2.1.358 gives it. */
export function status({ session = "s1", usd = 0.42, apiMs = 900, used = 23.5, resetsIn = HOUR } = {}) {
  return {
    session_id: session,
    cwd: "/home/me/shop",
    effort: { level: "high" },
    model: { id: "claude-sonnet-4-6", display_name: "Sonnet 4.6" },
    version: "2.1.358",
    cost: { total_cost_usd: usd, total_duration_ms: Date.now() - NOW, total_api_duration_ms: apiMs },
    context_window: {
      context_window_size: 200_000,
      current_usage: {
        input_tokens: 4000,
        output_tokens: 900,
        cache_creation_input_tokens: 5000,
        cache_read_input_tokens: 15_000,
      },
      used_percentage: 12,
    },
    rate_limits: {
      five_hour: { used_percentage: used, resets_at: secondsIn(resetsIn) },
      seven_day: { used_percentage: 0.57 * 100, resets_at: secondsIn(3 * DAY) },
    },
  };
}

/** Runs Mainstay's own status line, and returns the outcome. */
export function showStatus(world, input, options) {
  return finishWith(world.launch(["hooks", "feed", "--source", "claude", "--status-line"], options), input);
}

/** A `token_count` event of Codex's, from `ago` milliseconds ago. */
export function tokenCount(used, { ago = 0, resetsIn = HOUR, ...limits } = {}) {
  const primary = { used_percent: used, window_minutes: 300, resets_at: secondsIn(resetsIn) };
  const rate_limits = { limit_id: "codex", primary, secondary: null, plan_type: "pro", ...limits };
  const timestamp = new Date(NOW - ago).toISOString();
  return { timestamp, type: "event_msg", payload: { type: "token_count", rate_limits } };
}

/** Writes a transcript of Codex's that was last changed at the time of its last line. */
export function writeRollout(world, name, lines, origin) {
  const payload = { cli_version: "0.177.3", creator_account_id: "account-1", ...origin };
  const first = { timestamp: lines[0].timestamp, type: "session_meta", payload };
  const path = join(world.env.HOME, `.codex/sessions/2026/01/02/rollout-${name}.jsonl`);
  const changed = new Date(lines.at(-1).timestamp);
  utimesSync(writeFile(path, jsonLines([first, ...lines])), changed, changed);
  return path;
}

export async function providerOf(daemon, kind, refresh = true) {
  const { providers } = await daemon.get(`/providers?refresh=${refresh}`);
  return providers.find((provider) => provider.kind === kind);
}

export function summary({ windows }) {
  return windows.map(({ label, state, usedPercent }) => `${label} ${state} ${usedPercent ?? "-"}`);
}
