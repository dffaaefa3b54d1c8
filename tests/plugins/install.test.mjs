// Installing, replacing and uninstalling plugins, and finding them at start.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import { assertHas, assertMentions, assertStatus } from "../support/assertions.mjs";
import { addPlugin, unrulyPlugin } from "../support/cast.mjs";
import { readText, writeFile } from "../support/files.mjs";
import { PROMPT_ONLY } from "../support/plugins.mjs";
import { isAlive } from "../support/processes.mjs";
import { scenario, subject } from "../support/scenario.mjs";

function promptOnly(world, name, manifest, files) {
  return world.pluginSource(name, { manifest: { ...PROMPT_ONLY, ...manifest }, files });
}

/** A plugin of many files, each of which holds the version that it belongs to. */
function edition(world, version) {
  const parts = Array.from({ length: 200 }, (_, index) => [`parts/${index}`, version]);
  return promptOnly(world, "notes", { version }, Object.fromEntries(parts));
}

async function assertWholeEdition(world, daemon) {
  const { version, directory } = await daemon.listsPlugin("notes", { status: "running" });
  const parts = readdirSync(join(directory, "parts")).map((name) => readText(join(directory, "parts", name)));
  assert.deepEqual(parts, Array(200).fill(version));
  const { plugins, failures } = await daemon.get("/plugins");
  assert.deepEqual([plugins.length, failures], [1, []]);
  const everything = readdirSync(world.path("state"), { recursive: true });
  assert.equal(everything.filter((name) => name.endsWith("/parts")).length, 1, "no staged copy is left");
  return version;
}

