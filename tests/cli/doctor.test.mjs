// `mainstay doctor`: what it finds, with a daemon and without one.

import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { assertExit, assertMentions, assertOmits } from "../support/assertions.mjs";
import { addServer } from "../support/cast.mjs";
import { writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";

/** Runs `doctor`, checks its exit code against its checks, and returns those that are not ok. */
async function findings(world, env) {
  const outcome = await world.run(["doctor", "--json"], { env });
  const { checks } = JSON.parse(outcome.stdout);
  assertExit(outcome, checks.some((check) => check.status === "fail") ? 1 : 0);
  const faults = checks.filter((check) => check.status !== "ok");
  return faults.map(({ name, status, detail }) => `${status} ${name}: ${detail}`).join("\n");
}

subject("doctor", () => {
  scenario("a healthy set-up passes, and the text has every check", async (world) => {
    await world.serve();

    const { checks } = await world.json(["doctor"]);

    for (const { status } of checks) assert.match(status, /^(ok|warn)$/);
    assert.ok(checks.some(({ name }) => name.startsWith("sandbox")));
    assertMentions(await world.output(["doctor"]), process.versions.node, ...checks.map(({ name }) => name));
  });

  scenario("an invalid configuration fails, by file and key", async (world) => {
    const path = world.write("config/happy.toml", '[mcp_servers.docs]\ncommand = "true"\nargz = []\n');
    assertMentions(await findings(world), /^fail/m, path, "argz");
  });

  scenario("a missing Node is found, with the version to install", async (world) => {
    world.env.PATH = world.scratch();
    world.writeProfile();
    assertMentions(await findings(world), /node.*20\.6/i);
  });

  scenario("a missing mainstay-keeper is found", async (world) => {
    assertOmits(await findings(world), "keeper");
    rmSync(`${world.binary}-keeper`);
    assertMentions(await findings(world), /^warn keeper: .*mainstay-keeper/m);
  });

  scenario("a failed child is found", async (world) => {
    const server = addServer(world, "broken", ["crash-at-start"]);
    await (await world.serve()).reaches(server.id, "failed");
    assertMentions(await findings(world), server.id);
  });

  scenario("a kernel without a sandbox fails, with the setting that overrides it", async (world) => {
    const found = await findings(world, { MAINSTAY_LANDLOCK_ABI: "0" });
    assertMentions(found, /^fail sandbox.*allow_unsandboxed_plugins/m);
  });

  scenario("the sandbox is tried for real, as far as the kernel promises it", async (world) => {
    for (const env of [{}, { MAINSTAY_LANDLOCK_ABI: "1" }]) {
      const { checks } = await world.json(["doctor"], { env });
      assert.equal(checks.find(({ name }) => name === "sandbox trial").status, "ok");
    }
  });

  scenario("a Node that cannot run in the sandbox fails the trial", async (world) => {
    const script = `#!/bin/sh\necho ran >${world.scratch("log")} || exit 9\nexec ${process.execPath} "$@"\n`;
    writeFile(world.scratch("node"), script, 0o755);
    const found = await findings(world, { PATH: `${world.scratch()}:${world.env.PATH}` });
    assertMentions(found, /^fail sandbox trial: plugins will not start.*code 9/m);
  });

  scenario("Node is looked for where the daemon looks, not on the caller's PATH", async (world) => {
    await world.serve({ env: { PATH: world.scratch() } });
    assertMentions(await findings(world), /node.*20\.6/i);
  });
});
