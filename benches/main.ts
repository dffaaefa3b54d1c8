// Runs the sections that `scripts/bench` names, and leaves no process or file behind.

import { execFileSync } from "node:child_process";
import { availableParallelism, cpus, loadavg, release, totalmem } from "node:os";
import { events } from "./events.ts";
import { gateways } from "./gateways.ts";
import * as growth from "./growth.ts";
import { hooks } from "./hooks.ts";
import { spend } from "./spend.ts";
import { supervisors } from "./supervisors.ts";
import { BINARY, IS_SMOKE, SECTIONS } from "./support/options.ts";
import { clearPlaces } from "./support/place.ts";
import { type Each, timed } from "./support/sampling.ts";
import { windows } from "./windows.ts";

const SECTION_LIMIT_MS = 600_000;
const ALL: Each<() => Promise<void>> = { supervisors, hooks, gateways, events, spend, windows, ...growth };

process.on("exit", clearPlaces);
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => process.exit(1));

const version = execFileSync(BINARY, ["--version"], { encoding: "utf8" }).trim();
const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB`;
const system = `Linux ${release()}, Node ${process.versions.node}`;
console.log(`${version} on ${machine}, ${system}. Load average at the start: ${loadavg()[0]}.`);
if (IS_SMOKE) console.log("\nThis is a smoke run. Its figures mean nothing.");

for (const name of SECTIONS) {
  const section = ALL[name];
  if (!section) throw new Error(`There is no section ${name}.`);
  const limit = setTimeout(() => {
    throw new Error(`The section ${name} did not finish in ${SECTION_LIMIT_MS / 1000} s.`);
  }, SECTION_LIMIT_MS);
  const took = await timed(section);
  clearTimeout(limit);
  clearPlaces();
  console.error(`${name} took ${Math.round(took / 1000)} s.`);
}
process.exit();
