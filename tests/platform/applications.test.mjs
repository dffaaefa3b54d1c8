// Applications on the daemon's own routes: both forms in the catalog, statuses and codes, and generations.

import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import {
  action,
  application,
  hanging,
  numbered,
  PAGE,
  resource,
  say,
  tool,
} from "../sdk/support/samples.mjs";
import { assertHas, assertKeys, assertRefused, assertStatus } from "../support/assertions.mjs";
import { readText, writeTree } from "../support/files.mjs";
import { send } from "../support/http.mjs";
import { png } from "../support/png.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { App, assertCoded } from "./support/apps.mjs";
import { refused } from "./support/hosts.mjs";
import { StandIn } from "./support/stand-in.mjs";

const KIB = 1024;
const SIDEBAR = { label: "Shelf", order: -1, icon: "art/icon.svg" };
const SHELF = {
  manifest: { apps: [{ id: "shelf", title: "Shelf", root: "app", page: "index.html", sidebar: SIDEBAR }] },
  files: {
    "app/index.html": "<h1>Shelf é</h1>",
    "app/art/icon.svg": "<svg/>",
    "app/data.json": "[]",
    "app/dot.png": png(1),
    "app/.hidden.json": "{}",
  },
};

/** Makes the next generation of `desk` ready, with the manifest's `shelf` and the registered `board`. */
async function becomeReady(world, daemon) {
  const plugin = await StandIn.next(world, "desk");
  const { signals, execute } = hanging();
  const tools = [
    tool("look", () => say("Seen.")),
    tool("hang", execute),
    tool("think", execute, { visibility: ["model"] }),
  ];
  await plugin.client.mcp.startServer({ name: "Desk", tools });
  const actions = [action("hang", execute), action("twice", (number) => [number, number])];
  const handle = await plugin.client.ui.startApplication(application({ title: "t".repeat(70), actions }));
  await plugin.client.ready("Ready.");
  const [board, shelf] = [await App.listed(daemon, "desk:board"), await App.listed(daemon, "desk:shelf")];
  return { plugin, handle, signals, board, shelf };
}

function atDesk(name, body) {
  scenario(name, async (world) => {
    StandIn.preinstall(world, "desk", SHELF);
    const daemon = await world.serve();
    await body({ world, daemon, ...(await becomeReady(world, daemon)) });
  });
}

subject("applications in the catalog", () => {
  atDesk(
    "both forms have one shape, and actions are their own application's tools",
    async ({ daemon, handle, board, shelf }) => {
      const resourceUri = "ui://desk/board/index.html";
      const { tools, ...rest } = board.entry;
      assert.deepEqual(rest, {
        id: "desk:board",
        appId: "board",
        pluginFolder: "desk",
        generation: handle.generation,
        title: "t".repeat(70),
        page: "index.html",
        resourceUri,
        sidebar: { label: "t".repeat(64), order: 0 },
        resources: [
          {
            path: "index.html",
            uri: resourceUri,
            mimeType: "text/html;profile=mcp-app",
            size: Buffer.byteLength(PAGE.body),
          },
        ],
      });
      assertKeys(shelf.entry, Object.keys(board.entry));
      assert.deepEqual(
        (await daemon.plugin("desk")).apps.map(({ appId }) => appId),
        ["shelf", "board"],
      );

      const names = ({ entry }) => entry.tools.map(({ server, name }) => `${server}/${name}`);
      assert.deepEqual(names(board), ["actions/hang", "actions/twice", "Desk/hang", "Desk/look"]);
      assert.deepEqual(names(shelf), ["Desk/hang", "Desk/look"]);
      assertKeys(tools[0], ["server", "name", "description", "_meta"]);
      assert.deepEqual(tools[0]._meta, { ui: { resourceUri, visibility: ["app"] } });
      assert.ok(!(await daemon.toolNames()).some((name) => name.includes("twice")));
    },
  );

  atDesk(
    "one comes with its stream and goes with it, announced, while the plugin runs on",
    async ({ daemon, plugin }) => {
      const before = await daemon.reaches("plugin/desk", "running");
      const subscriber = await daemon.subscribe();
      const announced = () =>
        subscriber.events.findLast(({ type }) => type === "plugins_changed").data.plugins[0].apps;
      const { registrationId } = assertStatus(
        await plugin.request("POST", "/ui/applications", application({ id: "late" })),
        201,
      );
      assert.equal((await daemon.plugin("desk")).apps.length, 2);

      const stream = await plugin.stream(`/ui/applications/${registrationId}/events`);
      await eventually("it to be announced", () => announced().length === 3);
      const late = await App.listed(daemon, "desk:late");
      stream.destroy();

      await eventually("its end to be announced", () => announced().length === 2);
      assertCoded(await late.read(PAGE.path), 404, "plugin_not_running");
      await daemon.assertUntouched(before);
    },
  );

  atDesk("the manifest's applications count towards the ids and the limit", async ({ plugin }) => {
    const start = (id) => plugin.client.ui.startApplication(application({ id }));
    await assert.rejects(start("shelf"), refused(409, /shelf/));
    await Promise.all(numbered(6, (index) => start(`app-${index}`)));
    await assert.rejects(start("ninth"), refused(400, /8/));
  });
});

