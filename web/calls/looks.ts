// How a call reads, wherever it is listed.

import { clock, date, dotted, shortSpan } from "../ui/format.ts";
import type { Look } from "../ui/parts.ts";
import { now } from "../ui/screen.ts";
import type { RecordedCall } from "../wire.ts";

export const OUTCOMES: Record<RecordedCall["outcome"], Look> = {
  running: ["Running", "busy", "busy"],
  ok: ["Succeeded", "done", "good"],
  error: ["Error", "alert", "bad"],
  timeout: ["Timed out", "clock", "bad"],
  denied: ["Denied", "shield", "warn"],
  cancelled: ["Cancelled", "halted", "warn"],
};

export function duration(ms: number): string {
  if (ms >= 1000) return shortSpan(ms);
  return `${Number(ms.toPrecision(ms < 100 ? 2 : 3))} ms`;
}

export function took({ at, durationMs }: RecordedCall): string {
  return durationMs === undefined ? `${shortSpan(now() - at)} so far` : duration(durationMs);
}

/** With the date, unless that is today's. */
export function when(at: number): string {
  const isToday = new Date(at).toDateString() === new Date().toDateString();
  return isToday ? clock(at, true) : `${date(at)}, ${clock(at, true)}`;
}

export function whoCalled({ caller }: RecordedCall): string {
  return dotted(caller.kind ?? "Unnamed caller", caller.cwd?.split("/").at(-1));
}
