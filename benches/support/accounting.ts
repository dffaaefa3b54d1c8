// What processes cost, read from /proc.

import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";

/** Empty for a process or thread that has just ended. */
function read(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, "utf8");
  } catch {
    return "";
  }
}

const field = (text: string, name: string) => Number(text.match(`\\n${name}:\\s+(\\d+)`)?.[1] ?? 0);

/** These processes and all below them, parents first. */
export function tree(...roots: number[]): number[] {
  const children = new Map<number, number[]>();
  for (const pid of readdirSync("/proc").map(Number).filter(Number.isInteger)) {
    const parent = Number(read(`${pid}/stat`).split(") ").at(-1)?.split(" ")[1]);
    children.set(parent, [...(children.get(parent) ?? []), pid]);
  }
  const found = [...roots];
  for (const pid of found) found.push(...(children.get(pid) ?? []));
  return found;
}

/** A contender's own processes: its tree without the servers that it runs. */
export function ownProcesses(...roots: number[]): number[] {
  return tree(...roots).filter((pid) => read(`${pid}/comm`) !== "trivial\n");
}

export const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

const mebibytes = (pids: number[], name: string) =>
  sum(pids.map((pid) => field(read(`${pid}/smaps_rollup`), name))) / 1024;

/** The proportional set size, in MiB. */
export const memory = (pids: number[]) => mebibytes(pids, "Pss");

/** The part of it that is no copy of a file, and that the kernel therefore cannot drop. */
export const anonymousMemory = (pids: number[]) => mebibytes(pids, "Pss_Anon");

/** The most that a process has had resident, in MiB. */
export const peakMemory = (pid: number) => field(read(`${pid}/status`), "VmHWM") / 1024;

/** All that a process has handed to `write` and its relatives, in MiB. */
export const written = (pid: number) => field(read(`${pid}/io`), "wchar") / 2 ** 20;

/** Starts to follow a counter that each thread has. A thread that ends meanwhile counts as `ended`. */
function meter(pids: number[], counter: (thread: string) => number, ended: number): () => number {
  const sample = () => {
    const threads = pids.flatMap((pid) => readdirSync(`/proc/${pid}/task`).map((id) => `${pid}/task/${id}`));
    return new Map(threads.map((thread) => [thread, counter(thread)]));
  };
  const before = sample();
  return () => {
    const after = sample();
    const gone = [...before.keys()].filter((thread) => !after.has(thread));
    const gains = [...after].map(([thread, count]) => Math.max(0, count - (before.get(thread) ?? 0)));
    return sum(gains) + gone.length * ended;
  };
}

/** Returns a function that tells these processes' user and system time since now, in microseconds. */
export function countCpu(pids: number[]): () => number {
  return meter(pids, (thread) => Number(read(`${thread}/schedstat`).split(" ")[0]) / 1000, 0);
}

export async function cpuDuring(pids: number[], work: () => Promise<unknown>): Promise<number> {
  const used = countCpu(pids);
  await work();
  // A thread's figure is brought up to date when it goes to sleep.
  await pause(2);
  return used();
}

/** Returns a function that tells how often these processes have woken since now. */
export function countWakeUps(pids: number[]): () => number {
  return meter(pids, (thread) => field(read(`${thread}/status`), "voluntary_ctxt_switches"), 1);
}
