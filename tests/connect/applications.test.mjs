// A host's calls for a plugin's applications, in both their forms, against the real daemon.

import assert from "node:assert/strict";
import { assertHas } from "../support/assertions.mjs";
import { png } from "../support/png.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { loaded } from "./support/client.mjs";
import { relayedClient } from "./support/relay.mjs";

const PAGE = "<!doctype html><title>Größe</title>";

const PLUGIN = `import { defineHappyPluginApplicationAction, defineMcpTool, happy, Type } from "happy-plugins";

const action = (name, outputSchema, execute) =>
  defineHappyPluginApplicationAction({ name, inputSchema: Type.Object({ n: Type.Number() }), outputSchema, execute });

await happy.mcp.startServer({
  name: "Tools",
  tools: [
    defineMcpTool({
      name: "shout",
      description: "Shout a text.",
      inputSchema: Type.Object({ text: Type.String() }),
      execute: ({ text }) => ({ content: [{ type: "text", text: text.toUpperCase() }] }),
    }),
  ],
});
await happy.ui.startApplication({
  id: "abacus",
  title: "Abacus",
  entry: "index.html",
  navigation: { label: "Abacus", order: 1 },
  resources: [{ path: "index.html", mediaType: "text/html", encoding: "utf8", body: "<p>Beads</p>" }],
  actions: [
    action("double", Type.Number(), ({ n }) => n * 2),
    action("nothing", Type.Null(), () => null),
    action("jam", Type.Null(), () => {
      throw new Error("The beads are stuck.");
    }),
    action("linger", Type.Null(), (_, { signal }) => {
      console.log("Lingering");
      return new Promise(() => signal.addEventListener("abort", () => console.log("Cancelled")));
    }),
  ],
});
await happy.ready("Ready.");
`;

async function openApplications(world) {
  const apps = [
    { id: "board", title: "Board", root: "board", page: "index.html", sidebar: { label: "Board", order: 0 } },
  ];
  const files = { "index.ts": PLUGIN, "board/index.html": PAGE, "board/dot.png": png(2) };
  const daemon = await world.serveInstalled("desk", { manifest: { apps }, files });
  const view = await loaded((await relayedClient(world, daemon)).connectPlugins);
  await view.shows((applications) => applications.map(({ id }) => id), ["desk:board", "desk:abacus"]);
  const [board, abacus] = view.apps();
  assert.equal(view.applications(), view.apps());
  return { daemon, view, board, abacus };
}

subject("the client's calls for applications", () => {
  scenario("resources come by URI as contents, and by path as bytes", async (world) => {
    const { view, board, abacus } = await openApplications(world);
    const load = async (app, path) => {
      const { body, mediaType } = await view.loadResource(app, path);
      return [Buffer.from(body), mediaType];
    };

    assertHas((await view.readResource(board, board.resourceUri)).contents[0], { text: PAGE });
    assert.deepEqual(await load(board, "dot.png"), [png(2), "image/png"]);
    assert.deepEqual((await load(board, "index.html"))[0], Buffer.from(PAGE));
    assert.deepEqual((await load(abacus, abacus.page))[0], Buffer.from("<p>Beads</p>"));
    await assert.rejects(view.loadResource(board, "missing.css"), /missing\.css/);
    await assert.rejects(view.readResource(board, `${board.resourceUri}x`), { code: "invalid_input" });
  });

  scenario("tools give results, and actions give outputs or throw", async (world) => {
    const { daemon, view, board, abacus } = await openApplications(world);

    const { content } = await view.callTool(board, "Tools", "shout", { text: "hi" });
    assert.deepEqual(content, [{ type: "text", text: "HI" }]);
    assertHas(await view.callTool(board, "Tools", "shout"), { isError: true });
    await assert.rejects(view.callTool(board, "Tools", "whisper"), { code: "tool_not_found" });
    assert.equal(await view.invokeAction(abacus, "double", { n: 21 }), 42);
    assert.equal(await view.invokeAction(abacus, "nothing", { n: 0 }), null);
    assert.equal(await view.invokeAction(board, "shout", { text: "hi" }), "HI");
    await assert.rejects(view.invokeAction(abacus, "jam", { n: 0 }), /beads are stuck/);
    await assert.rejects(view.invokeAction(board, "double", { n: 1 }), /no action "double"/);

    const caller = new AbortController();
    const lingering = view.invokeAction(abacus, "linger", { n: 0 }, { signal: caller.signal });
    await daemon.logged("plugin/desk", "Lingering");
    caller.abort();
    await assert.rejects(lingering, { name: "AbortError" });
    await daemon.logged("plugin/desk", "Cancelled");
  });

  scenario("storage outlasts a generation, and a handle does not", async (world) => {
    const { daemon, view, board, abacus } = await openApplications(world);
    await view.storageSet(board, "layout", { columns: 3 });
    await view.storageSet(board, "empty", null);
    await view.storageSet(board, "gone", 1);
    await view.storageDelete(abacus, "gone");

    await daemon.control("plugin/desk", "restart");
    const next = await view.until(([first]) => first?.generation !== board.generation && first);

    await assert.rejects(view.storageList(board), { status: 409, code: "stale_generation" });
    assert.deepEqual(await view.storageList(next), ["empty", "layout"]);
    const values = await Promise.all(["layout", "empty", "gone"].map((key) => view.storageGet(next, key)));
    assert.deepEqual(values, [{ columns: 3 }, null, undefined]);
  });
});
