// The samples of Rig's plugin guide, on the Node that runs this file and on $MAINSTAY_NODE24 if that is set.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readlinkSync, realpathSync } from "node:fs";
import { dirname } from "node:path";
import { installPackage } from "../sdk/support/package.mjs";
import { prompts } from "../sessions/support/journal.mjs";
import { call, openStage } from "../sessions/support/stage.mjs";
import { assertExit, assertHas, assertMentions } from "../support/assertions.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { App } from "./support/apps.mjs";
import { DEV_COMMAND, ENTRY, MANIFEST, SURFACE, TOOLS } from "./support/guide.mjs";

const NODES = new Set(
  [process.execPath, process.env.MAINSTAY_NODE24].filter(Boolean).map((path) => realpathSync(path)),
);
const SEED = '{"projects": [{"id": "p", "name": "Seeded", "path": "/seeded"}]}';
const TELL_LISTENERS = 'process.on("newListener", (name) => console.log("Listening for", name));\n';

for (const node of NODES) {
  function onThisNode(name, body) {
    scenario(name, (world) => {
      world.env.PATH = `${dirname(node)}:${dirname(world.binary)}:/usr/bin:/bin`;
      world.writeProfile();
      return body(world);
    });
  }

  /** Installs the files in a daemon that knows one project, and returns the stage and the running child. */
  async function install(world, folder, recipe) {
    const stage = await openStage(world);
    await stage.project();
    await stage.daemon.install(world.pluginSource(folder, recipe));
    const child = await stage.daemon.reaches(`plugin/${folder}`, "running");
    assert.deepEqual([readlinkSync(`/proc/${child.pid}/exe`), child.generation], [node, 1]);
    return { stage, daemon: stage.daemon, child };
  }

  subject(`the guide on Node ${execFileSync(node, ["--version"], { encoding: "utf8" }).trim()}`, () => {
    onThisNode("its manifest and entry file count the projects, and stay until stopped", async (world) => {
      const files = { "happy.plugin.json": MANIFEST, "index.ts": `${TELL_LISTENERS}${ENTRY}` };
      const { daemon, child } = await install(world, "project-counter", { files });

      await daemon.logged(child.id, "Rig has 1 projects.");
      assertHas(await daemon.plugin("project-counter"), { name: "Project Counter", statusMessage: "Ready." });
      await daemon.assertUntouched(child);
      // The sample listens only after `ready` has been answered: for SIGTERM first, then for SIGINT.
      await daemon.logged(child.id, "Listening for SIGINT");
      process.kill(child.pid, "SIGTERM");
      assertHas((await daemon.reaches(child.id, "stopped")).lastExit, { code: 0 });
    });

    onThisNode("its tool reaches a session under the name that it gives", async (world) => {
      const recipe = { manifest: { name: "Project Tools" }, files: { "index.ts": TOOLS } };
      const { stage } = await install(world, "project-tools", recipe);
      const chat = await stage.create({ permissionMode: "full_access" });

      const text = await chat.reply([
        call("mcp__Project_Tools___Catalog__list_projects"),
        "@say {{result.0.path}}",
      ]);

      assert.equal(text, stage.cwd);
    });

    onThisNode("every call of its SDK surface works", async (world) => {
      const { daemon } = await install(world, "surface", { files: { "index.ts": SURFACE } });

      assertMentions(
        (await (await App.listed(daemon, "surface:board")).read("index.html")).text,
        "<h1>Board</h1>",
      );
      await eventually("the message", () => prompts(world)[0].includes("Hello from a plugin."));
      assertHas((await daemon.get("/projects")).workspaces[0], { name: "Mend" });
    });

    for (const runner of ["node_modules/.bin/happy-plugin", "mainstay plugins"]) {
      onThisNode(`its dev command runs through ${runner}`, async (world) => {
        // The command names a server that the guide's sample calls "Catalog".
        const files = {
          "index.ts": TOOLS.replace('"Catalog"', '"Project tools"'),
          "happy.plugin.dev.json": SEED,
        };
        const cwd = world.pluginSource("project-tools", { files });
        if (runner.startsWith("node_modules")) installPackage(cwd);

        const outcome = await world
          .spawn("/bin/sh", ["-c", DEV_COMMAND.replace("happy-plugin", runner)], { cwd })
          .finished();

        assertExit(outcome, 0);
        assertMentions(
          outcome.stdout,
          "[fake Happy] GET /projects",
          '"tool": "list_projects"',
          /"result".*Seeded/s,
        );
      });
    }
  });
}
