// Turns and working time for each provider, counted from trace events and kept in the plugin's own folder.

import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type HappyTraceEvent, type Static, Type } from "happy-plugins";

export const Activity = Type.Object({
  since: Type.Number(),
  rows: Type.Array(
    Type.Object({
      provider: Type.String(),
      turns: Type.Integer(),
      failed: Type.Integer(),
      busyMs: Type.Number(),
    }),
  ),
});
type Activity = Static<typeof Activity>;

const file = join(process.env.HAPPY_PLUGIN_DIRECTORY ?? ".", "activity.json");

function save(activity: Activity): Activity {
  writeFileSync(`${file}.new`, JSON.stringify(activity));
  renameSync(`${file}.new`, file);
  return activity;
}

export function resetActivity(): Activity {
  return save({ since: Date.now(), rows: [] });
}

export function currentActivity(): Activity {
  try {
    return JSON.parse(readFileSync(file, "utf8"));
  } catch {
    return resetActivity();
  }
}

export function count(event: HappyTraceEvent): void {
  if (event.type !== "turn_finished") return;
  const activity = currentActivity();
  let row = activity.rows.find(({ provider }) => provider === event.provider);
  if (!row) {
    row = { provider: event.provider, turns: 0, failed: 0, busyMs: 0 };
    activity.rows.push(row);
  }
  row.turns += 1;
  row.failed += event.success ? 0 : 1;
  row.busyMs += event.durationMs;
  save(activity);
}
