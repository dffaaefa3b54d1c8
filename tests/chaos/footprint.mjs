// What a daemon leaves in the system: its processes, its descriptors and its memory.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { readText } from "../support/files.mjs";
import { trackingKeeperOf } from "../support/processes.mjs";
import { eventually } from "../support/wait.mjs";
import { IS_TRACKING } from "../support/world.mjs";
import { demand } from "./arena.mjs";

const SPARE_DESCRIPTORS = 4;
/** In its first half minute of work, a daemon is still filling its logs, its caches and its buffer of events. */
const WARM_SECONDS = 30;
const SPARE_MIB = { cold: 32, warm: 8 };

/** The pid and all the world's processes below it. An orphan of a tracked tree counts as below its keeper. */
export function treeOf(world, pid, all = world.processes()) {
  const isKnown = (parent) => all.some((other) => other.pid === parent);
  const isChild = (child) =>
    child.parent === pid || (IS_TRACKING && !isKnown(child.parent) && trackingKeeperOf(child.pid) === pid);
  return [pid, ...all.filter(isChild).flatMap((child) => treeOf(world, child.pid, all))];
}

/** Waits until every process of the world descends from this one, as the living daemon does. */
export function noStrays(world) {
  return eventually("an ended daemon's processes to end", () => {
    const all = world.processes();
    const owned = treeOf(world, process.pid, all);
    assert.deepEqual(
      all.filter(({ pid }) => !owned.includes(pid)),
      [],
    );
    return true;
  });
}

/** With no work under way, waits until there is nothing but the daemon, its clients and one tree for each child. */
export function onlyChildren({ world, daemon, clients }) {
  return eventually("every process to belong to a child", async () => {
    const pids = (await daemon.children()).map(({ pid }) => pid);
    const all = world.processes();
    const keepers = all.filter(({ pid }) => pids.includes(pid)).map(({ parent }) => parent);
    const owned = [daemon.pid, ...clients, ...keepers.flatMap((keeper) => treeOf(world, keeper, all))];
    assert.deepEqual(
      all.filter(({ pid }) => !owned.includes(pid)),
      [],
    );
    return true;
  });
}

/** `mib` is private memory, resident or swapped, so it leaves out the pages of the program itself. */
export function measure({ pid }) {
  const sizes = [...readText(`/proc/${pid}/status`).matchAll(/^(?:RssAnon|VmSwap):\s*(\d+)/gm)];
  const mib = sizes.reduce((sum, [, kib]) => sum + kib / 1024, 0);
  return { descriptors: readdirSync(`/proc/${pid}/fd`).length, mib };
}

/** Checks a daemon at rest against an earlier measure of it, which was taken after `worked` seconds of work. */
export async function assertLevel(daemon, earlier, worked) {
  const { mib } = await eventually("the descriptors to level off", () => {
    const now = measure(daemon);
    assert.ok(
      now.descriptors <= earlier.descriptors + SPARE_DESCRIPTORS,
      `${earlier.descriptors}, then ${now.descriptors}`,
    );
    return now;
  });
  demand(
    mib <= earlier.mib + SPARE_MIB[worked < WARM_SECONDS ? "cold" : "warm"],
    `Memory grew from ${earlier.mib.toFixed(1)} to ${mib.toFixed(1)} MiB.`,
  );
}
