// Replacing or moving the binary under a running daemon.

import assert from "node:assert/strict";
import { copyFileSync, readlinkSync, renameSync } from "node:fs";
import { connect } from "../endpoint/support/client.mjs";
import { assertExit, assertHas, assertMentions } from "../support/assertions.mjs";
import { addPlugin, addServer } from "../support/cast.mjs";
import { isAlive } from "../support/processes.mjs";
import { scenario, subject } from "../support/scenario.mjs";

/** Puts a new file in the program's place, as `cargo install` does. */
function upgrade(world) {
  copyFileSync(world.binary, `${world.binary}.new`);
  renameSync(`${world.binary}.new`, world.binary);
}

subject("upgrading in place", () => {
  scenario(
    "children still restart, the command line says so, and bridges outlast the restart",
    async (world) => {
      const [server, plugin] = [addServer(world, "lab"), addPlugin(world, "notes")];
      const client = await connect(world);
      const old = world.connect();
      await old.reaches(plugin.id, "running");
      assert.equal((await world.run(["status"])).stderr, "");

      upgrade(world);

      for (const child of [server, plugin]) {
        await old.crashAndRecover(child.id);
        await client.echoes(child, "old daemon");
      }
      await old.install(world.pluginSource("fresh"));
      await old.reaches("plugin/fresh", "running");
      assertExit(await world.run(["status"]), 0, "mainstay restart");
      assertMentions(await world.output(["doctor"]), /version +warn.*mainstay restart/);
      const later = await connect(world);
      await later.echoes(server, "new bridge");
      assert.equal(later.wire.program.stderr, "");

      assertHas(await world.run(["restart"]), { code: 0, stderr: "" });

      const { pid, info } = world.connect();
      assert.deepEqual([isAlive(old.pid), readlinkSync(`/proc/${pid}/exe`)], [false, world.binary]);
      assert.equal(info.endpoint, old.info.endpoint);
      for (const each of [client, later]) await each.echoes(server, "new daemon");
      assert.equal((await world.run(["status"])).stderr, "");
    },
  );

  scenario("an old bridge starts the new program after a crash", async (world) => {
    const server = addServer(world, "lab");
    const client = await connect(world);
    upgrade(world);
    await world.connect().kill("SIGKILL");

    await client.echoes(server, "back");

    assert.equal(readlinkSync(`/proc/${world.connect().pid}/exe`), world.binary);
  });

  scenario("an earlier version is named, and a later one is left in peace", async (world) => {
    const { info } = await world.serve();
    const statusWith = (version) => {
      world.write("run/server.json", JSON.stringify({ ...info, version }));
      return world.run(["status", "--json"]);
    };
    const outcome = await statusWith("0.0.1");
    assertExit(outcome, 0, "0.0.1", info.version, "mainstay restart");
    assert.equal(JSON.parse(outcome.stdout).daemon.pid, info.pid);
    assert.equal((await statusWith("999.0.0")).stderr, "");
  });

  scenario("restart starts a daemon if none runs, and works while a client keeps calling", async (world) => {
    const server = addServer(world, "lab");
    await world.output(["restart"]);
    const [first, client] = [world.connect(), await connect(world)];

    const restart = world.launch(["restart"]);
    while (restart.running) await client.refusal(server.tool("fail"), { text: "busy" });

    assertExit(await restart.finished(), 0);
    await client.echoes(server, "after");
    assert.notEqual(world.connect().pid, first.pid);
  });
});