subject("resources", () => {
  atDesk("text comes as text and the rest as base64, as it was at the start", async ({ world, shelf }) => {
    writeTree(world.path("state/plugins/desk/app"), { "index.html": "Changed." });
    const expected = {
      "index.html": { mimeType: "text/html;profile=mcp-app", text: "<h1>Shelf é</h1>" },
      "data.json": { mimeType: "application/json", text: "[]" },
      "art/icon.svg": { mimeType: "image/svg+xml", blob: btoa("<svg/>") },
      "dot.png": { mimeType: "image/png", blob: png(1).toString("base64") },
    };
    for (const [path, content] of Object.entries(expected)) {
      assert.deepEqual(assertStatus(await shelf.read(path), 200), {
        contents: [{ uri: `ui://desk/shelf/${path}`, ...content }],
      });
    }
  });

  atDesk("the encoding in which one was registered does not show", async ({ daemon, plugin }) => {
    const resources = [
      { ...PAGE, encoding: "base64", body: Buffer.from(PAGE.body).toString("base64") },
      resource("icon.svg", "<svg/>", { mediaType: "image/svg+xml" }),
    ];
    await plugin.client.ui.startApplication(application({ id: "coded", resources }));
    const app = await App.listed(daemon, "desk:coded");
    assertHas((await app.read(PAGE.path)).body.contents[0], { text: PAGE.body });
    assertHas((await app.read("icon.svg")).body.contents[0], { blob: btoa("<svg/>") });
  });

  atDesk("a URI reaches nothing but the application's own", async ({ shelf }) => {
    for (const path of [
      "absent.js",
      ".hidden.json",
      "../happy.plugin.json",
      "%2e%2e/icon.png",
      "art/../index.html",
      "",
    ]) {
      assertCoded(await shelf.read(path), 400, "invalid_input");
    }
    for (const uri of ["ui://desk/board/index.html", "ui://other/shelf/index.html", "index.html"]) {
      assertCoded(await shelf.post("resources/read", { uri }), 400, "invalid_input");
    }
  });
});

