// Configured stdio servers: how they are launched, what they list and what they answer.

import assert from "node:assert/strict";
import { chmodSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { assertHas, assertMentions, assertStatus } from "../support/assertions.mjs";
import { addServer, unrulyServer } from "../support/cast.mjs";
import { writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";

subject("launching a stdio server", () => {
  scenario("its environment is the daemon's without RIG_*, plus its own", async (world) => {
    Object.assign(world.env, { INHERITED: "daemon", REPLACED: "daemon", RIG_PRIVATE: "daemon" });
    const server = addServer(world, "docs", [], { env: { REPLACED: "entry" } });
    const daemon = await world.serveWith(server);

    const { cwd, env } = await server.surroundings(daemon);

    assert.deepEqual([env.INHERITED, env.REPLACED, env.RIG_PRIVATE], ["daemon", "entry", undefined]);
    assert.equal(cwd, server.directory);
  });

  scenario("its directory defaults to the user's home and is resolved against it", async (world) => {
    mkdirSync(join(world.env.HOME, "work"));
    const plain = addServer(world, "plain", [], { cwd: undefined });
    const relative = addServer(world, "relative", [], { cwd: "work" });
    const tilde = addServer(world, "tilde", [], { cwd: "~" });
    const daemon = await world.serveWith(plain, relative, tilde);

    assert.equal((await plain.surroundings(daemon)).cwd, world.env.HOME);
    assert.equal((await tilde.surroundings(daemon)).cwd, world.env.HOME);
    assert.equal((await relative.surroundings(daemon)).cwd, join(world.env.HOME, "work"));
  });

  scenario("one that cannot be launched says why and leaves the others working", async (world) => {
    const script = writeFile(world.scratch("script.sh"), "#!/bin/sh\n");
    chmodSync(script, 0o644);
    const good = addServer(world, "good");
    world.configureServers({
      missing: { command: "no-such-program" },
      forbidden: { command: script },
      windows: { command: writeFile(world.scratch("windows.sh"), "#!/bin/sh\r\n", 0o755) },
      itself: { command: world.binary, args: ["mcp", "serve"] },
      lost: { ...good.entry, cwd: world.scratch("no-such-folder") },
    });
    const daemon = await world.serveWith(good);
    const cause = async (id) => (await daemon.reaches(id, "failed")).lastExit.reason;

    assertMentions(await cause("mcp/missing"), "no-such-program");
    assertMentions(await cause("mcp/forbidden"), script);
    assertMentions(await cause("mcp/windows"), "windows.sh", "CRLF");
    assertMentions(await cause("mcp/itself"), "own endpoint");
    assertMentions(await cause("mcp/lost"), "no-such-folder");
    assert.equal(await daemon.ask(good.tool("echo"), { text: "fine" }), "fine");
  });

  scenario("a disabled one is not launched", async (world) => {
    const off = addServer(world, "off", [], { enabled: false });
    const daemon = await world.serveWith(addServer(world, "on"));

    assert.equal(off.count("start"), 0);
    assert.ok(!(await daemon.toolNames()).includes(off.tool("echo")));
  });

  scenario("a banner on its stdout does not break the handshake", async (world) => {
    const server = addServer(world, "docs", ["chatty"]);
    const daemon = await world.serveWith(server);
    assert.equal(await daemon.ask(server.tool("echo"), { text: "fine" }), "fine");
    assertHas(await daemon.child(server.id), { generation: 1 });
  });
});

subject("a stdio server's tools", () => {
  scenario("every page of the list is read, with descriptions and schemas", async (world) => {
    const [whole, paged] = [addServer(world, "whole"), addServer(world, "paged", ["paged"])];
    const daemon = await world.serveWith(whole, paged);

    const { tools } = await daemon.get("/tools");

    const ofServer = (server) => tools.flatMap(({ name }) => name.split(server.tool(""))[1] ?? []);
    assert.ok(ofServer(whole).length > 4);
    assert.deepEqual(ofServer(paged), ofServer(whole));
    const echo = tools.find(({ name }) => name === "mcp__paged__echo");
    assertHas(echo, { description: "The echo tool.", inputSchema: { type: "object" } });
  });

  scenario("disabled_tools beats enabled_tools, and an empty list allows nothing", async (world) => {
    const some = addServer(world, "some", [], { enabled_tools: ["echo", "fail"], disabled_tools: ["fail"] });
    const none = addServer(world, "none", [], { enabled_tools: [] });
    const daemon = await world.serveWith(some, none);

    assert.deepEqual(await daemon.toolNames(), [some.tool("echo")]);
    assertStatus(await daemon.tryCall(some.tool("fail"), { text: "hidden" }), 404);
    assertStatus(await daemon.tryCall(none.tool("echo"), { text: "hidden" }), 404);
  });

  scenario("a tool gained later is listed under its normalised name", async (world) => {
    const server = unrulyServer(world, "docs");
    world.configureServers({ "my docs": server.entry });
    const daemon = await world.serveWith({ id: "mcp/my docs" });

    await daemon.ask("mcp__my_docs__learn", { name: "go.🚀" });

    await eventually("the new tool", async () => (await daemon.toolNames()).includes("mcp__my_docs__go___"));
    assert.equal(await daemon.ask("mcp__my_docs__go___"), "go.🚀 answers");
  });

  scenario("long names are shortened, stay distinct and outlast a restart", async (world) => {
    const servers = ["one", "two"].map((end) => addServer(world, `${"long".repeat(12)}-${end}`));
    const daemon = await world.serveWith(...servers);

    const { tools } = await daemon.get("/tools");

    const names = tools.map((tool) => tool.name);
    for (const name of names) assert.match(name, /^[\w-]{1,48}$/);
    assert.equal(new Set(names).size, names.length);
    const reporters = tools.filter((tool) => tool.description === "The surroundings tool.");
    const answers = await Promise.all(reporters.map((tool) => daemon.ask(tool.name)));
    const directories = new Set(answers.map((answer) => JSON.parse(answer).cwd));
    assert.deepEqual(directories, new Set(servers.map((server) => server.directory)));
    await daemon.crashAndRecover(servers[0].id);
    assert.deepEqual(await daemon.toolNames(), names);
  });

  scenario("a result is relayed as it is, with what the daemon does not know", async (world) => {
    const server = addServer(world, "docs");
    const daemon = await world.serveWith(server);
    const result = {
      content: [
        { type: "text", text: "é\u2028🚀", annotations: { priority: 0.5 } },
        { type: "hologram", depth: 3 },
      ],
      structuredContent: { nothing: null },
      _meta: { "example/trace": "abc" },
      futureField: [1, 2],
    };

    assert.deepEqual(await daemon.call(server.tool("verbatim"), result), result);
  });

  scenario("a tool's own error is a result and costs the server nothing", async (world) => {
    const server = addServer(world, "docs");
    const daemon = await world.serveWith(server);
    const before = await daemon.child(server.id);

    const result = await daemon.call(server.tool("fail"), { text: "no such page" });

    assert.deepEqual(result, { content: [{ type: "text", text: "no such page" }], isError: true });
    assertMentions(await daemon.failure(server.tool("print")), "repeat");
    await daemon.assertUntouched(before);
  });
});
