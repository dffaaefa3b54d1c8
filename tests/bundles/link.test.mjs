// `mainstay-link`, the small program that runs hooks and bridges.

import assert from "node:assert/strict";
import { readlinkSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { connect } from "../endpoint/support/client.mjs";
import { addLocal } from "../endpoint/support/servers.mjs";
import { assertExit, assertHas, assertMentions, assertOmits } from "../support/assertions.mjs";
import { readText } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { recording } from "./support/recordings.mjs";
import { finishWith, SILENT_SUCCESS, sessions } from "./support/sessions.mjs";

const linkOf = (world) => `${world.binary}-link`;

async function installedHook(world) {
  await world.output(["hooks", "install", "claude"]);
  const settings = JSON.parse(readText(join(world.env.HOME, ".claude/settings.json")));
  return settings.hooks.SessionStart.flatMap(({ hooks }) => hooks.map(({ command }) => command));
}

async function runHook(world, command) {
  const [payload] = recording(world, "hooks-claude");
  assert.deepEqual(await finishWith(world.spawn("/bin/sh", ["-c", command]), payload), SILENT_SUCCESS);
  return { kind: "claude", sessionId: payload.session_id };
}

async function doctor(world) {
  return (await world.launch(["doctor"]).finished()).stdout;
}

/** The file that the world's only bridge runs. */
function bridgeProgram(world) {
  const bridge = world.processes().find(({ command }) => command.endsWith("mcp serve"));
  return readlinkSync(`/proc/${bridge.pid}/exe`);
}

subject("mainstay-link", () => {
  scenario("an installed hook runs it, and it brings back a daemon that was killed", async (world) => {
    const [command] = await installedHook(world);
    assertMentions(command, `${linkOf(world)} hooks feed`);
    const dead = await world.serve();
    await dead.kill("SIGKILL");

    const expected = await runHook(world, command);

    const daemon = await world.successorOf(dead);
    assertHas((await sessions(daemon))[0], expected);
    assert.equal(readlinkSync(`/proc/${daemon.pid}/exe`), world.binary);
  });

  scenario(
    "hooks that were installed without it go on working, until an install moves them to it",
    async (world) => {
      renameSync(linkOf(world), world.scratch("aside"));
      const [command] = await installedHook(world);
      assertMentions(command, `${world.binary} hooks feed`);
      assertMentions(await doctor(world), /link.*no mainstay-link/);
      renameSync(world.scratch("aside"), linkOf(world));

      const expected = await runHook(world, command);

      assertHas((await sessions(await world.serve()))[0], expected);
      assertOmits(await doctor(world), "hooks install", "no mainstay-link");
      assert.deepEqual(await installedHook(world), [command.replace(world.binary, linkOf(world))]);
    },
  );

  scenario("any other command is left to mainstay", async (world) => {
    const version = await world.spawn(linkOf(world), ["--version"]).finished();
    assert.equal(version.stdout, await world.output(["--version"]));
    assertExit(await world.spawn(linkOf(world), ["hooks", "feed", "--sauce", "x"]).finished(), 2);
  });

  scenario("a bridge becomes it", async (world) => {
    const server = addLocal(world, "lab");
    await (await connect(world)).echoes(server, "hello");
    assert.equal(bridgeProgram(world), linkOf(world));
  });

  scenario("without it, mainstay is the bridge", async (world) => {
    rmSync(linkOf(world));
    const server = addLocal(world, "lab");
    await (await connect(world)).echoes(server, "hello");
    assert.equal(bridgeProgram(world), world.binary);
  });
});