subject("installing a plugin", () => {
  scenario("from its installed folder keeps what an install does not copy", async (world) => {
    const files = { ".git/HEAD": "History.", "node_modules/a/index.js": "" };
    const folder = world.preinstall("notes", { manifest: PROMPT_ONLY, files });
    const inner = world.preinstall("notes/drafts/notes", { manifest: PROMPT_ONLY });
    const daemon = await world.serve();

    assertHas(await daemon.install(folder), { classification: "reinstall" });
    assertMentions(assertStatus(await daemon.tryInstall(inner), 422).error.message, "inside");

    for (const [name, text] of Object.entries(files)) assert.equal(readText(join(folder, name)), text);
    await daemon.listsPlugin("notes", { status: "running" });
  });

  scenario("SIGKILL at any moment leaves the old plugin or the new one, whole", async (world) => {
    const sources = { "1.0.0": edition(world, "1.0.0"), "2.0.0": edition(world, "2.0.0") };
    let daemon = await world.serve();
    await daemon.install(sources["1.0.0"]);
    const began = performance.now();
    let { version } = await daemon.install(sources["2.0.0"]);
    const duration = performance.now() - began;

    // The kills are spread over the time that an install takes. Wherever one lands is fair.
    for (const fraction of [0.1, 0.3, 0.5, 0.65, 0.8, 0.9, 1, 1.2]) {
      const next = version === "1.0.0" ? "2.0.0" : "1.0.0";
      const answer = daemon.tryInstall(sources[next]).catch(() => undefined);
      await pause(duration * fraction);
      await daemon.kill("SIGKILL");
      daemon = await world.serve();
      version = await assertWholeEdition(world, daemon);
      if ((await answer)?.status === 201) assert.equal(version, next, "an acknowledged install lasts");
    }
  });

  scenario("installs of one plugin at the same time leave one of them, whole", async (world) => {
    const sources = ["1.0.0", "2.0.0", "3.0.0", "4.0.0"].map((version) => edition(world, version));
    const daemon = await world.serve();

    const installed = await Promise.all(sources.map((source) => daemon.install(source)));

    assert.equal(installed.filter((plugin) => plugin.classification === "fresh-install").length, 1);
    await assertWholeEdition(world, daemon);
  });

  scenario("it runs when the answer comes, from a copy, and is announced", async (world) => {
    const source = world.pluginSource("My Plugin (v2)", { manifest: { name: "Mine" } });
    const daemon = await world.serve();
    const subscriber = await daemon.subscribe();

    const installed = await daemon.install(source);

    assert.deepEqual(installed, {
      name: "Mine",
      folder: "my-plugin-v2",
      description: "A plugin made by a test.",
      version: "0.0.0",
      directory: world.path("state/plugins/my-plugin-v2"),
      classification: "fresh-install",
    });
    assertHas(await daemon.plugin("my-plugin-v2"), { status: "running", statusMessage: "Ready." });
    const { data } = await subscriber.sees("plugins_changed", (change) => change.installation);
    assert.deepEqual([data.installation, data.plugins[0].status], [installed, "running"]);
    rmSync(source, { recursive: true });
    assertHas(await daemon.control("plugin/my-plugin-v2", "restart"), { state: "running" });
  });

  scenario("the copy leaves out tooling folders, logs and special files", async (world) => {
    const source = promptOnly(world, "notes", undefined, {
      ".git/HEAD": "",
      ".runtime/state": "",
      ".env.example": "",
      "node_modules/.bin/tool": { link: "../tool/cli.js" },
      "lib/node_modules/left/index.js": "",
      "lib/plugin.log": "",
      "lib/kept.js": "",
    });
    execFileSync("mkfifo", [join(source, "lib/pipe")]);

    const { directory } = await (await world.serve()).install(source);

    const copied = readdirSync(directory, { recursive: true }).sort();
    assert.deepEqual(copied, [
      ".env.example",
      "happy.plugin.json",
      "icon.png",
      "index.ts",
      "lib",
      "lib/kept.js",
    ]);
  });

  scenario("it is classified by version precedence, and never refused for its version", async (world) => {
    const daemon = await world.serve();
    const steps = [
      ["1.9.0", "fresh-install"],
      ["1.10.0", "upgrade"],
      ["1.10.0+build.2", "reinstall"],
      ["1.10.0-rc.1", "downgrade"],
    ];

    for (const [version, classification] of steps) {
      assertHas(await daemon.install(promptOnly(world, "notes", { version })), { version, classification });
    }
  });

  scenario("an upgrade stops the old process, replaces every file and keeps the data", async (world) => {
    const daemon = await world.serveInstalled("notes", { files: { "obsolete.js": "" } });
    const old = await daemon.child("plugin/notes");
    const data = writeFile(world.path("data/notes/notes.txt"), "precious");
    const next = unrulyPlugin(world, "notes", [], { version: "2.0.0" });

    assertHas(await daemon.install(next.source), { classification: "upgrade" });

    assert.ok(!isAlive(old.pid));
    assertHas(await daemon.child(next.id), { state: "running", generation: old.generation + 1 });
    assert.equal(await daemon.ask(next.tool("echo"), { text: "new code" }), "new code");
    assert.ok(!existsSync(world.path("state/plugins/notes/obsolete.js")));
    assert.equal(readText(data), "precious");
  });

  scenario("a failed start is still an install, and a reinstall tries again at once", async (world) => {
    const plugin = unrulyPlugin(world, "notes", ["crash-at-start"]);
    const daemon = await world.serve();

    assertHas(await daemon.install(plugin.source), { classification: "fresh-install" });
    assertMentions((await daemon.listsPlugin("notes", { status: "failed" })).error, "exited with code 3");

    plugin.become();
    await daemon.install(plugin.source);
    const { status, error } = await daemon.plugin("notes");
    assert.deepEqual([status, error], ["running", undefined]);
  });

  scenario("a bad request is told apart from a bad source", async (world) => {
    const daemon = await world.serve();
    const cases = [
      [400, "invalid_request", "{ not JSON"],
      [400, "invalid_request", {}],
      [400, "invalid_request", { sourceDirectory: "relative/folder" }],
      [400, "invalid_request", { sourceDirectory: promptOnly(world, "notes"), force: true }],
      [413, "invalid_request", { sourceDirectory: `/${"x".repeat(66_000)}` }],
      [422, "install_failed", { sourceDirectory: world.scratch("absent") }],
      [422, "install_failed", { sourceDirectory: writeFile(world.scratch("file"), "") }],
      [422, "install_failed", { sourceDirectory: promptOnly(world, "(語)") }],
    ];

    for (const [status, code, body] of cases) {
      const { error } = assertStatus(await daemon.request("POST", "/plugins", body), status);
      assert.deepEqual(error, { code, message: String(error.message) });
    }
    assert.deepEqual((await daemon.get("/plugins")).plugins, []);
  });
});

