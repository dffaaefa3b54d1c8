// Trees kept as on macOS, with no subreaper and no parent-death signal. A process without MAINSTAY_TREE stands for one of
// macOS's own programs, whose environments are hidden.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";

process.env.MAINSTAY_KEEPING = "tracking";
// The harness reads that variable as it loads.
const { addServer } = await import("../support/cast.mjs");
const { inspect, isAlive } = await import("../support/processes.mjs");
const { scenario, subject } = await import("../support/scenario.mjs");
const { eventually } = await import("../support/wait.mjs");
const { World } = await import("../support/world.mjs");
await import("./stopping.test.mjs");
await import("./leftovers.test.mjs");
await import("../sessions/port.test.mjs");

/** Each leaves a process that only one clue leads to, and prints its pid. */
const LEFT_BY = {
  parent: 'env -u MAINSTAY_TREE setsid /bin/sleep 90 & echo "left $!"',
  session: '(env -u MAINSTAY_TREE /bin/sleep 90 & echo "left $!")',
  variable: '(setsid /bin/sleep 90 & echo "left $!")',
};

/** Serves one server whose program first runs these scripts. It ignores the end of its input, and lacks the variable. */
async function serveLeaving(world, scripts) {
  const { entry, id } = addServer(world, "leaver", ["stubborn"]);
  const script = `{ ${scripts.join("; ")}; echo "all left"; } >&2; exec env -u MAINSTAY_TREE "$@"`;
  const args = ["-c", script, "sh", entry.command, ...entry.args];
  world.configureServers({ leaver: { ...entry, command: "sh", args } });
  const daemon = await world.serve();
  const { pid: program } = await daemon.reaches(id, "running");
  const { text } = await daemon.logged(id, "all left");
  const left = Array.from(text.matchAll(/left (\d+)/g), ([, pid]) => Number(pid));
  assert.equal(left.filter(isAlive).length, scripts.length);
  return { daemon, id, program, keeper: inspect(program).parent, left };
}

const records = (world) => readdirSync(world.path("state/keepers/trees"));

/** Each returns when the tree is said to be gone. */
const ENDINGS = {
  "it is stopped": (_, { daemon, id }) => daemon.control(id, "stop"),
  "its keeper is killed": async (_, { daemon, id, keeper }) => {
    process.kill(keeper, "SIGKILL");
    await daemon.reaches(id, "running", { after: 1 });
  },
  "its keeper and the daemon are killed together": async (world, { daemon, keeper, program }) => {
    process.kill(daemon.pid, "SIGSTOP");
    process.kill(keeper, "SIGKILL");
    await daemon.kill("SIGKILL");
    assert.ok(isAlive(program), "nothing but the next daemon ends the program");
    await world.serve();
  },
};

subject("tracking a tree", () => {
  for (const [ending, end] of Object.entries(ENDINGS)) {
    scenario(`each clue finds its process when ${ending}`, async (world) => {
      const tree = await serveLeaving(world, Object.values(LEFT_BY));
      const [, ...orphans] = tree.left;
      for (const pid of orphans) assert.ok(![tree.keeper, tree.daemon.pid].includes(inspect(pid).parent));

      await end(world, tree);

      assert.deepEqual([tree.program, ...tree.left].filter(isAlive), []);
      await eventually(
        "its record to go",
        () => !records(world).some((name) => name.startsWith(`${tree.keeper}-`)),
      );
    });
  }

  scenario("the next daemon ends nothing of the user's or of another home", async (world) => {
    const neighbour = new World();
    world.onClose(() => neighbour.close());
    const theirs = await serveLeaving(neighbour, Object.values(LEFT_BY));
    const bystander = world.spawn("/bin/sleep", ["500"]);
    const ours = await serveLeaving(world, [LEFT_BY.variable]);

    await ENDINGS["its keeper and the daemon are killed together"](world, ours);

    assert.ok(!isAlive(ours.left[0]));
    assert.ok(bystander.running && [theirs.program, ...theirs.left].every(isAlive));
  });

  scenario("a process escapes if it has lost its parent, its session and its variable", async (world) => {
    const { daemon, id, left } = await serveLeaving(world, [
      '(env -u MAINSTAY_TREE setsid /bin/sleep 90 & echo "left $!")',
    ]);
    await daemon.control(id, "stop");
    assert.ok(isAlive(left[0]));
    process.kill(left[0], "SIGKILL");
  });
});
