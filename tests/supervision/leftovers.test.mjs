// What outlives a daemon and its keepers, killed together.

import assert from "node:assert/strict";
import { addServer, KINDS } from "../support/cast.mjs";
import { allGone, inspect, isAlive } from "../support/processes.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { IS_TRACKING, World } from "../support/world.mjs";

async function killWithKeeper(daemon, id) {
  const { pid } = await daemon.reaches(id, "running");
  const keeper = inspect(pid).parent;
  // Suspended, so that it cannot do the keeper's work in between.
  process.kill(daemon.pid, "SIGSTOP");
  process.kill(keeper, "SIGKILL");
  await daemon.kill("SIGKILL");
  // Where trees are tracked, the program itself is left for the next daemon.
  if (!IS_TRACKING) await allGone([pid]);
}

subject("a daemon that is killed with its keepers", () => {
  for (const { noun, add } of KINDS) {
    scenario(`the next one ends what a ${noun} had left in a session of its own`, async (world) => {
      const member = add(world, "forks", ["forking"]);
      await killWithKeeper(await world.serve(), member.id);
      const [leftover] = world.grandchildren();
      assert.ok(isAlive(leftover));

      await world.serve();

      assert.ok(!isAlive(leftover));
    });
  }

  scenario(
    "one with an empty environment is ended too, and nothing of the user's or of another home",
    async (world) => {
      const neighbour = new World();
      world.onClose(() => neighbour.close());
      const theirs = addServer(neighbour, "forks", ["forking"]);
      await neighbour.serveWith(theirs);
      const bystander = world.spawn("/bin/sleep", ["500"]);
      const { entry, id } = addServer(world, "wrapped");
      const script = 'env -i setsid /bin/sleep 60 & echo "left $!" >&2; exec "$@"';
      world.configureServers({
        wrapped: { ...entry, command: "sh", args: ["-c", script, "sh", entry.command, ...entry.args] },
      });
      const daemon = await world.serve();
      const leftover = Number((await daemon.logged(id, "left ")).text.match(/left (\d+)/)[1]);
      await killWithKeeper(daemon, id);
      assert.ok(isAlive(leftover));

      const next = await world.serve();

      assert.ok(!isAlive(leftover));
      assert.ok(bystander.running && neighbour.grandchildren().length === 1);
      await eventually("the log to say so", () => next.program.stderr.includes("outlived an earlier daemon"));
    },
    { skip: IS_TRACKING && "such a process escapes tracking" },
  );
});
