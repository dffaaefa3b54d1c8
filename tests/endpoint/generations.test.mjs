import assert from "node:assert/strict";
import { assertHas } from "../support/assertions.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { CODES, LISTS, META, VERSIONS } from "./fixtures/protocol.mjs";
import { tools } from "./fixtures/tools.mjs";
import { allListsRead, assertUnknownTool, connect } from "./support/client.mjs";
import { ALL_PAIRINGS, PAIRINGS } from "./support/pairings.mjs";
import { addLocal } from "./support/servers.mjs";

subject("tools, prompts and resources are listed from every page and can be used", () => {
  for (const { title, start } of ALL_PAIRINGS) {
    scenario(title, async (world) => {
      const { client, server } = await start(world, { pageSize: 2 });
      const offered = (names) => names.map((name) => server.tool(name));

      const listed = (await client.names()).filter((name) => name.startsWith("mcp__"));
      assert.deepEqual(listed.sort(), offered(Object.keys(tools)).sort());
      await client.echoes(server, "héllo\n🚀");

      await client.reaches("prompts", offered(["greet", "part", "thank"]));
      const prompt = await client.request("prompts/get", {
        name: server.tool("thank"),
        arguments: { who: "Ada" },
      });
      assert.equal(prompt.messages[0].content.text, "lab: thank Ada");

      await client.reaches("resources", ["one", "two", "three"]);
      await client.reaches("resourceTemplates", ["days", "weeks", "years"]);
      for (const uri of [server.uri("three"), "lab://years/1999"]) {
        assert.deepEqual((await client.request("resources/read", { uri })).contents, [
          { uri, text: `lab has ${uri}` },
        ]);
      }
    });
  }
});

subject("unknown fields, content types and a server's own errors pass through", () => {
  const novel = {
    name: "novel",
    inputSchema: { type: "object", "x-vendor": true },
    futureField: { nested: [1, null] },
    _meta: { "example.com/flag": 1 },
  };

  for (const { title, start } of PAIRINGS) {
    scenario(title, async (world) => {
      const { client, server } = await start(world, { extraTools: [novel] });

      const { name, _meta, ...definition } = await client.definition(server.tool("novel"));
      assertHas(definition, { inputSchema: novel.inputSchema, futureField: novel.futureField });
      assertHas(_meta, novel._meta);

      const content = [{ type: "hologram", depth: 3 }];
      const result = await client.call(server.tool("verbatim"), { content, later: [1], _meta: novel._meta });
      assertHas(result, { content, later: [1] });
      assertHas(result._meta, novel._meta);

      const params = { name: server.tool("reflect"), arguments: { a: null }, later: 2, _meta: novel._meta };
      const arrived = JSON.parse((await client.request("tools/call", params)).content[0].text);
      assertHas(arrived, { name: "reflect", arguments: { a: null }, later: 2 });
      assertHas(arrived._meta, novel._meta);

      const error = { code: 4711, message: "Out of paper", data: { tray: 2 } };
      await assert.rejects(client.call(server.tool("refuse"), error), error);
    });
  }
});

subject("each client is answered in the terms of its own generation", () => {
  for (const { title, start, kind } of PAIRINGS) {
    scenario(title, async (world) => {
      const { client, server } = await start(world);
      await client.reaches("resourceTemplates", ["days", "weeks", "years"]);
      await client.reaches("resources", ["one", "two", "three"]);
      const isModern = kind.era === "modern";

      const cacheable = await Promise.all([
        ...Object.values(LISTS).map((method) => client.request(method)),
        client.request("resources/read", { uri: server.uri("one") }),
      ]);
      for (const { ttlMs, cacheScope } of isModern ? [client.greeting, ...cacheable] : []) {
        assert.ok(ttlMs >= 0 && ["private", "public"].includes(cacheScope), `${ttlMs} ${cacheScope}`);
      }

      const code = isModern ? CODES.invalidParams : CODES.legacyUnknownResource;
      for (const uri of ["lab://days/missing", "nobody://has/this"]) {
        await assert.rejects(client.request("resources/read", { uri }), { code });
      }
      await assertUnknownTool(client, server.tool("absent"));
      await assert.rejects(client.request("prompts/get", { name: "absent" }), { code: CODES.invalidParams });
      await assert.rejects(client.request("no/such/method"), { code: CODES.unknownMethod });
    });
  }
});

subject("agreeing on a revision", () => {
  scenario(
    "each revision with a handshake is accepted, and an unknown one gets the newest",
    async (world) => {
      await world.serve();
      for (const version of ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"]) {
        assert.equal((await connect(world, { version })).greeting.protocolVersion, version);
      }
      assert.equal(
        (await connect(world, { version: "1999-01-01" })).greeting.protocolVersion,
        VERSIONS.legacy,
      );
    },
  );

  scenario("discovery names the endpoint, and an unknown revision is told the known ones", async (world) => {
    await world.serve();
    for (const over of ["stdio", "http"]) {
      const client = await connect(world, { era: "modern", over });
      assert.ok(client.greeting.supportedVersions.includes(VERSIONS.modern));
      assert.equal(client.greeting._meta[META.server].name, "mainstay");

      const { error } = await client.begin("tools/list", { _meta: { [META.version]: "2099-01-01" } })
        .response;
      assert.equal(error.code, CODES.unsupportedVersion);
      assert.ok(error.data.supported.includes(VERSIONS.modern));
    }
  });

  scenario("a server of the oldest revision serves a modern client", async (world) => {
    const server = addLocal(world, "old", { version: "2024-11-05" });
    await world.serveWith(server);
    const client = await connect(world, { era: "modern" });
    await client.echoes(server, "across");
  });
});

subject("with two servers", () => {
  scenario("a read, a prompt and a completion each go to the one that has it", async (world) => {
    const servers = [addLocal(world, "north"), addLocal(world, "south", { era: "modern" })];
    await world.serveWith(...servers);
    await allListsRead(world, servers.length);
    const client = await connect(world);
    await client.reaches("resourceTemplates", ["days", "weeks", "years", "days", "weeks", "years"]);
    const complete = async (ref) =>
      (await client.request("completion/complete", { ref, argument: { name: "who", value: "A" } })).completion
        .values;

    for (const server of servers) {
      const { name } = server;
      for (const uri of [server.uri("one"), `${name}://days/3`]) {
        assert.equal(
          (await client.request("resources/read", { uri })).contents[0].text,
          `${name} has ${uri}`,
        );
      }
      assert.deepEqual(await complete({ type: "ref/prompt", name: server.tool("greet") }), [
        `${name} greet A`,
      ]);
      const uri = `${name}://days/{number}`;
      assert.deepEqual(await complete({ type: "ref/resource", uri }), [`${name} ${uri} A`]);
    }
  });
});
