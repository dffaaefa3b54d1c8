// More tools for the unruly server and plugin. `work/calls.mjs` copies this in beside the fixtures.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as pause } from "node:timers/promises";
import { note, textResult, tools } from "./mischief.mjs";

/** Takes effect at once and answers later, so that a fault can fall between the two. */
tools.record = async ({ id, wait = 0 }) => {
  note(`call ${id}`);
  await pause(wait);
  return textResult(id);
};

/** Leaves short-lived orphans for the keeper to collect. */
tools.swarm = async ({ size }) => {
  await once(spawn("/bin/sh", ["-c", "(true &); ".repeat(size)], { stdio: "ignore" }), "exit");
  return textResult("swarmed");
};

tools.pid = () => textResult(String(process.pid));

/** `mainstay.toml` denies it. */
tools.forbidden = () => {
  note("forbidden");
  return textResult("ran");
};

const hoard = [];

tools.grow = ({ mib }) => {
  hoard.push(Buffer.alloc(mib << 20, 1));
  return textResult(String(process.pid));
};
