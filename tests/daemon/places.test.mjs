// Where the daemon keeps its files, and who may read them.

import assert from "node:assert/strict";
import { chownSync, existsSync, mkdirSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { assertExit, assertHas, assertMentions } from "../support/assertions.mjs";
import { unrulyServer } from "../support/cast.mjs";
import { readText, writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { serversToml } from "../support/toml.mjs";
import { IS_ROOT } from "../support/world.mjs";

const PROJECT_TOOLS = { fixture: "project-tools", manifest: { name: "Project Tools" } };
const LIST_PROJECTS = "mcp__Project_Tools___Catalog__list_projects";

function modeOf(path) {
  return (statSync(path).mode & 0o777).toString(8);
}

/** Leaves MAINSTAY_HOME out, and returns the default server directory. */
function useDefaultPlaces(world) {
  delete world.env.MAINSTAY_HOME;
  return join(world.env.TMPDIR, `rig-${process.getuid()}`);
}

subject("places", () => {
  scenario("the server directory is private and describes the daemon", async (world) => {
    const daemon = await world.serve();

    assert.equal(modeOf(world.path("run")), "700");
    for (const file of ["run/token", "run/server.json", "run/server.sock", "state/mainstay.token"]) {
      assert.equal(modeOf(world.path(file)), "600", file);
    }
    assert.match(readText(world.path("run/token")), /^[\w-]{43}\n$/);
    assertHas(daemon.info, { pid: daemon.program.pid, socketPath: world.path("run/server.sock") });
    assert.match(daemon.info.endpoint, /^http:\/\/127\.0\.0\.1:\d+$/);
    assert.match(daemon.info.startedAt, /^\d{4}-\d\d-\d\dT[\d:.]+Z$/);
    assertMentions(await world.output(["--version"]), daemon.info.version);
  });

  scenario("with MAINSTAY_HOME nothing is written anywhere else", async (world) => {
    const daemon = await world.serveInstalled("tools", PROJECT_TOOLS);

    assertHas(await daemon.plugin("tools"), {
      directory: world.path("state/plugins/tools"),
      dataDirectory: world.path("data/tools"),
    });
    assert.deepEqual(readdirSync(world.env.HOME), [".profile"]);
    assert.deepEqual(readdirSync(world.env.TMPDIR), []);
  });

  scenario("by default Rig's places are used and Rig's own files are left alone", async (world) => {
    const home = (path) => join(world.env.HOME, path);
    const serverDirectory = useDefaultPlaces(world);
    const server = unrulyServer(world, "docs");
    writeFile(home("happy/config/happy.toml"), serversToml({ docs: server.entry }));
    const sessions = writeFile(home(".happy/rig/sessions.sqlite"), "not ours");

    const daemon = await world.serve({ serverDirectory });
    await daemon.install(world.pluginSource("tools", PROJECT_TOOLS));

    await daemon.reaches(server.id, "running");
    await daemon.listsPlugin("tools", {
      status: "running",
      directory: home(".happy/rig/plugins/tools"),
      dataDirectory: home("happy/plugins/tools"),
    });
    assert.ok(existsSync(home(".happy/rig/mainstay.sqlite")));
    assert.equal(readText(sessions), "not ours");
  });

  scenario("a client with another TMPDIR finds the daemon", async (world) => {
    const daemon = await world.serve({ serverDirectory: useDefaultPlaces(world) });
    const status = await world.json(["status"], { env: { TMPDIR: world.scratch() } });
    assert.equal(status.daemon.pid, daemon.pid);
  });

  scenario("each of Rig's variables wins over MAINSTAY_HOME for its own place", async (world) => {
    Object.assign(world.env, {
      RIG_HOME: world.scratch("managed"),
      RIG_CONFIGURATION_DIRECTORY: world.scratch("settings"),
      RIG_SERVER_DIRECTORY: world.scratch("server"),
      HAPPY_PLUGINS_DIRECTORY: world.scratch("code"),
      HAPPY_PLUGIN_DATA_DIRECTORY: world.scratch("writable"),
    });
    const server = unrulyServer(world, "docs");
    writeFile(world.scratch("settings/happy.toml"), serversToml({ docs: server.entry }));

    const daemon = await world.serve({ serverDirectory: world.scratch("server") });
    await daemon.install(world.pluginSource("tools", PROJECT_TOOLS));

    await daemon.reaches(server.id, "running");
    await daemon.listsPlugin("tools", {
      status: "running",
      directory: world.scratch("code/tools"),
      dataDirectory: world.scratch("writable/tools"),
    });
    assert.ok(existsSync(world.scratch("managed/mainstay.sqlite")));
  });

  scenario("a relative path in one of Rig's variables is refused by name", async (world) => {
    const env = { HAPPY_PLUGINS_DIRECTORY: "plugins" };
    assertExit(await world.run(["serve"], { env }), 1, "HAPPY_PLUGINS_DIRECTORY", "absolute");
  });

  for (const [description, ...folders] of [
    ["far deeper than a socket path may be", "deep".repeat(30), "deeper".repeat(20)],
    ["with spaces, quotes and URL characters", "Zoë's #1 home? 100%"],
  ]) {
    scenario(`a home ${description} works`, async (world) => {
      world.env.MAINSTAY_HOME = world.path(...folders);

      await world.output(["plugins", "install", world.pluginSource("tools", PROJECT_TOOLS)]);
      assertMentions(await world.output(["tools", "call", LIST_PROJECTS]), "Lighthouse");
      await world.output(["restart", "plugin/tools"]);
      assertMentions(await world.output(["tools", "call", LIST_PROJECTS]), "Lighthouse");
      await world.output(["shutdown"]);
    });
  }

  scenario(
    "a server directory that belongs to another user is refused",
    async (world) => {
      mkdirSync(world.path("run"), { mode: 0o700 });
      chownSync(world.path("run"), 65534, 65534);

      assertExit(await world.run(["serve"]), 1, world.path("run"));
      assert.deepEqual(readdirSync(world.path("run")), []);
    },
    { skip: !IS_ROOT && "only root can give a folder away" },
  );
});