subject("calls from an application", () => {
  atDesk(
    "a tool or an action answers with a result, and a hidden one is not found",
    async ({ board, shelf }) => {
      assert.deepEqual(assertStatus(await shelf.call("Desk", "look"), 200), { result: say("Seen.") });
      assert.deepEqual(assertStatus(await board.call("actions", "twice", 4), 200), {
        result: { ...say("[4,4]"), structuredContent: [4, 4] },
      });
      for (const [server, name] of [
        ["Desk", "think"],
        ["Desk", "absent"],
        ["Absent", "look"],
        ["actions", "twice"],
      ]) {
        assertCoded(await shelf.call(server, name), 404, "tool_not_found");
      }
    },
  );

  atDesk(
    "the 65th action is 429, and calls that hang end in 504 and a cancel",
    async ({ world, board, shelf, signals }) => {
      // Long enough for all of them to start before the first ends.
      world.configureTimings({ "supervision.plugin_call_timeout_sec": 5 });
      await world.output(["reload"]);
      const calls = [shelf.call("Desk", "hang"), ...numbered(64, () => board.call("actions", "hang"))];
      await eventually("all to start", () => signals.length === 65);
      assertCoded(await board.call("actions", "twice", 1), 429, "too_many_actions", "64");

      for (const response of await Promise.all(calls)) assertCoded(response, 504, "timeout", "5 s");

      await eventually("all to be aborted", () => signals.every(({ aborted }) => aborted));
      assert.deepEqual(await board.output("twice", 1), [1, 1]);
    },
  );

  atDesk(
    "each route needs the token, JSON of its shape, and a body within its limit",
    async ({ daemon, shelf }) => {
      const limits = {
        "resources/read": [64 * KIB, "64 KiB"],
        "tools/call": [1024 * KIB, "1 MiB"],
        "extensions/io.slopus.happy/storage/set": [128 * KIB, "128 KiB"],
      };
      for (const [suffix, [bytes, wording]] of Object.entries(limits)) {
        assertStatus(await send(daemon.socket, "POST", `${shelf.route}/${suffix}`, { body: {} }), 401);
        assertStatus(await shelf.post(suffix, "{"), 400);
        assertStatus(await shelf.post(suffix, { colour: "red" }), 400);
        const oversized = await shelf.post(suffix, JSON.stringify("x".repeat(bytes)));
        assertStatus(oversized, 413);
        assertRefused(oversized, wording);
      }
    },
  );
});

subject("storage in the data folder", () => {
  atDesk("it is the plugin's, one file a key", async ({ world, board, shelf }) => {
    assert.deepEqual(
      assertStatus(await board.storage("set", { key: "view", value: { a: [1, 2] } }), 200),
      {},
    );

    assert.deepEqual((await shelf.storage("get", { key: "view" })).body, { value: { a: [1, 2] } });
    assert.deepEqual((await shelf.storage("get", { key: "unset" })).body, {});
    assert.deepEqual(readdirSync(world.path("data/desk/storage")), ["view.json"]);
    assert.equal(readText(world.path("data/desk/storage/view.json")), '{"a":[1,2]}\n');
    for (const body of [
      { key: "../view", value: 1 },
      { key: "view" },
      { key: "view", value: "x".repeat(64 * KIB) },
    ]) {
      assertCoded(await board.storage("set", body), 400, "invalid_input");
    }
  });

  atDesk("a 1,025th key, or more than 5 MiB, is storage_full", async ({ world, board }) => {
    const fill = (count, text) =>
      writeTree(
        world.path("data/desk/storage"),
        Object.fromEntries(numbered(count, (index) => [`k${index}.json`, text])),
      );
    fill(1023, "0\n");
    assertStatus(await board.storage("set", { key: "last", value: 0 }), 200);
    assertCoded(await board.storage("set", { key: "more", value: 0 }), 507, "storage_full", /1,?024/);
    assertStatus(await board.storage("set", { key: "last", value: 1 }), 200);

    fill(80, `"${"x".repeat(64 * KIB - 3)}"\n`);
    assertCoded(await board.storage("set", { key: "last", value: "longer" }), 507, "storage_full", "5 MiB");
  });

  atDesk("a link in place of a value is never followed", async ({ world, board }) => {
    const outside = writeTree(world.scratch("outside"), { "secret.json": '"Kept."\n' });
    writeTree(world.path("data/desk/storage"), { "secret.json": { link: `${outside}/secret.json` } });

    assert.doesNotMatch((await board.storage("get", { key: "secret" })).text, /Kept/);
    await board.storage("set", { key: "secret", value: "Changed." });

    assert.equal(readText(`${outside}/secret.json`), '"Kept."\n');
  });

  atDesk("nor is a link in place of the folder", async ({ world, board }) => {
    const outside = writeTree(world.scratch("outside"), { "secret.json": '"Kept."\n' });
    writeTree(world.path("data/desk"), { storage: { link: outside } });

    assert.doesNotMatch((await board.storage("list")).text, /"secret"/);
    assert.doesNotMatch((await board.storage("get", { key: "secret" })).text, /Kept/);
    await board.storage("set", { key: "new", value: 1 });
    await board.storage("delete", { key: "secret" });

    assert.deepEqual(readdirSync(outside), ["secret.json"]);
  });
});