subject("uninstalling a plugin", () => {
  scenario("a broken one goes by its folder, although another has that name", async (world) => {
    const broken = world.preinstall("notes", { manifest: { ...PROMPT_ONLY, version: "none" } });
    const sound = world.preinstall("notes-v2", { manifest: { ...PROMPT_ONLY, name: "Notes" } });
    const daemon = await world.serve();
    assert.equal((await daemon.get("/plugins")).failures.length, 1);

    assertStatus(await daemon.request("DELETE", "/plugins/notes"), 200);

    assert.deepEqual([existsSync(broken), existsSync(sound)], [false, true]);
  });

  scenario("its process, tools and code go, and its data stays", async (world) => {
    const plugin = addPlugin(world, "notes", ["forking"]);
    const daemon = await world.serveWith(plugin);
    const subscriber = await daemon.subscribe();

    const answer = assertStatus(await daemon.request("DELETE", "/plugins/notes"), 200);

    assert.deepEqual(answer, { plugin: { name: "notes", folder: "notes", dataDirectory: plugin.directory } });
    assert.equal(world.processes().length, 1);
    assert.deepEqual([await daemon.children(), await daemon.toolNames()], [[], []]);
    assert.ok(!existsSync(world.path("state/plugins/notes")));
    assert.equal(plugin.count("start"), 1);
    await subscriber.sees("plugins_changed", (data) => data.plugins.length === 0);
    await subscriber.sees("supervisor_changed", (data) => data.removed === plugin.id);
  });

  scenario("it is found by name in any case, and only once", async (world) => {
    const daemon = await world.serveInstalled("notes", { manifest: { ...PROMPT_ONLY, name: "My Notes" } });

    assertStatus(await daemon.request("DELETE", "/plugins/%20my%20NOTES"), 200);

    for (const name of ["notes", "..%2F..%2Fconfig"]) {
      const { error } = assertStatus(await daemon.request("DELETE", `/plugins/${name}`), 404);
      assert.equal(error.code, "plugin_not_found");
    }
  });

  scenario("that it was stopped is forgotten with it", async (world) => {
    const source = world.pluginSource("notes");
    const daemon = await world.serve();
    await daemon.install(source);
    await daemon.control("plugin/notes", "stop");
    assertStatus(await daemon.request("DELETE", "/plugins/notes"), 200);

    await daemon.install(source);

    assertHas(await daemon.plugin("notes"), { status: "running" });
  });
});

subject("finding plugins at start", () => {
  scenario("a broken one is listed with its fault, spares the others and can be removed", async (world) => {
    const good = addPlugin(world, "good");
    world.preinstall("broken", { manifest: { category: "games" } });
    world.preinstall(".hidden", { manifest: PROMPT_ONLY });
    const daemon = await world.serveWith(good);

    const { plugins, failures } = await daemon.get("/plugins");

    assert.deepEqual([plugins.length, failures.length, failures[0].folder], [1, 1, "broken"]);
    assertMentions(failures[0].error, "category");
    assertMentions((await world.json(["status"])).problems.join("\n"), "broken", "category");
    assertStatus(await daemon.request("DELETE", "/plugins/broken"), 200);
    assert.deepEqual((await daemon.get("/plugins")).failures, []);
  });

  scenario("the first 64 load, in order, and the rest are failures", async (world) => {
    const folders = Array.from({ length: 65 }, (_, index) => `plugin-${100 + index}`);
    for (const folder of folders) world.preinstall(folder, { manifest: PROMPT_ONLY });

    const { plugins, failures } = await (await world.serve()).get("/plugins");

    const listed = [...plugins, ...failures].map((entry) => entry.folder);
    assert.deepEqual([listed, failures.length], [folders, 1]);
    assertMentions(failures[0].error, "64");
  });
});
