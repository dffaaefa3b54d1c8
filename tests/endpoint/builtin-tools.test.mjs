// The tools that the endpoint itself has: those for the protocol, and those for plugins.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { assertHas, assertMentions } from "../support/assertions.mjs";
import { addPlugin, unrulyPlugin } from "../support/cast.mjs";
import { writeFile } from "../support/files.mjs";
import { PROMPT_ONLY, writePlugin } from "../support/plugins.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { assertUnknownTool, connect } from "./support/client.mjs";
import { ERAS } from "./support/pairings.mjs";
import { addLocal, writeProject } from "./support/servers.mjs";

const ALWAYS = [
  ...["plugin_install", "plugin_list", "plugin_logs", "plugin_uninstall", "read_skill"],
  ...["list_agents", "send_message", "spawn_agent", "stop_agent", "wait_agent"],
  ...["workflow_list", "workflow_run", "workflow_show", "workflow_stop"],
].sort();
const PROTOCOL = [
  "call_mcp_tool",
  "get_mcp_prompt",
  "list_mcp_prompts",
  "list_mcp_resource_templates",
  "list_mcp_resources",
  "list_mcp_tools",
  "read_mcp_resource",
];

const builtinTools = async (client) =>
  (await client.list("tools")).filter(({ name }) => !name.startsWith("mcp__"));
const builtinNames = async (client) => (await builtinTools(client)).map(({ name }) => name).sort();

/** The names on every page that one of the listing tools gives. */
async function namesFrom(client, tool, key, cursor) {
  const page = await client.json(tool, { server: "lab", cursor });
  const rest = page.nextCursor ? await namesFrom(client, tool, key, page.nextCursor) : [];
  return [...page[key].map(({ name }) => name), ...rest];
}

subject("the endpoint's own tools", () => {
  scenario("include those for the protocol only while a configured server is on offer", async (world) => {
    await world.serveWith(addPlugin(world, "worker"));
    const client = await connect(world);
    assert.deepEqual(await builtinNames(client), ALWAYS);

    await client.lists(addLocal(world, "lab").tool("echo"));
    assert.deepEqual(await builtinNames(client), [...ALWAYS, ...PROTOCOL].sort());
  });

  scenario("each say what permission they need, and acting needs more than reading", async (world) => {
    await world.serveWith(addLocal(world, "lab"));
    const tools = await builtinTools(await connect(world));
    const needs = Object.fromEntries(tools.map(({ name, _meta }) => [name, _meta?.["mainstay/permissions"]]));

    for (const [name, need] of Object.entries(needs)) assert.ok(need, name);
    assert.notDeepEqual(needs.call_mcp_tool, needs.list_mcp_tools);
    assert.notDeepEqual(needs.get_mcp_prompt, needs.read_mcp_resource);
    assert.notDeepEqual(needs.plugin_install, needs.plugin_list);
  });

  scenario("name an argument that is missing", async (world) => {
    await world.serveWith(addLocal(world, "lab"));
    const client = await connect(world);
    assertMentions(await client.refusal("plugin_install"), "path");
    assertMentions(await client.refusal("read_mcp_resource", { server: "lab" }), "uri");
    assertMentions(await client.refusal("list_mcp_tools"), "server");
  });
});

subject("the protocol tools", () => {
  for (const era of ERAS) {
    scenario(`list, read and call on a ${era} server by its own names`, async (world) => {
      const settings = { enabled_tools: ["echo", "whoami", "hold"], disabled_tools: ["hold"] };
      const server = addLocal(world, "lab", { era, pageSize: 2, settings });
      await world.serveWith(server);
      const client = await connect(world);
      await eventually("every list", async () => {
        assert.deepEqual(await namesFrom(client, "list_mcp_prompts", "prompts"), ["greet", "part", "thank"]);
        assert.deepEqual(await namesFrom(client, "list_mcp_resources", "resources"), ["one", "two", "three"]);
        const templates = await namesFrom(client, "list_mcp_resource_templates", "resourceTemplates");
        assert.deepEqual(templates, ["days", "weeks", "years"]);
        return true;
      });
      assert.deepEqual(await namesFrom(client, "list_mcp_tools", "tools"), ["echo", "whoami"]);

      const on = (input) => ({ server: "lab", unexpected: true, ...input });
      assertMentions(
        await client.ask("call_mcp_tool", on({ name: "echo", arguments: { text: "hi!" } })),
        "hi!",
      );
      assertMentions(
        await client.ask("read_mcp_resource", on({ uri: server.uri("two") })),
        "lab has lab://notes/two",
      );
      const prompt = on({ name: "greet", arguments: { who: "Ada" } });
      assertMentions(await client.ask("get_mcp_prompt", prompt), "lab: greet Ada");
      await client.refusal("call_mcp_tool", on({ name: "hold" }));
      assert.equal(server.count("hold"), 0);
    });
  }

  scenario("refuse an unknown server, and never reach a plugin's", async (world) => {
    await world.serveWith(addLocal(world, "lab"), addPlugin(world, "worker"));
    const client = await connect(world);
    for (const server of ["absent", "worker · cast", "worker___cast"]) {
      const call = { server, name: "echo", arguments: { text: "reached" } };
      assertMentions(await client.refusal("call_mcp_tool", call), server);
    }
  });
});

subject("the plugin tools", () => {
  scenario(
    "install a plugin whose tools work at once, list it, show its log and remove it",
    async (world) => {
      const plugin = unrulyPlugin(world, "worker");
      await world.serve();
      const client = await connect(world);

      assertHas(await client.json("plugin_install", { path: plugin.source }), {
        name: "worker",
        folder: "worker",
      });
      await client.echoes(plugin, "new");
      const { plugins, failures } = await client.json("plugin_list");
      assertHas(plugins[0], { name: "worker", status: "running", dataDirectory: plugin.directory });
      assert.deepEqual(failures, []);
      const log = await client.json("plugin_logs", { name: "worker" });
      assertHas(log, { status: "running", source: "current_run", truncated: false });
      assertMentions(log.text, "hello from");

      const removed = await client.json("plugin_uninstall", { name: "worker" });
      assert.deepEqual(removed, { name: "worker", folder: "worker", dataDirectory: plugin.directory });
      await assertUnknownTool(client, plugin.tool("echo"));
      assert.ok(existsSync(plugin.directory));
    },
  );

  scenario("take a path relative to the project or to the user's home", async (world) => {
    const cwd = writeProject(world, "project");
    writePlugin(join(cwd, "plugins/near"), { manifest: PROMPT_ONLY });
    writePlugin(join(world.env.HOME, "far"), { manifest: PROMPT_ONLY });
    await world.serve();
    const client = await connect(world, { cwd });

    assert.equal((await client.json("plugin_install", { path: "plugins/near" })).folder, "near");
    assert.equal((await client.json("plugin_install", { path: "~/far" })).folder, "far");
  });

  scenario("tell the model why they failed", async (world) => {
    const path = world.scratch("broken");
    writeFile(join(path, "happy.plugin.json"), "{");
    await world.serve();
    const client = await connect(world);

    assertMentions(await client.failure("plugin_install", { path }), "happy.plugin.json");
    for (const tool of ["plugin_logs", "plugin_uninstall"]) {
      assertMentions(await client.failure(tool, { name: "absent" }), "absent");
    }
    assert.deepEqual((await client.json("plugin_list")).plugins, []);
  });
});
