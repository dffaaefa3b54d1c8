// The command behind scripts/chaos.

import { randomInt } from "node:crypto";
import { parseArgs } from "node:util";
import { signalIfAlive } from "../support/processes.mjs";
import { World } from "../support/world.mjs";
import { runChaos } from "./run.mjs";

const USAGE = `usage: scripts/chaos [--seed N] [--seconds S]
  --seed     fixes the choice of faults and of work, though not their timing [default: random]
  --seconds  how long faults go on, not counting the checks between rounds [default: 600]`;

function readOptions() {
  try {
    const { values } = parseArgs({ options: { seed: { type: "string" }, seconds: { type: "string" } } });
    for (const [name, value] of Object.entries(values)) {
      if (!/^\d{1,15}$/.test(value)) throw new Error(`--${name} must be a whole number.`);
    }
    return { seed: Number(values.seed ?? randomInt(1_000_000)), seconds: Number(values.seconds ?? 600) };
  } catch (error) {
    console.error(`${error.message}\n${USAGE}`);
    process.exit(2);
  }
}

function printCounts(title, counts) {
  console.log(`\n${title}`);
  for (const name of Object.keys(counts).sort()) console.log(`${String(counts[name]).padStart(8)}  ${name}`);
}

const options = readOptions();
const world = new World();
for (const signal of ["SIGINT", "SIGTERM"]) {
  process.on(signal, () => {
    // A frozen process would never end by itself.
    for (const { pid } of world.processes()) signalIfAlive(pid, "SIGKILL");
    console.error(`Interrupted. The home is left in ${world.root}.`);
    process.exit(1);
  });
}

console.log(`Seed ${options.seed}, ${options.seconds} s.`);
try {
  const { faults, checked } = await runChaos(world, { ...options, say: console.log });
  printCounts("Faults", faults);
  printCounts("Checked", checked);
  console.log(`\nEvery check held with seed ${options.seed}.`);
} catch (error) {
  console.error(error, `\nFailed with seed ${options.seed}.`);
  process.exitCode = 1;
} finally {
  await world.close();
}
