// What keeps plugins apart from each other, and from features that Mainstay does not have.

import assert from "node:assert/strict";
import { createInterface } from "node:readline";
import { application, say, tool } from "../sdk/support/samples.mjs";
import { assertHas, assertStatus } from "../support/assertions.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { App, assertCoded } from "./support/apps.mjs";
import { StandIn } from "./support/stand-in.mjs";

const CONTRIBUTIONS = {
  "/mcp/servers": { name: "S", tools: [tool("work")] },
  "/ui/applications": application({ actions: ["work"] }),
  "/hooks/system-prompt": undefined,
  "/tracing/subscriptions": undefined,
};

/** Registers one of everything by hand, and returns the plugin with each registration's route and events. */
async function contributor(world, daemon, folder) {
  const plugin = await StandIn.next(world, folder);
  const held = {};
  for (const [collection, body] of Object.entries(CONTRIBUTIONS)) {
    const { registrationId } = assertStatus(await plugin.request("POST", collection, body), 201);
    const [route, events] = [`${collection}/${registrationId}`, []];
    createInterface({ input: await plugin.stream(`${route}/events`) })
      .on("line", (line) => line !== "" && events.push(JSON.parse(line)))
      .on("error", () => {});
    held[collection] = { route, events };
  }
  await plugin.client.ready(`${folder} is ready.`);
  return { plugin, held, app: await App.listed(daemon, `${folder}:board`) };
}

function neighbours(name, body) {
  scenario(name, async (world) => {
    for (const folder of ["ann", "bob"]) StandIn.preinstall(world, folder);
    const daemon = await world.serve();
    const [ann, bob] = await Promise.all(["ann", "bob"].map((folder) => contributor(world, daemon, folder)));
    await body({ daemon, ann, bob });
  });
}

subject("two plugins", () => {
  neighbours(
    "each has its own storage, and its token and generation open nothing of the other's",
    async ({ daemon, ann, bob }) => {
      await ann.app.storage("set", { key: "secret", value: "Ann's" });

      assert.deepEqual((await bob.app.storage("list")).body, { keys: [] });
      assert.deepEqual((await bob.app.storage("get", { key: "secret" })).body, {});
      const crossed = new App(daemon, { ...ann.app.entry, generation: bob.app.entry.generation });
      assertCoded(await crossed.storage("get", { key: "secret" }), 409, "stale_generation");
      assertStatus(await ann.plugin.request("GET", "/projects", undefined, bob.plugin.token), 401);
      assertStatus(
        await bob.plugin.request("POST", `${ann.app.route}/extensions/io.slopus.happy/storage/list`, {}),
        404,
      );
    },
  );

  neighbours("one can neither read nor withdraw the other's registrations", async ({ daemon, ann, bob }) => {
    const before = await daemon.reaches("plugin/ann", "running");

    for (const { route } of Object.values(ann.held)) {
      assert.ok((await bob.plugin.request("GET", `${route}/events`)).status >= 400, route);
      await bob.plugin.request("DELETE", route);
    }

    await daemon.assertUntouched(before);
    assertStatus(await ann.app.read("index.html"), 200);
    assertStatus(await ann.plugin.request("POST", "/tracing/subscriptions"), 409);
  });

  neighbours("one cannot complete the other's calls", async ({ ann, bob }) => {
    const kinds = [
      ["/mcp/servers", "S", ({ callId }) => `calls/${callId}`, say],
      ["/ui/applications", "actions", ({ requestId }) => `actions/${requestId}`, String],
    ];
    for (const [collection, server, suffixOf, resultOf] of kinds) {
      const call = ann.app.call(server, "work");
      const suffix = suffixOf(await eventually("the call", () => ann.held[collection].events[0]));
      const complete = ({ plugin }, { held }, text) =>
        plugin.request("POST", `${held[collection].route}/${suffix}`, { result: resultOf(text) });

      for (const owner of [ann, bob]) assert.ok((await complete(bob, owner, "Forged.")).status >= 400);
      assertStatus(await complete(ann, ann, "Genuine."), 200);

      assert.match((await call).text, /Genuine/);
      assert.deepEqual(bob.held[collection].events, []);
    }
  });

  neighbours("each sees the other as a peer, in folder order", async ({ daemon, bob }) => {
    await daemon.control("plugin/ann", "stop");
    await daemon.listsPlugin("ann", { status: "stopped" });

    const [first, second, ...others] = await bob.plugin.client.plugins.list();

    assertHas(first, { folder: "ann", isSelf: false, state: "stopped" });
    const self = {
      folder: "bob",
      name: "bob",
      version: "0.0.0",
      isSelf: true,
      state: "running",
      status: "bob is ready.",
    };
    assert.deepEqual([second, others], [self, []]);
  });
});

subject("features of Rig that Mainstay does not have", () => {
  scenario("each is refused at install as not supported, by name", async (world) => {
    const daemon = await world.serve();
    const recipes = {
      docker: { manifest: { docker: { image: "node" } } },
      compute: { manifest: { compute: { name: "cloud" } } },
      interceptDomains: { manifest: { interceptDomains: ["example.com"] } },
      Dockerfile: { files: { Dockerfile: "FROM node\n" } },
    };
    for (const [name, recipe] of Object.entries(recipes)) {
      const response = await daemon.tryInstall(world.pluginSource("notes", recipe));
      assertCoded(response, 422, "install_failed", name, /not supported/);
    }
  });
});
