// What opening a window starts, what stays, and whose catalog may answer for a server that does not run.

import assert from "node:assert/strict";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { git, repository } from "../sessions/support/git.mjs";
import { filesHolding } from "../sessions/support/views.mjs";
import { assertHas } from "../support/assertions.mjs";
import { CHECKOUT, readLines, writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { clockPasses, eventually } from "../support/wait.mjs";
import { connect } from "./support/client.mjs";
import { instancesOf, writeProject } from "./support/servers.mjs";

const MIRROR = join(CHECKOUT, "tests/endpoint/fixtures/mirror.mjs");
const LISTED_MS = 1000;

/** A daemon with one server that is set up as `mcp import` would. */
async function serveMirror(world, { traits = [], lazy = true } = {}) {
  const file = world.scratch("starts");
  world.configureServers({
    lab: { command: process.execPath, args: [MIRROR, file, ...traits], startup_timeout_sec: 40 },
  });
  world.write(
    "config/mainstay.toml",
    `supervision.listed_server_sec = ${LISTED_MS / 1000}\n[servers.lab]\nscope = "session"\nlazy = ${lazy}\n`,
  );
  const daemon = await world.serve();
  const shop = writeProject(world, "shop");
  const instances = () => instancesOf(daemon, { id: "mcp/lab" });
  return {
    instances,
    starts: () => readLines(file).length,
    break: () => writeFile(`${file}.broken`, ""),
    open: (options) => connect(world, { server: "lab", cwd: shop, ...options }),
    rests: () =>
      eventually("every instance to rest", async () =>
        (await instances()).every(({ state }) => state === "idle"),
      ),
  };
}

function withRoots(...folders) {
  const roots = () => folders.map((folder) => ({ uri: pathToFileURL(folder).href }));
  return { folders, answers: { "roots/list": () => ({ roots: roots() }) } };
}

subject("a server that was started to be listed", () => {
  scenario("ends without a call, stays listed, and starts again for one", async (world) => {
    const lab = await serveMirror(world);
    const window = await lab.open();
    const names = await window.names();
    await window.list("prompts");
    await window.request("logging/setLevel", { level: "info" });

    await lab.rests();

    const starts = lab.starts();
    assertHas((await lab.instances())[0], { state: "idle", restarts: 0 });
    assert.deepEqual([await window.names(), window.heard("tools/list_changed")], [names, []]);
    await window.ask("in_shop");
    assert.equal(lab.starts(), starts + 1);
  });

  scenario("leaves the tools that it added late for the next window", async (world) => {
    const lab = await serveMirror(world, { traits: ["late"] });
    await (await lab.open()).lists("late");
    await lab.rests();

    assert.ok((await (await lab.open()).names()).includes("late"));
    assert.equal(lab.starts(), 1);
  });

  for (const [reason, settings, isCalled] of [
    ["it has been called", {}, true],
    ["it speaks unasked", { traits: ["channel"] }, false],
    ["it is not lazy", { lazy: false }, false],
  ]) {
    scenario(`stays if ${reason}`, async (world) => {
      const lab = await serveMirror(world, settings);
      const window = await lab.open();
      await window.names();
      if (isCalled) await window.ask("in_shop");
      const [{ pid }] = await lab.instances();

      await clockPasses(Date.now() + 2 * LISTED_MS);

      assertHas((await lab.instances())[0], { state: "running", pid });
    });
  }
});

subject("the catalog of a server that has one client", () => {
  scenario("answers for that agent's next window, which starts nothing", async (world) => {
    const lab = await serveMirror(world);
    const inWindow = (id) => ({
      env: { TMUX_PANE: id, CLAUDE_CODE_SESSION_ID: id, PATH: `/tmp/codex-arg0${id}:${world.env.PATH}` },
    });
    const first = await lab.open(inWindow("1"));
    const names = await first.names();

    const next = await lab.open(inWindow("2"));

    assert.deepEqual([next.greeting, await next.names(), lab.starts()], [first.greeting, names, 1]);
  });

  scenario("is in no first list of another folder, environment or client", async (world) => {
    const lab = await serveMirror(world);
    await world.output(["tools", "list"], { cwd: world.scratch("shop") });
    const windows = [
      [{}, ["in_shop", "set_none", "for_test-client"]],
      [{ cwd: writeProject(world, "blog") }, ["in_blog", "set_none", "for_test-client"]],
      [{ env: { TOOLSET: "admin" } }, ["in_shop", "set_admin", "for_test-client"]],
      [{ agent: "other" }, ["in_shop", "set_none", "for_other"]],
      [{ capabilities: { sampling: {} } }, ["in_shop", "set_none", "for_test-client", "can_sampling"]],
    ];
    async function openEach() {
      for (const [options, names] of windows)
        assert.deepEqual(await (await lab.open(options)).names(), names);
    }

    await openEach();
    const starts = lab.starts();
    await openEach();

    assert.equal(lab.starts(), starts);
  });

  scenario("stands in for another client's only while the server cannot start", async (world) => {
    const lab = await serveMirror(world);
    const names = await (await lab.open()).names();
    lab.break();

    assert.deepEqual(await (await lab.open({ agent: "other" })).names(), names);
    assert.ok(lab.starts() > 1);
  });

  scenario("is put right when the client has other roots, if the server asked for them", async (world) => {
    const lab = await serveMirror(world, { traits: ["roots"] });
    await (await lab.open(withRoots("/shop"))).lists("root_shop");
    await lab.rests();
    const roots = withRoots("/shop");
    const window = await lab.open(roots);
    await eventually("the question for roots", () => window.questions.length === 1);
    assert.ok((await window.names()).includes("root_shop"));
    assert.equal(lab.starts(), 1);

    roots.folders.push("/notes");
    await window.notify("notifications/roots/list_changed");

    await window.hears("tools/list_changed");
    await window.lists("root_notes");
    await lab.rests();
    await (await lab.open(withRoots("/archive"))).lists("root_archive");
  });

  scenario("holds whatever the roots are, if it did not", async (world) => {
    const lab = await serveMirror(world);
    await (await lab.open(withRoots("/shop"))).names();

    const window = await lab.open(withRoots("/archive"));

    await eventually("the question for roots", () => window.questions.length === 1);
    await window.names();
    await lab.rests();
    assert.equal(lab.starts(), 1);
  });

  scenario("follows its agent into a worktree", async (world) => {
    const lab = await serveMirror(world, { traits: ["roots"] });
    const [project, worktree] = [repository(world), world.scratch("task")];
    git(project, "worktree", "add", worktree);
    const openIn = (cwd) => lab.open({ cwd, env: { CLAUDE_PROJECT_DIR: cwd }, ...withRoots(cwd) });
    await (await openIn(project)).names();
    await lab.rests();

    await (await openIn(worktree)).names();

    await lab.rests();
    assert.equal(lab.starts(), 1);
  });

  scenario("is not stored if it quotes a secret of that client's", async (world) => {
    const lab = await serveMirror(world);
    const env = { DATABASE_URL: "postgres://ada:marzipan-lighthouse@db/shop" };
    const definition = await (await lab.open({ env })).definition("in_shop");
    // Writes keep their order, so the first has had its turn once this one shows.
    await (await lab.open({ env: { TOOLSET: "harmless" } })).names();
    await eventually("the other catalog", () => filesHolding(world, "set_harmless").length > 0);

    assert.equal(definition.description, `Connects to ${env.DATABASE_URL}`);
    assert.deepEqual(filesHolding(world, "marzipan-lighthouse"), []);
  });
});
