// What clients read about plugins. Rig's client rejects any key or status that it does not know.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { assertHas, assertKeys, assertMentions, assertStatus } from "../support/assertions.mjs";
import { addPlugin } from "../support/cast.mjs";
import { PROMPT_ONLY } from "../support/plugins.mjs";
import { png } from "../support/png.mjs";
import { scenario, subject } from "../support/scenario.mjs";

function assertPluginShape(plugin) {
  const described = ["name", "author", "category", "description", "version", "icon", "apps"];
  const observed = ["folder", "directory", "dataDirectory", "status", "logAvailable"];
  assertKeys(plugin, [...described, ...observed], ["statusMessage", "error"]);
  assertKeys(plugin.icon, ["generation", "mediaType", "size"]);
  assert.match(plugin.status, /^(running|stopped|failed)$/);
}

async function readLog(daemon, name) {
  const { log } = await daemon.get(`/plugins/${name}/log`);
  assertKeys(log, ["name", "folder", "status", "source", "text", "truncated", "updatedAt"], ["error"]);
  return log;
}

subject("the plugin catalog", () => {
  scenario("it has exactly the keys that clients know", async (world) => {
    const daemon = await world.serveInstalled("notes");

    const catalog = await daemon.get("/plugins");

    assertKeys(catalog, ["cursor", "version", "plugins", "failures"]);
    assertPluginShape(catalog.plugins[0]);
    assertHas(catalog.plugins[0], {
      author: "Mainstay Tests",
      category: "utilities",
      version: "0.0.0",
      apps: [],
    });
  });

  scenario("a crashing plugin is stopped with an error between tries, then failed", async (world) => {
    const plugin = addPlugin(world, "notes");
    const daemon = await world.serveWith(plugin);
    const subscriber = await daemon.subscribe();
    plugin.become("crash-at-start");

    await daemon.killChild(plugin.id);

    await subscriber.sees("plugins_changed", (data) => data.plugins[0].status === "failed");
    const announced = subscriber.events.flatMap((event) => event.data.plugins ?? []);
    for (const entry of announced) assertPluginShape(entry);
    assert.ok(announced.some(({ status, error }) => status === "stopped" && /code 3/.test(error)));
  });

  scenario("status texts are announced, ending with the newest", async (world) => {
    const plugin = addPlugin(world, "notes");
    const daemon = await world.serveWith(plugin);
    const before = await daemon.get("/plugins");
    const subscriber = await daemon.subscribe();
    const texts = Array.from({ length: 30 }, (_, index) => `Step ${index + 1}`);

    await daemon.ask(plugin.tool("status"), { texts });

    const { data } = await subscriber.sees(
      "plugins_changed",
      (set) => set.plugins[0].statusMessage === "Step 30",
    );
    assert.ok(data.version > before.version);
    assert.deepEqual((await daemon.get("/plugins")).plugins, data.plugins);
  });

  scenario("an icon is served by its hash, and an old hash is stale", async (world) => {
    const recipe = (bytes) => ({ manifest: PROMPT_ONLY, files: { "icon.png": bytes } });
    const bytes = png(16);
    const daemon = await world.serveInstalled("notes", recipe(bytes));
    const generation = createHash("sha256").update(bytes).digest("hex");
    const fetchIcon = (folder) => daemon.request("GET", `/plugins/${folder}/generations/${generation}/icon`);

    assertHas(await daemon.plugin("notes"), {
      icon: { generation, mediaType: "image/png", size: bytes.length },
    });
    const response = await fetchIcon("notes");
    assert.deepEqual(
      [response.status, response.headers["content-type"], response.bytes],
      [200, "image/png", bytes],
    );
    assertMentions(response.headers["cache-control"], "max-age");
    assert.equal(assertStatus(await fetchIcon("absent"), 404).error.code, "plugin_not_found");

    await daemon.install(world.pluginSource("notes", recipe(png(17))));
    assert.equal(assertStatus(await fetchIcon("notes"), 409).error.code, "stale_generation");
  });

  scenario("a running plugin's log is its newest 16 KiB, in whole characters", async (world) => {
    const plugin = addPlugin(world, "notes");
    const daemon = await world.serveWith(plugin);
    await daemon.logged(plugin.id, "hello from");
    assertHas(await readLog(daemon, "NOTES"), { status: "running", source: "current_run", truncated: false });

    await daemon.ask(plugin.tool("print"), { text: `${"語".repeat(10_000)}the end\n` });
    await daemon.logged(plugin.id, "the end");

    const { text, truncated } = await readLog(daemon, "notes");
    assert.match(text, /^語+the end\n$/);
    assert.ok(truncated && Buffer.byteLength(text) <= 16 << 10);
    assertHas(await daemon.plugin("notes"), { logAvailable: true });
    assertStatus(await daemon.request("GET", "/plugins/absent/log"), 404);
  });

  scenario("a failed plugin's log has the cause and the plugin's own last words", async (world) => {
    addPlugin(world, "notes", ["crash-at-start"]);
    const daemon = await world.serve();
    await daemon.listsPlugin("notes", { status: "failed", logAvailable: true });

    const log = await readLog(daemon, "notes");

    assertHas(log, { status: "failed", source: "error" });
    assertMentions(log.text, "exited with code 3", "the flux capacitor is missing");
  });
});
