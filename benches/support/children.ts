// Trivial children, which record when they start.

import { readFileSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import { compiled } from "./options.ts";
import type { Command, Place } from "./place.ts";
import { type Each, now, until } from "./sampling.ts";

/** Longer than a quick restart, so that looking for the replacement does not compete with it. */
const QUIET_MS = 50;

/** The commands of children `c0`, `c1`, and so on. */
export function children(place: Place, amount: number): Each<Command> {
  const names = Array.from({ length: amount }, (_, index) => `c${index}`);
  return Object.fromEntries(
    names.map((name) => [name, [compiled("trivial"), "1", place.path(`${name}.up`)]]),
  );
}

/** Waits until the child has started as another process than `other`. */
export function started(place: Place, name: string, other?: number) {
  return until(`${name} to start`, () => {
    const [, pid, at] = /^(\d+) (\d+)\n$/.exec(readFileSync(place.path(`${name}.up`), "utf8")) ?? [];
    return pid === undefined || Number(pid) === other
      ? undefined
      : { pid: Number(pid), at: Number(at) / 1e6 };
  });
}

/** Kills a child, and returns the milliseconds until its replacement's `main`. */
export async function timeRestart(place: Place, name: string): Promise<number> {
  const { pid } = await started(place, name);
  const killed = now();
  process.kill(pid, "SIGKILL");
  await pause(QUIET_MS);
  return (await started(place, name, pid)).at - killed;
}
