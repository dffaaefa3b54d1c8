// Reading and adding up what agents have spent.

import type { Envelope } from "../../sdk/connect/src/index.ts";
import { endsTurn, type Live, probeFinished } from "../live.ts";
import type { Query } from "../query.ts";
import { money } from "../ui/format.ts";
import { now } from "../ui/screen.ts";
import type { Spend, SpendGrouping, Sum } from "../wire.ts";

/** Under the 15 s for which the daemon reuses a scan. Otherwise each fetch would cause the event for the next. */
const MIN_INTERVAL_MS = 5000;

export function spendQuery(live: Live, signal: AbortSignal, days: number, by?: SpendGrouping): Query<Spend> {
  const fetch = () => {
    const path = `/spend?days=${days}&refresh=${live.hasUnscannedTurn}${by ? `&by=${by}` : ""}`;
    live.hasUnscannedTurn = false;
    return live.client.request<Spend>("GET", path, undefined, { signal });
  };
  const after = (event: Envelope) =>
    endsTurn(event) || probeFinished(event, "spend") || event.type === "problems_changed";
  return live.query(signal, fetch, { after, minIntervalMs: MIN_INTERVAL_MS });
}

/** As the daemon adds up. Nothing used costs nothing, which is not the same as an unknown cost. */
export function sum(rows: Sum[]): Sum {
  const known = rows.flatMap(({ costUsd }) => costUsd ?? []);
  return {
    costUsd: rows.length > 0 && known.length === 0 ? null : known.reduce((total, usd) => total + usd, 0),
    costIsPartial: rows.some((row) => row.costIsPartial),
    costIsListPrice: rows.some((row) => row.costIsListPrice),
    tokens: rows.reduce((total, row) => total + row.tokens, 0),
  };
}

/** As in `mainstay spend`: a sum with list prices in it begins with `~`, and one that lacks some costs ends in `+`. */
export function cost({ costUsd, costIsPartial, costIsListPrice }: Partial<Omit<Sum, "tokens">>): string {
  if (costUsd === null || costUsd === undefined) return "Unknown";
  return `${costIsListPrice ? "~" : ""}${money(costUsd)}${costIsPartial ? "+" : ""}`;
}

/** For each of these folders, the shortest end of its path that no other has. */
export function shortNames(folders: string[]): Map<string, string> {
  const names = new Map<string, string>();
  let left = [...new Set(folders)];
  for (let length = 1; left.length > 0; length++) {
    const byEnd = Map.groupBy(left, (folder) => folder.split("/").slice(-length).join("/"));
    for (const [end, [folder, ...others]] of byEnd) {
      if (folder !== undefined && others.length === 0) names.set(folder, end || folder);
    }
    left = left.filter((folder) => !names.has(folder));
  }
  return names;
}

/** A day as the daemon writes it, by default in the browser's time zone. */
export function dayOf(at: number, utcOffsetMins = -new Date(at).getTimezoneOffset()): string {
  return new Date(at + utcOffsetMins * 60_000).toISOString().slice(0, 10);
}

/** The daemon's today, which is not the browser's if a port was forwarded from afar. */
export function todayOf({ utcOffsetMins }: Spend): string {
  return dayOf(now(), utcOffsetMins);
}
