// `mainstay uninstall`: what is undone, what is deleted, and what is never touched.

import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { join, relative } from "node:path";
import { envelope } from "../bundles/support/sessions.mjs";
import { connect } from "../endpoint/support/client.mjs";
import { commit } from "../sessions/support/git.mjs";
import { staged } from "../sessions/support/rules.mjs";
import { assertExit, assertHas, assertMentions, assertOmits } from "../support/assertions.mjs";
import { addPlugin } from "../support/cast.mjs";
import { readText, writeFile, writeTree } from "../support/files.mjs";
import { isAlive } from "../support/processes.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import {
  AGENTS,
  giveServers,
  livedInSettings,
  moveIn,
  pretty,
  program,
  userFile,
} from "./support/settings.mjs";
import { addGuarded } from "./support/sign-in.mjs";
import { fakeSystemd } from "./support/systemd.mjs";

function filesUnder(folder) {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true }).filter(
    (it) => it.isFile() || it.isSymbolicLink(),
  );
  return entries.map((it) => relative(folder, join(it.parentPath ?? it.path, it.name))).sort();
}

const contents = (folder) =>
  Object.fromEntries(filesUnder(folder).map((it) => [it, readText(join(folder, it))]));

subject("uninstall", () => {
  scenario("fails, and purges nothing, while hooks are in a file that is broken", async (world) => {
    await world.output(["start"]);
    await world.output(["hooks", "install", "claude"]);
    const file = join(world.env.HOME, ".claude/settings.json");
    writeFile(file, readText(file).replace("{", "{,"));

    assertExit(await world.run(["uninstall", "--purge"]), 1, file);

    assert.ok(existsSync(world.path("state/mainstay.sqlite")));
  });

  scenario("gives back a file that got its hooks before its servers were connected", async (world) => {
    const settings = livedInSettings("gemini", { lab: program("lab") }).replace(",\n}", "\n}");
    writeFile(userFile(world, "gemini"), settings);
    const before = contents(world.env.HOME);
    await world.output(["hooks", "install"]);
    await moveIn(world, "gemini");

    await world.output(["uninstall"]);

    assert.deepEqual(contents(world.env.HOME), before);
  });

  scenario("gives back the home directory as it was, stops the daemon, and keeps the data", async (world) => {
    fakeSystemd(world);
    for (const agent of AGENTS)
      writeFile(userFile(world, agent), livedInSettings(agent, { lab: program("lab") }));
    // Gemini allows comments, but would not load hooks from a file with a trailing comma.
    writeFile(userFile(world, "gemini"), readText(userFile(world, "gemini")).replace(",\n}", "\n}"));
    const hooks = { Stop: [{ hooks: [{ type: "command", command: "say done" }] }] };
    writeFile(join(world.env.HOME, ".claude/settings.json"), pretty({ model: "large", hooks }));
    const before = contents(world.env.HOME);
    for (const agent of AGENTS) await moveIn(world, agent);
    await world.output(["hooks", "install"]);
    await world.output(["service", "install"]);
    const [movedIn, daemon, client] = [contents(world.env.HOME), world.connect(), await connect(world)];

    const plan = await world.output(["uninstall", "--purge", "--dry-run"]);
    assertMentions(plan, "restore lab", "hooks", "mainstay.service", "stop the daemon", "mainstay.sqlite");
    assert.deepEqual([contents(world.env.HOME), isAlive(daemon.pid)], [movedIn, true]);

    await world.output(["uninstall"]);

    assert.deepEqual(contents(world.env.HOME), before);
    await assert.rejects(client.names());
    assert.deepEqual([isAlive(daemon.pid), existsSync(world.path("run/server.json"))], [false, false]);
    for (const kept of ["state/mainstay.sqlite", "config/mainstay.toml"])
      assert.ok(existsSync(world.path(kept)));
    assert.deepEqual(await world.json(["uninstall"]), { done: [] });
  });

  scenario(
    "--purge deletes all that is Mainstay's, and nothing of Rig's, RimZ's or the user's",
    async (world) => {
      const theirs = {
        "state/sessions.sqlite": "Rig's",
        "state/runtime.toml": "# Rig's\n",
        "state/logs/rig.log": "Rig's",
        "agents.d/mine/README.md": "RimZ's",
        "workspaces/shop/fix/notes.md": "the user's",
        "data/notes/notes.json": "a plugin's",
      };
      writeTree(world.path(), theirs);
      const plugin = addPlugin(world, "notes");
      assertExit(await (await addGuarded(world)).login(), 0);
      const kept = filesUnder(world.path()).filter((file) => !file.startsWith("state/logins"));
      giveServers(world, "claude", { local: program("local") });
      await moveIn(world, "claude");
      await world.connect().reaches(plugin.id, "running");
      await world.output(["open", "--print"]);

      await world.output(["uninstall", "--purge"]);

      const isPluginsOwn = (file) =>
        file.startsWith("data/notes/") || file === "state/plugins/notes/plugin.log";
      const left = filesUnder(world.path()).filter((file) => kept.includes(file) || !isPluginsOwn(file));
      assert.deepEqual(left, kept);
      assertHas(contents(world.path()), theirs);
    },
  );

  scenario(
    "a file that cannot be restored costs no other its turn, and holds back the purge",
    async (world) => {
      const files = ["claude", "codex"].map((agent) => giveServers(world, agent, { lab: program("lab") }));
      const before = files.map(readText);
      for (const agent of ["claude", "codex"]) await moveIn(world, agent);
      const connected = readText(files[0]);
      writeFile(files[0], "{{");

      assertExit(await world.run(["uninstall", "--purge"]), 1, files[0]);
      assert.deepEqual(files.map(readText), ["{{", before[1]]);

      writeFile(files[0], connected);
      await world.output(["uninstall", "--purge"]);
      assert.deepEqual(files.map(readText), before);
    },
  );

  staged("names the agents to restart, and each worktree with work in it", async (stage) => {
    const { world } = stage;
    const project = await stage.project();
    const [dirty, ahead, clean] = await Promise.all(
      ["dirty", "ahead", "clean"].map((name) => stage.workspace(project, { name })),
    );
    writeFile(join(dirty.path, "draft.md"), "Not committed.");
    commit(ahead.path, { "done.md": "Not merged." });
    await world.output(["hooks", "install", "codex"]);
    await stage.daemon.request("POST", "/hooks/scriptbot", envelope("turn_start", { cwd: stage.cwd }));

    const said = await world.output(["uninstall", "--purge"]);

    assertMentions(said, "Restart any open session of codex, scriptbot", `open in ${stage.cwd}`);
    assertMentions(said, `${dirty.path}: it has uncommitted work`, `${ahead.path}: it has commits`);
    assertOmits(said, clean.path);
    assert.ok(existsSync(join(dirty.path, "draft.md")));
  });

  staged("counts the sessions that are open in a folder, in one sentence", async (stage) => {
    for (const session_id of ["s1", "s2"]) {
      const event = envelope("turn_start", { session_id, cwd: stage.cwd });
      await stage.daemon.request("POST", "/hooks/scriptbot", event);
    }

    const { leftToDo } = await stage.world.json(["uninstall"]);

    assert.deepEqual(leftToDo.slice(1), [`2 sessions of scriptbot are open in ${stage.cwd}.`]);
  });

  scenario("asks for a restart only where a session may be open", async (world) => {
    for (const agent of ["claude", "cursor"]) giveServers(world, agent, { lab: program("lab") });
    await moveIn(world, "claude");
    await world.output(["hooks", "install", "claude"]);
    assertOmits(await world.output(["uninstall", "--dry-run"]), "Restart");

    // No hook says whether Cursor is open.
    await moveIn(world, "cursor");
    assertMentions(await world.output(["uninstall"]), "Restart any open session of claude, cursor");
  });

  scenario("where nothing was installed, makes nothing", async (world) => {
    assert.deepEqual(await world.json(["uninstall", "--purge"]), { done: [] });
    assert.deepEqual([readdirSync(world.path()), filesUnder(world.env.HOME)], [[], [".profile"]]);
  });
});
