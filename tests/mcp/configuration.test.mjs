// Reading the configuration files, and changing them under a running daemon.

import assert from "node:assert/strict";
import { rmSync, symlinkSync, writeFileSync } from "node:fs";
import { assertExit, assertMentions, assertRefused, assertStatus } from "../support/assertions.mjs";
import { addPlugin, addServer, unrulyServer } from "../support/cast.mjs";
import { readText, writeFile } from "../support/files.mjs";
import { isAlive } from "../support/processes.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { serversToml, withBomAndCrlf } from "../support/toml.mjs";
import { eventually } from "../support/wait.mjs";

/** Matches a reference to a line, as in `happy.toml:3` or `line 3`. */
function line(number) {
  return new RegExp(`(\\.toml:|line )${number}\\b`);
}

async function problems(world) {
  return (await world.json(["status"])).problems.join("\n");
}

subject("reading the configuration", () => {
  scenario("a runtime entry replaces the global one of its name whole", async (world) => {
    const server = addServer(world, "docs", [], { env: { FROM_GLOBAL: "yes" } });
    const entry = { ...server.entry, env: { FROM_RUNTIME: "yes" } };
    world.write("state/runtime.toml", serversToml({ docs: entry }));
    const daemon = await world.serveWith(server);

    const { env } = await server.surroundings(daemon);

    assert.deepEqual([env.FROM_GLOBAL, env.FROM_RUNTIME], [undefined, "yes"]);
  });

  scenario("files saved with a BOM and CRLF are fine", async (world) => {
    const [global, runtime] = [unrulyServer(world, "global"), unrulyServer(world, "runtime")];
    world.write("config/happy.toml", withBomAndCrlf(serversToml({ global: global.entry })));
    world.write("state/runtime.toml", withBomAndCrlf(serversToml({ runtime: runtime.entry })));
    world.write("config/mainstay.toml", withBomAndCrlf("[plugins.notes]\nallow_network = true\n"));

    await world.serveWith(global, runtime);

    assert.equal(await problems(world), "");
  });

  scenario("tables that only Rig reads are accepted and left as they are", async (world) => {
    const server = unrulyServer(world, "docs");
    const text = `[theme]\naccent = "red" # Mine.\n[defaults]\nmodel = "m"\n${serversToml({ docs: server.entry })}`;
    const path = world.write("config/happy.toml", text);

    await world.serveWith(server);

    assert.equal(await problems(world), "");
    assert.equal(readText(path), text);
  });

  scenario("an invalid file at start is reported, and the rest runs until it is mended", async (world) => {
    const plugin = addPlugin(world, "notes");
    const path = world.write("config/happy.toml", '[mcp_servers.docs]\ncommand = "true"\narg = []\n');
    const daemon = await world.serveWith(plugin);
    assertMentions(await problems(world), path, line(3), "arg");
    assertMentions(await world.output(["status"]), path);

    const server = addServer(world, "docs");

    await daemon.reaches(server.id, "running");
    assert.equal(await problems(world), "");
  });
});

