// How long a TypeScript plugin takes to become ready, against Node 24 stripping the same schema and importing TypeBox.
// usage: MAINSTAY_NODE24=PATH node tests/platform/start.bench.mjs [ROUNDS]

import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { CHECKOUT, writeFile } from "../support/files.mjs";
import { World } from "../support/world.mjs";

const NODE24 = process.env.MAINSTAY_NODE24;
const ROUNDS = Number(process.argv[2] ?? 31);
assert.ok(NODE24, "Set MAINSTAY_NODE24 to the path of a Node 24.");
assert.ok(Number.isInteger(ROUNDS) && ROUNDS > 0, "ROUNDS must be a positive integer.");

const SCHEMA = `const inputSchema = Type.Object({ name: Type.String({ minLength: 1 }) });
const execute = ({ name }: { name: string }) => ({ content: [{ type: "text" as const, text: name }] });`;

const REPORT = `const [at, { user, system }] = [performance.timeOrigin + performance.now(), process.cpuUsage()];
console.log("report", at, (user + system) / 1000, performance.timeOrigin);`;

const PLUGIN = `import { defineMcpTool, happy, Type } from "happy-plugins";
${SCHEMA}
const tool = defineMcpTool({ name: "echo", description: "Echo.", inputSchema, execute });
await happy.mcp.startServer({ name: "Tools", tools: [tool] });
await happy.ready("Ready.");
${REPORT}`;

const BASELINE = `import { Type } from "@sinclair/typebox";\n${SCHEMA}\n${REPORT}`;

/** From just before `start` to the program's report, which `start` resolves to. */
async function timed(start) {
  const begun = performance.timeOrigin + performance.now();
  const [, at, cpu, origin] = (await start()).match(/report (\S+) (\S+) (\S+)/);
  return { wall: at - begun, launch: origin - begun, cpu: Number(cpu) };
}

function script(world, name, source) {
  const path = writeFile(world.scratch(name), source);
  return () => timed(async () => (await world.spawn(NODE24, [path]).finished()).stdout);
}

/** From the request that starts it until `ready` has been answered: sandbox, Node, SDK and three requests. */
async function plugin(world, node) {
  world.env.PATH = `${dirname(node)}:/usr/bin:/bin`;
  world.writeProfile();
  const daemon = await world.serveInstalled("timed", { files: { "index.ts": PLUGIN } });
  // Polling the daemon would take processor time from the plugin.
  const subscriber = await daemon.subscribe();
  return async () => {
    await daemon.control("plugin/timed", "stop");
    const { generation } = await daemon.reaches("plugin/timed", "stopped");
    return timed(async () => {
      await daemon.control("plugin/timed", "start");
      await subscriber.seesChild(
        "plugin/timed",
        (it) => it.generation > generation && it.state === "running",
      );
      return (await daemon.logged("plugin/timed", "report")).text;
    });
  };
}

const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];

const worlds = [new World(), new World()];
try {
  symlinkSync(join(CHECKOUT, "node_modules"), worlds[0].scratch("node_modules"));
  const subjects = Object.entries({
    "Node 24: strip a file and import TypeBox": script(worlds[0], "baseline.mts", BASELINE),
    "Node 24: an empty module": script(worlds[0], "empty.mjs", REPORT),
    "Plugin on Node 24": await plugin(worlds[0], NODE24),
    [`Plugin on Node ${process.versions.node}`]: await plugin(worlds[1], process.execPath),
  }).map(([name, run]) => ({ name, run, samples: [] }));

  for (const { run } of subjects) await run();
  for (let round = 0; round < ROUNDS; round++) {
    for (const { run, samples } of subjects) samples.push(await run());
  }

  const rows = subjects.map(({ name, samples }) => {
    const ratios = samples.map(({ wall }, round) => wall / subjects[0].samples[round].wall);
    const row = {
      "median ms": Math.round(median(samples.map(({ wall }) => wall))),
      "of which before Node": Math.round(median(samples.map(({ launch }) => launch))),
      "least ms": Math.round(Math.min(...samples.map(({ wall }) => wall))),
      "median CPU ms": Math.round(median(samples.map(({ cpu }) => cpu))),
      "median ratio": Number(median(ratios).toFixed(2)),
    };
    return [name, row];
  });
  console.table(Object.fromEntries(rows));
} finally {
  await Promise.all(worlds.map((world) => world.close()));
}
