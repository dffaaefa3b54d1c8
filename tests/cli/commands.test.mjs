// The commands that act: their output, their exit codes and their errors.

import assert from "node:assert/strict";
import { dirname } from "node:path";
import { assertExit, assertHas, assertMentions, assertOmits } from "../support/assertions.mjs";
import { addPlugin, addServer, unrulyPlugin } from "../support/cast.mjs";
import { PROMPT_ONLY } from "../support/plugins.mjs";
import { scenario, subject } from "../support/scenario.mjs";

subject("usage", () => {
  scenario("--help names every command", async (world) => {
    const commands = "demo serve start shutdown reload status stop restart logs events doctor plugins tools";
    const help = await world.output(["--help"]);
    assertMentions(help, ...commands.split(" ").map((command) => new RegExp(`^ +${command} `, "m")));
  });

  scenario("bad usage exits 2 and starts nothing", async (world) => {
    const mistakes = [
      ["frobnicate"],
      ["stop"],
      ["status", "--jsno"],
      ["serve", "--port", "70000"],
      ["plugins", "install"],
      ["tools", "call", "mcp__docs__echo", "{ not JSON"],
      ["tools", "call", "mcp__docs__echo", "[1]"],
    ];

    for (const args of mistakes) assertExit(await world.run(args), 2, /\w/);

    assert.deepEqual(world.processes(), []);
  });

  scenario("a reader that closes the pipe early causes no complaint", async (world) => {
    const server = addServer(world, "docs");
    const daemon = await world.serveWith(server);
    await daemon.ask(server.tool("print"), { text: "a line of the log\n", times: 30_000 });

    const pipeline = world.spawn("/bin/sh", ["-c", '"$0" logs mcp/docs | head -n 1', world.binary]);

    assertHas(await pipeline.finished(), { code: 0, stderr: "" });
  });
});

subject("start, stop and restart", () => {
  scenario("each returns when the child has reached its state", async (world) => {
    const server = addServer(world, "docs");
    const daemon = await world.serveWith(server);

    for (const [verb, state, generation] of [
      ["stop", "stopped", 1],
      ["start", "running", 2],
      ["restart", "running", 3],
    ]) {
      assertMentions(await world.output([verb, server.id]), server.id);
      assertHas(await daemon.child(server.id), { state, generation });
    }
  });

  scenario("an unknown id is named, with a next step", async (world) => {
    await world.serveWith(addServer(world, "docs"));
    for (const verb of ["start", "stop", "restart", "logs"]) {
      assertExit(await world.run([verb, "mcp/dosc"]), 1, "mcp/dosc", /mcp\/docs|mainstay status/);
    }
  });

  scenario("a start that fails exits 1 with the cause", async (world) => {
    const server = addServer(world, "docs");
    await world.serveWith(server);
    server.become("crash-at-start");

    assertExit(
      await world.run(["restart", server.id]),
      1,
      "exited with code 3",
      "the flux capacitor is missing",
    );
  });
});

subject("tools", () => {
  scenario("list shows names and descriptions, and --json the schemas too", async (world) => {
    const members = [addServer(world, "docs"), addPlugin(world, "notes")];
    const daemon = await world.serveWith(...members);

    const listing = await world.output(["tools", "list"]);

    assertMentions(listing, ...members.map((member) => member.tool("echo")), "The echo tool.");
    assert.deepEqual(await world.json(["tools", "list"]), await daemon.get("/tools"));
  });

  scenario("call prints the text, or with --json the whole result", async (world) => {
    const server = addServer(world, "docs");
    await world.serveWith(server);
    const call = ["tools", "call", server.tool("echo"), '{"text": "two\\nlines"}'];

    assert.equal(await world.output(call), "two\nlines\n");
    assertMentions(
      JSON.stringify(await world.json(call)),
      '"content":[{"type":"text","text":"two\\nlines"}]',
    );
  });

  scenario("a call or a listing that starts the daemon waits for the tools", async (world) => {
    const [server, plugin] = [addServer(world, "docs"), addPlugin(world, "notes")];

    for (const member of [server, plugin]) {
      assert.equal(await world.output(["tools", "call", member.tool("echo"), '{"text": "cold"}']), "cold\n");
      await world.output(["shutdown"]);
    }
    assertMentions(await world.output(["tools", "list"]), server.tool("echo"), plugin.tool("echo"));
  });

  scenario("call exits 1 when the tool reports an error, is unknown or dies", async (world) => {
    const server = addServer(world, "docs");
    await world.serveWith(server);
    const call = (tool, ...rest) => world.run(["tools", "call", server.tool(tool), ...rest]);

    for (const flags of [[], ["--json"]]) {
      const outcome = await call("fail", '{"text": "no such page"}', ...flags);
      assertExit(outcome, 1);
      assertMentions(outcome.stdout + outcome.stderr, "no such page");
    }
    assertExit(await call("ehco"), 1, "mcp__docs__ehco", /mcp__docs__echo|tools list/);
    assertExit(await call("exit", '{"code": 5}'), 1, "exited with code 5");
  });
});

subject("plugins", () => {
  scenario("a plugin is installed, listed, read and uninstalled", async (world) => {
    const plugin = unrulyPlugin(world, "notes", [], { name: "My Notes", version: "1.2.3" });

    const installed = await world.output(["plugins", "install", "./notes/"], { cwd: dirname(plugin.source) });

    assertMentions(installed, "My Notes", "1.2.3");
    const daemon = world.connect();
    assertMentions(await world.output(["plugins", "list"]), "My Notes", "1.2.3", "running");
    await daemon.logged(plugin.id, "hello from");
    assert.deepEqual((await world.json(["plugins", "list"])).plugins, (await daemon.get("/plugins")).plugins);
    assertMentions(await world.output(["plugins", "logs", "my notes"]), "hello from");
    assertMentions(await world.output(["plugins", "uninstall", "My Notes"]), plugin.directory);
    assertOmits(await world.output(["plugins", "list"]), "My Notes");
    for (const verb of ["logs", "uninstall"])
      assertExit(await world.run(["plugins", verb, "notes"]), 1, "notes");
  });

  scenario("install . takes the name of the working directory", async (world) => {
    const cwd = world.pluginSource("notes", { manifest: PROMPT_ONLY });
    await world.json(["plugins", "install", "."], { cwd });
    assertHas(await world.connect().plugin("notes"), { status: "running" });
  });

  scenario("install exits 1 for a folder that is absent or invalid", async (world) => {
    const invalid = world.pluginSource("notes", { manifest: { permissions: [] } });
    assertExit(await world.run(["plugins", "install", "absent"]), 1, "absent");
    assertExit(await world.run(["plugins", "install", invalid]), 1, "happy.plugin.json", "permissions");
  });

  scenario("install exits 1 when the plugin is installed but does not start", async (world) => {
    const { source } = unrulyPlugin(world, "notes", ["crash-at-start"]);

    const outcome = await world.run(["plugins", "install", source]);

    assertExit(outcome, 1, "exited with code 3", "the flux capacitor is missing");
    assertMentions(outcome.stdout + outcome.stderr, /installed/i);
    assertHas(await world.connect().plugin("notes"), { folder: "notes" });
  });

  scenario("list shows a plugin that could not be loaded, with its fault", async (world) => {
    world.preinstall("broken", { manifest: { category: "games" } });
    const { stdout, stderr } = await world.run(["plugins", "list"]);
    assertMentions(stdout + stderr, "broken", "category");
  });
});