subject("changing the configuration", () => {
  const triggers = [
    ["reload", (world) => world.output(["reload"])],
    ["saving the file", () => undefined],
  ];
  for (const [trigger, pull] of triggers) {
    scenario(`${trigger} touches only the entries that changed`, async (world) => {
      const [kept, changed, removed] = ["kept", "changed", "removed"].map((name) => addServer(world, name));
      const added = unrulyServer(world, "added");
      const daemon = await world.serveWith(kept, changed, removed);
      const [untouched, old, gone] = await Promise.all(
        [kept, changed, removed].map(({ id }) => daemon.child(id)),
      );
      const subscriber = await daemon.subscribe();

      world.configureServers({
        changed: { ...changed.entry, env: { EDITION: "second" } },
        removed: undefined,
        added: added.entry,
      });
      await pull(world);

      await daemon.reaches(added.id, "running");
      await daemon.reaches(changed.id, "running", { after: old.generation });
      await subscriber.sees("supervisor_changed", (data) => data.removed === removed.id);
      assert.equal((await changed.surroundings(daemon)).env.EDITION, "second");
      assert.deepEqual([await daemon.child(removed.id), isAlive(gone.pid)], [undefined, false]);
      assert.ok(!(await daemon.toolNames()).includes(removed.tool("echo")));
      await daemon.assertUntouched(untouched);
      assert.deepEqual(subscriber.history(kept.id), []);
    });
  }

  scenario("comments and the order of keys are no change", async (world) => {
    const server = addServer(world, "docs", [], { env: { A: "1", B: "2" } });
    const daemon = await world.serveWith(server);
    const before = await daemon.child(server.id);
    const { env: _, ...rest } = server.entry;

    world.write(
      "config/happy.toml",
      `# Tidied.\n${serversToml({ docs: { env: { B: "2", A: "1" }, ...rest } })}`,
    );
    assertStatus(await daemon.reload(), 200);

    await daemon.assertUntouched(before);
  });

  scenario("a runtime file that is created, rewritten in place and deleted is followed", async (world) => {
    const [first, second] = [unrulyServer(world, "first"), unrulyServer(world, "second")];
    const daemon = await world.serve();

    const path = world.write("state/runtime.toml", serversToml({ first: first.entry }));
    await daemon.reaches(first.id, "running");
    writeFileSync(path, serversToml({ second: second.entry }));
    await daemon.reaches(second.id, "running");
    rmSync(path);

    await eventually("both servers to be removed", async () => (await daemon.children()).length === 0);
  });

  scenario("a file that is a link into a dotfiles folder is followed", async (world) => {
    const server = unrulyServer(world, "docs");
    const target = writeFile(world.scratch("dotfiles/happy.toml"), "");
    world.write("config/mainstay.toml", "");
    symlinkSync(target, world.path("config/happy.toml"));
    const daemon = await world.serve();

    writeFileSync(target, serversToml({ docs: server.entry }));

    await daemon.reaches(server.id, "running");
  });

  scenario("a changed entry revives a failed server, but not one that the user stopped", async (world) => {
    const [broken, resting] = [unrulyServer(world, "broken"), addServer(world, "resting")];
    world.configureServers({ broken: { command: "no-such-program" } });
    const daemon = await world.serveWith(resting);
    const stopped = await daemon.control(resting.id, "stop");
    await daemon.reaches(broken.id, "failed");

    world.configureServers({ broken: broken.entry, resting: { ...resting.entry, env: { A: "1" } } });

    await daemon.reaches(broken.id, "running");
    await daemon.assertUntouched(stopped);
  });

  scenario("an invalid file is refused by file, line and key, and what runs stays", async (world) => {
    const server = addServer(world, "docs");
    const daemon = await world.serveWith(server);
    const before = await daemon.child(server.id);
    const entry = (...lines) => ["# A comment.", "[mcp_servers.other]", ...lines, ""].join("\n");
    const cases = [
      ["config/happy.toml", entry('command = "true"', "argz = []"), line(4), "argz"],
      ["config/happy.toml", entry('command = "true"', 'args = "--stdio"'), line(4), "args"],
      ["config/happy.toml", entry('command = "true"', "env = { PORT = 80 }"), line(4), "PORT"],
      ["config/happy.toml", entry('command = "true"', "tool_timeout_sec = 0"), line(4), "tool_timeout_sec"],
      ["config/happy.toml", entry('command = "true"', 'transport = "http"'), line("[24]"), "transport"],
      ["config/happy.toml", entry('command = "true"', 'url = "http://127.0.0.1:0"'), line("[2-4]"), "url"],
      ["config/happy.toml", entry("args = []"), line(2), "other", "command"],
      ["config/happy.toml", entry('command = "unclosed'), line(3)],
      ["config/happy.toml", withBomAndCrlf(entry('command = "true"', "argz = []")), line(4), "argz"],
      ["state/runtime.toml", entry("command = 7"), line(3), "command"],
      ["config/mainstay.toml", "\nallow_unsandboxed = true\n", line(2), "allow_unsandboxed"],
      ["config/mainstay.toml", '[plugins.notes]\nallow_network = "yes"\n', line(2), "allow_network"],
    ];

    for (const [name, text, ...facts] of cases) {
      const path = world.write(name, text);
      const response = await daemon.reload();
      assertStatus(response, 422);
      assertRefused(response, path, ...facts);
      if (name === "config/happy.toml") world.configureServers({});
      else rmSync(path);
    }

    assert.equal((await daemon.children()).length, 1);
    await daemon.assertUntouched(before);
  });

  scenario("an invalid save shows in status and fails reload until it is mended", async (world) => {
    const server = addServer(world, "docs");
    const daemon = await world.serveWith(server);
    const before = await daemon.child(server.id);

    const path = world.write("config/happy.toml", '[mcp_servers.docs]\ncomand = "true"\n');

    assertMentions(await eventually("the problem to show", () => problems(world)), path, line(2), "comand");
    assertExit(await world.run(["reload"]), 1, path, line(2), "comand");
    world.configureServers({});
    await eventually("the problem to clear", async () => (await problems(world)) === "");
    await daemon.assertUntouched(before);
  });
});
