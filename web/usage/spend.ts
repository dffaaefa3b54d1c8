// Reading and adding up what agents have spent.

import type { Envelope } from "../../sdk/connect/src/index.ts";
import { childOf, type Live, type Reading } from "../live.ts";
import { money } from "../ui/format.ts";
import type { Spend, Sum } from "../wire.ts";

/** Under the 15 s for which the daemon reuses a scan. Otherwise each fetch would cause the event for the next. */
const REST_MS = 5000;

export function endsTurn({ type }: Envelope): boolean {
  return type === "run_finished" || type === "run_error";
}

export function probeFinished(event: Envelope, name: string): boolean {
  const child = childOf(event);
  return child?.kind === "probe" && child.state === "idle" && child.id.endsWith(`/${name}`);
}

export function spendReading(live: Live, signal: AbortSignal, days: number): Reading<Spend> {
  let needsScan = false;
  const fetch = () => {
    const path = `/spend?days=${days}&refresh=${needsScan}`;
    needsScan = false;
    return live.client.request<Spend>("GET", path, undefined, { signal });
  };
  const after = (event: Envelope) => {
    needsScan ||= endsTurn(event);
    return endsTurn(event) || probeFinished(event, "spend");
  };
  return live.reading(signal, fetch, { after, restMs: REST_MS });
}

export function sum(rows: Sum[]): Sum {
  const priced = rows.filter(({ costUsd }) => costUsd !== null);
  return {
    costUsd:
      rows.length > 0 && priced.length === 0
        ? null
        : priced.reduce((all, row) => all + (row.costUsd ?? 0), 0),
    costIsPartial: priced.length < rows.length || rows.some((row) => row.costIsPartial),
    tokens: rows.reduce((all, row) => all + row.tokens, 0),
  };
}

/** A sum that lacks some costs ends in `+`, as in `mainstay spend`. */
export function cost({ costUsd, costIsPartial }: Sum): string {
  return costUsd === null ? "Unknown" : `${money(costUsd)}${costIsPartial ? "+" : ""}`;
}

/** The local day, as the daemon writes it. */
export function dayOf(at: number): string {
  return new Date(at - new Date(at).getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}
