// The names and schemas that clients are shown.

import assert from "node:assert/strict";
import { ListToolsResultSchema } from "@modelcontextprotocol/sdk/types.js";
import { assertMentions } from "../support/assertions.mjs";
import { addPlugin } from "../support/cast.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { allListsRead, assertUnknownTool, connect } from "./support/client.mjs";
import { addLocal, listedServers, problemWith } from "./support/servers.mjs";

const LONG = "a_tool_with_a_name_that_goes_on_for_far_too_long";
const ACCEPTABLE = /^[A-Za-z0-9_-]{1,48}$/;

/** Tools whose description is their own name, so that a listing can be traced back. */
const toolsNamed = (...names) =>
  names.map((name) => ({ name, description: name, inputSchema: { type: "object" } }));

async function listedAs(client, ownNames) {
  const tools = await client.list("tools");
  return ownNames.map((own) => tools.find(({ description }) => description === own).name);
}

subject("names", () => {
  scenario("are short and plain, and each reaches its own tool", async (world) => {
    const own = [`${LONG}_1`, `${LONG}_2`, "files.read", "files_read", "files/read", "größe 🚀"];
    const plugin = addPlugin(world, "a-plugin-with-a-name-that-is-long");
    await world.serveWith(
      addLocal(world, "my lab", { label: "lab", extraTools: toolsNamed(...own) }),
      plugin,
    );
    const client = await connect(world);

    const names = await client.names();
    for (const name of names) assert.match(name, ACCEPTABLE);
    assert.equal(new Set(names).size, names.length);
    const answers = (await listedAs(client, own)).map((name) => client.ask(name));
    assert.deepEqual(await Promise.all(answers), own);
  });

  scenario("that were shortened still work in full, for tools and prompts", async (world) => {
    const server = addLocal(world, LONG, { label: "lab" });
    const plugin = addPlugin(world, "a-plugin-with-a-name-that-is-far-too-long");
    await world.serveWith(server, plugin);
    await allListsRead(world);
    const client = await connect(world);

    for (const name of [server.tool("echo"), plugin.tool("echo")]) {
      assert.ok(!(await client.names()).includes(name));
      assert.equal(await client.ask(name, { text: "in full" }), "in full");
    }
    for (const name of await client.names("prompts")) assert.match(name, ACCEPTABLE);
    const { messages } = await client.request("prompts/get", {
      name: server.tool("greet"),
      arguments: { who: "Ada" },
    });
    assert.equal(messages[0].content.text, "lab: greet Ada");
  });

  scenario("depend neither on start order, nor on list order, nor on other servers", async (world) => {
    const own = [LONG, "files.read", "files_read"];
    const server = addLocal(world, "a-long-named-server-2", { extraTools: toolsNamed(...own) });
    const daemon = await world.serveWith(server);
    const alone = await listedAs(await connect(world, { over: "http" }), own);
    await daemon.kill("SIGTERM");

    server.become({ gated: true });
    const lookalikes = own.map((name) => ({ name }));
    const rival = addLocal(world, "a-long-named-server-1", { extraTools: lookalikes });
    const restarted = await world.serveWith(rival);
    server.become({ extraTools: toolsNamed(...own).reverse() });
    await restarted.reaches(server.id, "running");
    assert.deepEqual(await listedAs(await connect(world), own), alone);
  });
});

subject("schemas", () => {
  const union = {
    anyOf: [
      { type: "object", properties: { id: { type: "integer" } }, required: ["id"] },
      { type: "object", properties: { title: { type: "string" } }, required: ["title"] },
    ],
  };
  const extraTools = [
    { name: "union", inputSchema: union },
    { name: "schemaless" },
    { name: "sloppy", description: null, inputSchema: { properties: [], required: true }, outputSchema: {} },
    { name: "hopeless", inputSchema: { type: "array" } },
  ];

  async function serveSloppy(world, options) {
    const server = addLocal(world, "lab", { extraTools });
    await world.serveWith(server);
    return { server, client: await connect(world, options) };
  }

  scenario("are repaired so that the official client accepts the list", async (world) => {
    const { client, server } = await serveSloppy(world);
    ListToolsResultSchema.parse(await client.request("tools/list"));
    for (const name of ["union", "schemaless", "sloppy"]) {
      assert.equal((await client.definition(server.tool(name))).inputSchema.type, "object");
      assert.equal(await client.ask(server.tool(name)), name);
    }
  });

  scenario("lose a top-level anyOf and accept each of its branches", async (world) => {
    const { client, server } = await serveSloppy(world);
    assert.deepEqual((await client.definition(server.tool("union"))).inputSchema, {
      type: "object",
      properties: { id: { type: "integer" }, title: { type: "string" } },
    });
  });

  scenario("keep a top-level anyOf behind a stand-in", async (world) => {
    const { client } = await serveSloppy(world, { server: "lab" });
    assert.deepEqual((await client.definition("union")).inputSchema.anyOf, union.anyOf);
  });

  scenario("beyond repair cost that one tool, which is reported", async (world) => {
    const { client, server } = await serveSloppy(world);
    assert.ok(!(await client.names()).includes(server.tool("hopeless")));
    await assertUnknownTool(client, server.tool("hopeless"));
    assertMentions(await problemWith(world, "hopeless"), "lab", "schema");
    assertMentions(JSON.stringify((await listedServers(world)).lab.withheld), "hopeless");
  });
});
