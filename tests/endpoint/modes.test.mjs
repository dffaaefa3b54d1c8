// The compact endpoint, and the one that stands in for a single server.

import assert from "node:assert/strict";
import { assertHas, assertMentions, assertOmits } from "../support/assertions.mjs";
import { addPlugin } from "../support/cast.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { clockPasses } from "../support/wait.mjs";
import { META } from "./fixtures/protocol.mjs";
import { CAPABILITIES } from "./fixtures/server.mjs";
import { tools } from "./fixtures/tools.mjs";
import { assertUnknownTool, connect } from "./support/client.mjs";
import { CLIENTS } from "./support/pairings.mjs";
import { addLocal } from "./support/servers.mjs";

const LONGER_THAN_A_LISTING_WAITS_MS = 2500;

const FORECAST = {
  name: "forecast",
  description: "Tells tomorrow's weather in a city.",
  inputSchema: { type: "object", properties: { postcode: { type: "string" } } },
};

async function serveCompact(world, kind, options) {
  const server = addLocal(world, "lab", { extraTools: [FORECAST], ...options });
  await world.serveWith(server);
  return { server, client: await connect(world, { ...kind, compact: true }) };
}

subject("the compact endpoint lists three tools, which find, describe and call the others", () => {
  for (const kind of CLIENTS) {
    scenario(kind.title, async (world) => {
      const { client, server } = await serveCompact(world, kind);
      assert.deepEqual((await client.names()).sort(), ["call_tool", "describe_tool", "search_tools"]);

      const name = server.tool("forecast");
      const found = await client.ask("search_tools", { query: "Weather" });
      assertMentions(found, name);
      assertOmits(found, server.tool("echo"));
      assertMentions(await client.ask("describe_tool", { name }), FORECAST.description, "postcode");
      assert.equal(await client.ask("call_tool", { name }), "forecast");
    });
  }
});

subject("the compact endpoint", () => {
  scenario("returns no more matches than the limit", async (world) => {
    const { client } = await serveCompact(world);
    const found = await client.ask("search_tools", { query: "lab", limit: 2 });
    assert.equal(new Set(found.match(/mcp__lab__\w+/g)).size, 2);
  });

  scenario("reaches the tools of plugins, and its own", async (world) => {
    const plugin = addPlugin(world, "worker");
    await world.serveWith(plugin);
    const client = await connect(world, { compact: true });
    assert.equal(
      await client.ask("call_tool", { name: plugin.tool("echo"), arguments: { text: "hi" } }),
      "hi",
    );
    assertMentions(await client.ask("search_tools", { query: "skill" }), "read_skill");
    assertMentions(await client.ask("call_tool", { name: "plugin_list" }), "worker");
  });

  scenario("relays progress and cancellation", async (world) => {
    const { client, server } = await serveCompact(world);
    const call = client.beginCall("call_tool", { name: server.tool("hold") }, { progressToken: "mine" });
    assertHas((await client.hears("progress"))[0], { progressToken: "mine", message: "held" });
    await call.cancel();
    await server.notes("cancelled hold");
  });

  scenario("neither finds nor calls a disabled tool, and helps with a misspelt one", async (world) => {
    const { client, server } = await serveCompact(world, {}, { settings: { disabled_tools: ["forecast"] } });
    const name = server.tool("forecast");
    assertOmits(await client.ask("search_tools", { query: "weather" }), name);
    await client.refusal("describe_tool", { name });
    await client.refusal("call_tool", { name });
    assert.equal(server.count("forecast"), 0);
    assertMentions(await client.refusal("call_tool", { name: server.tool("whoamy") }), server.tool("whoami"));
  });
});

subject("a stand-in has the server's own names, identity and instructions, and nothing else", () => {
  for (const kind of CLIENTS) {
    scenario(kind.title, async (world) => {
      const [server, other] = [addLocal(world, "lab"), addLocal(world, "other")];
      await world.serveWith(server, other);
      const client = await connect(world, { ...kind, server: "lab" });

      const { serverInfo, _meta, instructions, capabilities } = client.greeting;
      assert.deepEqual(serverInfo ?? _meta[META.server], { name: "lab-server", version: "1.2.3" });
      assert.equal(instructions, "Use lab with care.");
      assertHas(capabilities, CAPABILITIES);

      assert.deepEqual(await client.names(), Object.keys(tools));
      await client.reaches("prompts", ["greet", "part", "thank"]);
      await client.reaches("resources", ["one", "two", "three"]);
      assert.equal((await client.json("whoami")).label, "lab");
      for (const name of [other.tool("echo"), "plugin_list"]) await assertUnknownTool(client, name);
    });
  }
});

subject("a stand-in", () => {
  scenario("waits for a server that is slow to start", async (world) => {
    const server = addLocal(world, "my lab", { label: "lab", gated: true });
    await world.serve();
    const names = connect(world, { server: "my lab", over: "http" }).then((client) => client.names());
    await server.notes("start");
    await clockPasses(Date.now() + LONGER_THAN_A_LISTING_WAITS_MS);
    server.become({});
    assert.deepEqual(await names, Object.keys(tools));
  });

  scenario("obeys the tool filters", async (world) => {
    const server = addLocal(world, "lab", { settings: { enabled_tools: ["echo"] } });
    await world.serveWith(server);
    const client = await connect(world, { server: "lab" });
    assert.deepEqual(await client.names(), ["echo"]);
    await assertUnknownTool(client, "whoami");
  });

  scenario("for a server that does not exist says so", async (world) => {
    await world.serve();
    await assert.rejects(connect(world, { server: "absent", over: "http" }), /absent/);
  });
});
