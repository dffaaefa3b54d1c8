import assert from "node:assert/strict";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { CreateMessageRequestSchema, ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { assertMentions } from "../support/assertions.mjs";
import { npmServer } from "../support/cast.mjs";
import { textOf } from "../support/daemon.mjs";
import { readText } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";
import { TRANSPORTS } from "./support/pairings.mjs";
import { writeProject, writeSettings } from "./support/servers.mjs";
import { bridgeArguments, endpointPath } from "./support/wires.mjs";

function transportFor(world, over, options) {
  if (over === "stdio") {
    const cwd = options.cwd ?? world.scratch();
    return new StdioClientTransport({
      command: world.binary,
      args: bridgeArguments(options),
      env: world.env,
      cwd,
    });
  }
  const { info, token } = world.connect();
  return new StreamableHTTPClientTransport(new URL(endpointPath(options), info.endpoint), {
    requestInit: { headers: { authorization: `Bearer ${token}` } },
    reconnectionOptions: { maxRetries: 0 },
  });
}

async function connectOfficial(world, over, options = {}) {
  const capabilities = { elicitation: { form: {} }, sampling: {} };
  const client = new Client({ name: "official", version: "1.0.0" }, { capabilities });
  world.onClose(() => client.close());
  await client.connect(transportFor(world, over, options));
  return client;
}

function callerOf(client, server) {
  return async (tool, input = {}, options = {}) => {
    const result = await client.callTool(
      { name: `mcp__${server}__${tool}`, arguments: input },
      undefined,
      options,
    );
    assert.ok(!result.isError, textOf(result));
    return result;
  };
}

for (const over of TRANSPORTS) {
  subject(`the official client over ${over}`, () => {
    scenario("uses the tools, prompts and resources of server-everything", async (world) => {
      world.configureServers({ all: npmServer("server-everything") });
      await world.serveWith({ id: "mcp/all" });
      const client = await connectOfficial(world, over);
      const call = callerOf(client, "all");

      const { tools } = await client.listTools();
      assert.deepEqual(tools.find(({ name }) => name === "mcp__all__get-sum").inputSchema.required, [
        "a",
        "b",
      ]);
      assertMentions(textOf(await call("get-sum", { a: 20, b: 22 })), "42");
      assert.ok((await call("get-tiny-image")).content.some(({ type }) => type === "image"));
      const weather = await call("get-structured-content", { location: "Chicago" });
      assert.equal(typeof weather.structuredContent.temperature, "number");

      const reports = [];
      const onprogress = ({ progress }) => reports.push(progress);
      await call("trigger-long-running-operation", { duration: 0.6, steps: 3 }, { onprogress });
      assert.equal(reports[0], 1);

      await eventually("the lists that may follow readiness", async () => {
        const lists = [
          (await client.listPrompts()).prompts,
          (await client.listResources()).resources,
          (await client.listResourceTemplates()).resourceTemplates,
        ];
        return lists.every((list) => list.length > 0);
      });
      assert.ok((await client.listPrompts()).prompts.some(({ name }) => name === "mcp__all__args-prompt"));
      const prompt = await client.getPrompt({ name: "mcp__all__args-prompt", arguments: { city: "Oslo" } });
      assertMentions(prompt.messages[0].content.text, "Oslo");

      const [{ uri }] = (await client.listResources()).resources;
      assert.equal((await client.readResource({ uri })).contents[0].uri, uri);
      const [{ uriTemplate }] = (await client.listResourceTemplates()).resourceTemplates;
      const filled = uriTemplate.replace(/\{.*\}/, "7");
      assert.equal((await client.readResource({ uri: filled })).contents[0].uri, filled);
    });

    scenario("answers the questions of server-everything", async (world) => {
      world.configureServers({ all: npmServer("server-everything") });
      await world.serveWith({ id: "mcp/all" });
      const client = await connectOfficial(world, over);
      client.setRequestHandler(ElicitRequestSchema, () => ({ action: "accept", content: { name: "Grace" } }));
      client.setRequestHandler(CreateMessageRequestSchema, () => ({
        role: "assistant",
        model: "scripted",
        content: { type: "text", text: "A sampled reply" },
      }));
      const call = callerOf(client, "all");
      await eventually("the tools that need a capable client", async () =>
        (await client.listTools()).tools.some(({ name }) => name.endsWith("trigger-elicitation-request")),
      );

      assertMentions(textOf(await call("trigger-elicitation-request")), "Grace");
      assertMentions(textOf(await call("trigger-sampling-request", { prompt: "Hello" })), "A sampled reply");
    });

    scenario("works on its project's files with server-filesystem", async (world) => {
      const cwd = writeProject(world, "project");
      world.configureServers({ files: npmServer("server-filesystem") });
      writeSettings(world, { files: { scope: "project" } });
      await world.serve();
      const call = callerOf(await connectOfficial(world, over, { cwd }), "files");
      await eventually(`the root ${pathToFileURL(cwd)} to be allowed`, async () =>
        textOf(await call("list_allowed_directories")).includes(cwd),
      );

      const path = join(cwd, "greeting.txt");
      await call("write_file", { path, content: "héllo 🚀\n" });
      assert.equal(readText(path), "héllo 🚀\n");
      assert.equal(textOf(await call("read_text_file", { path })), "héllo 🚀\n");
    });

    scenario("keeps what server-memory was told through its death", async (world) => {
      const env = { MEMORY_FILE_PATH: world.scratch("memory.jsonl") };
      world.configureServers({ memory: { ...npmServer("server-memory"), env } });
      const daemon = await world.serveWith({ id: "mcp/memory" });
      const client = await connectOfficial(world, over);
      const call = callerOf(client, "memory");
      await client.listTools();
      const entities = [{ name: "Ada", entityType: "person", observations: ["writes programs"] }];

      await call("create_entities", { entities });
      await daemon.crashAndRecover("mcp/memory");
      assert.deepEqual((await call("read_graph")).structuredContent.entities, entities);
    });

    scenario("takes the stand-in for server-memory itself", async (world) => {
      const entry = {
        ...npmServer("server-memory"),
        env: { MEMORY_FILE_PATH: world.scratch("memory.jsonl") },
      };
      world.configureServers({ memory: entry });
      await world.serve();
      const direct = new Client({ name: "official", version: "1.0.0" });
      await direct.connect(new StdioClientTransport({ ...entry, env: world.env, stderr: "ignore" }));
      const describe = async (client) => [client.getServerVersion(), (await client.listTools()).tools];
      const expected = await describe(direct).finally(() => direct.close());

      assert.deepEqual(await describe(await connectOfficial(world, over, { server: "memory" })), expected);
    });
  });
}