/** One request to each route of an application. */
function everyRoute(app) {
  const storage = [
    ["get", { key: "a" }],
    ["set", { key: "a", value: 1 }],
    ["delete", { key: "a" }],
    ["list"],
  ];
  return Promise.all([
    app.read(PAGE.path),
    app.call("Desk", "look"),
    ...storage.map((each) => app.storage(...each)),
  ]);
}

subject("generations", () => {
  atDesk("a crash fails the calls in flight, makes handles stale and keeps the storage", async (old) => {
    const { world, daemon } = old;
    await old.board.storage("set", { key: "a", value: "Kept." });
    const call = old.board.call("actions", "hang");
    await eventually("the action to start", () => old.signals[0]);

    await daemon.killChild("plugin/desk");
    const { board, signals, plugin } = await becomeReady(world, daemon);

    const { status, body } = await call;
    assert.ok(status !== 504 && (status >= 400 || body.result.isError), JSON.stringify(body));
    assert.deepEqual(signals, []);
    for (const response of [...(await everyRoute(old.board)), ...(await everyRoute(old.shelf))]) {
      assertCoded(response, 409, "stale_generation");
    }
    assert.deepEqual((await board.storage("get", { key: "a" })).body, { value: "Kept." });
    await assert.rejects(old.plugin.client.projects.list(), refused(401));
    await assert.rejects(old.plugin.client.ui.startApplication(application({ id: "ghost" })), refused(401));
    assert.deepEqual(await plugin.client.projects.list(), []);
  });

  atDesk(
    "the storage is also reached by its plugin's folder, while that is stopped",
    async ({ daemon, shelf }) => {
      await shelf.storage("set", { key: "a", value: 1 });
      await daemon.control("plugin/desk", "stop");
      await daemon.post("/plugins/desk/storage/set", { key: "b", value: 2 });
      assert.deepEqual(await daemon.post("/plugins/desk/storage/list", {}), { keys: ["a", "b"] });
      assertCoded(await daemon.request("POST", "/plugins/absent/storage/list", {}), 404, "plugin_not_found");
    },
  );

  atDesk("a handle from before the daemon restarted is stale", async ({ world, daemon, shelf }) => {
    await daemon.kill("SIGTERM");
    const next = await world.serve();
    await becomeReady(world, next);
    assertCoded(await new App(next, shelf.entry).read("index.html"), 409, "stale_generation");
  });

  atDesk("a stopped plugin and an unknown application are plugin_not_running", async ({ daemon, shelf }) => {
    for (const id of ["desk:absent", "absent:shelf", "desk"]) {
      assertCoded(await new App(daemon, { ...shelf.entry, id }).storage("list"), 404, "plugin_not_running");
    }
    await daemon.control("plugin/desk", "stop");
    await daemon.listsPlugin("desk", { status: "stopped", apps: [] });
    for (const response of await everyRoute(shelf)) assertCoded(response, 404, "plugin_not_running");
  });
});
