// Children that need the user although they are not `failed`, and the events of the daemon's other problems.

import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { addBundle } from "../bundles/support/bundles.mjs";
import { connect } from "../endpoint/support/client.mjs";
import { writeProject } from "../endpoint/support/servers.mjs";
import { addGuarded } from "../moving/support/sign-in.mjs";
import { assertMentions } from "../support/assertions.mjs";
import { addServer, KINDS, unrulyServer } from "../support/cast.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";

async function checkOf(world, id) {
  const { stdout } = await world.run(["doctor", "--json"]);
  return JSON.parse(stdout).checks.find(({ name }) => name === id);
}

subject("a child that needs attention", () => {
  for (const { noun, add } of KINDS) {
    scenario(`a ${noun} that keeps dying is named with its cause, until it is restarted`, async (world) => {
      const member = add(world, "docs");
      const daemon = await world.serveWith(member);
      await daemon.crashAndRecover(member.id);
      assert.equal((await daemon.crashAndRecover(member.id)).attention, undefined);
      // Keeps the concern from ending by itself, however slow the machine is.
      world.configureTimings({ "supervision.stable_after_sec": 600 });
      await daemon.reload();

      assertMentions((await daemon.crashAndRecover(member.id)).attention, "keeps failing", "SIGKILL");

      assertMentions(await world.output(["status"]), /running.*keeps failing.*SIGKILL/);
      const check = await checkOf(world, member.id);
      assert.equal(check.status, "fail");
      assertMentions(check.detail, "keeps failing", "SIGKILL", "mainstay logs");
      assert.equal((await daemon.control(member.id, "restart")).attention, undefined);
      assert.equal(await checkOf(world, member.id), undefined);
    });
  }

  scenario("deaths count though each generation was stable, and a calm ends the concern", async (world) => {
    world.configureTimings({ "supervision.stable_after_sec": 0.001 });
    const server = addServer(world, "docs");
    const daemon = await world.serveWith(server);
    const subscriber = await daemon.subscribe();

    for (let death = 0; death < 3; death++) await daemon.crashAndRecover(server.id);

    await subscriber.seesChild(server.id, ({ attention }) => attention?.includes("keeps failing"));
    await subscriber.seesChild(server.id, ({ generation, attention }) => generation === 4 && !attention);
  });

  scenario("a server that hangs at its start is named until it is ready", async (world) => {
    world.configureTimings({ "supervision.hang_timeout_sec": 0.5 });
    const daemon = await world.serve();
    const subscriber = await daemon.subscribe();
    const server = addServer(world, "docs", ["gated"], { startup_timeout_sec: 600 });

    const { state } = await subscriber.seesChild(server.id, ({ attention }) => attention);

    assert.equal(state, "starting");
    assertMentions(await world.output(["status"]), /starting.*has not become ready in 0.5 s/);
    assert.equal((await checkOf(world, server.id)).status, "warn");
    server.openGate();
    assert.equal((await daemon.reaches(server.id, "running")).attention, undefined);
  });

  scenario("a start that follows a failed one says why that failed", async (world) => {
    const server = addServer(world, "docs", ["gated"], { startup_timeout_sec: 600 });
    const daemon = await world.serve();
    await server.notes("start");

    process.kill(await eventually("a pid", async () => (await daemon.child(server.id)).pid), "SIGKILL");

    const { attention } = await daemon.reaches(server.id, "starting", { after: 1 });
    assertMentions(attention, "has not become ready", "SIGKILL");
    assert.equal((await checkOf(world, server.id)).status, "fail");
  });
});

subject("a problem has an event when it comes and when it goes, with nobody asking", () => {
  /** `cause` brings the problem about, and returns a function that mends it. */
  function announces(name, mention, cause) {
    scenario(name, async (world) => {
      const daemon = await world.serve();
      const subscriber = await daemon.subscribe();
      const isMeant = (problem) => problem.includes(mention);

      const mend = await cause(world, daemon);
      const { data } = await subscriber.sees("problems_changed", ({ added }) => added.some(isMeant));
      assert.ok(data.problems.some(isMeant));

      await mend();
      const over = await subscriber.sees("problems_changed", ({ removed }) => removed.some(isMeant));
      assert.deepEqual(over.data.problems, []);
    });
  }

  announces("an invalid file", "no_such_key", (world) => {
    world.write("config/mainstay.toml", "no_such_key = 1\n");
    return () => rmSync(world.path("config/mainstay.toml"));
  });

  announces("a project's server that is not trusted", "is not trusted", async (world) => {
    const cwd = writeProject(world, "shop", { docs: unrulyServer(world, "docs").entry });
    const client = await connect(world, { cwd });
    return () => client.wire.close();
  });

  announces("a tool whose name another server has taken", "is withheld", (world) => {
    addServer(world, "a.b");
    addServer(world, "a_b");
    return () => world.configureServers({ a_b: undefined });
  });

  scenario("a plugin that could not be loaded at the start", async (world) => {
    world.preinstall("notes", { files: { "happy.plugin.json": "{" } });
    const daemon = await world.serve();
    assertMentions((await world.json(["status"])).problems[0], "is not loaded");
    const subscriber = await daemon.subscribe();

    await world.output(["plugins", "uninstall", "notes"]);

    await subscriber.sees("problems_changed", ({ problems }) => problems.length === 0);
  });

  announces("a bundle that cannot be loaded", "An agent bundle", async (world, daemon) => {
    const folder = addBundle(world, { files: { "agent.toml": "protocol =" } });
    await daemon.reload();
    return () => {
      rmSync(folder, { recursive: true });
      return daemon.reload();
    };
  });

  announces("a server that needs a login", "needs a login", async (world) => {
    const { login } = await addGuarded(world);
    return login;
  });
});
