// Clocks, loads, and taking turns.

import { setTimeout as pause } from "node:timers/promises";

/** One figure, or one thing to measure, for each contender. */
export type Each<T> = Record<string, T>;

const PATIENCE_MS = 120_000;

/** The monotonic clock that the C programs read too, in milliseconds. */
export const now = () => Number(process.hrtime.bigint()) / 1e6;

export const median = (values: number[]) =>
  values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;

export function each<T, U>(all: Each<T>, change: (one: T, name: string) => U): Each<U> {
  return Object.fromEntries(Object.entries(all).map(([name, one]) => [name, change(one, name)]));
}

/** Polls until `check` gives something truthy. A throw means "not yet". */
export async function until<T>(
  what: string,
  check: () => T | Promise<T>,
  everyMs = 10,
): Promise<NonNullable<T>> {
  let cause: unknown;
  for (const deadline = now() + PATIENCE_MS; now() < deadline; await pause(everyMs)) {
    try {
      const value = await check();
      if (value) return value;
    } catch (error) {
      cause = error;
    }
  }
  throw new Error(`Gave up waiting for ${what}.`, { cause });
}

/** How long `work` takes, in milliseconds. */
export async function timed(work: () => Promise<unknown>): Promise<number> {
  const begun = now();
  await work();
  return now() - begun;
}

/** Does `work` `times` times, `atOnce` at a time, and returns how long each took. */
export async function repeat(times: number, atOnce: number, work: (index: number) => Promise<unknown>) {
  const took: number[] = [];
  let next = 0;
  const worker = async () => {
    while (next < times) took.push(await timed(() => work(next++)));
  };
  await Promise.all(Array.from({ length: atOnce }, worker));
  return took;
}

/** Samples the contenders in turn, in an order that reverses each round, and returns their medians. */
export async function interleave<T>(
  contenders: Each<T>,
  rounds: number,
  sample: (contender: T, round: number) => Promise<number | number[]>,
): Promise<Each<number>> {
  const runs = each(contenders, (contender) => ({ contender, samples: [] as (number | number[])[] }));
  const order = Object.values(runs);
  for (let round = 0; round < rounds; round++, order.reverse()) {
    for (const { contender, samples } of order) samples.push(await sample(contender, round));
  }
  return each(runs, ({ samples }) => median(samples.flat()));
}
