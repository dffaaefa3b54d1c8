// The commands that show what is going on: status, events and logs.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { ESCAPE_CODES } from "../fixtures/mischief.mjs";
import { assertHas, assertMentions, assertOmits, assertPlainText } from "../support/assertions.mjs";
import { addPlugin, addServer, unrulyPlugin } from "../support/cast.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { eventually } from "../support/wait.mjs";

const ESCAPE = "\u001b";
const COLOUR = new RegExp(`${ESCAPE}\\[[\\d;]*m`, "g");
const NEEDS_SCRIPT = {
  skip: spawnSync("script", ["--version"]).status !== 0 && "script(1) is not installed",
};

/** Runs `mainstay` on a pseudo-terminal and returns what it showed. */
async function onTerminal(world, command, env) {
  const options = { env: { TERM: "xterm-256color", MAINSTAY: world.binary, ...env } };
  const { stdout } = await world
    .spawn("script", ["-qec", `"$MAINSTAY" ${command}`, "/dev/null"], options)
    .finished();
  return stdout.replaceAll("\r\n", "\n");
}

function lineWith(text, fact) {
  assertMentions(text, fact);
  return text.split("\n").find((line) => line.includes(fact));
}

/** Starts `mainstay events`, and restarts a child until the command shows that it is listening. */
async function followEvents(world, daemon, id, ...flags) {
  const follower = world.launch(["events", ...flags]);
  await eventually("the first event", async () => {
    await daemon.control(id, "restart");
    return follower.stdout.includes(id);
  });
  return follower;
}

subject("status", () => {
  scenario("the table has a row for each child, under aligned headings", async (world) => {
    const members = [addServer(world, "a-server-with-a-long-name"), addPlugin(world, "p")];
    const daemon = await world.serveWith(...members);
    await daemon.crashAndRecover(members[0].id);

    const table = await world.output(["status"]);

    assertPlainText(table);
    assertMentions(table, String(daemon.pid), daemon.info.endpoint);
    const headings = lineWith(table.toUpperCase(), "RESTARTS");
    assertMentions(headings, /STATE +GEN\w* +PID +UP\w* +RESTARTS +MEM/);
    for (const { id, generation, pid, restarts } of await daemon.children()) {
      const row = lineWith(table, id);
      assertMentions(row, new RegExp(`running +${generation} +${pid} +\\d.* ${restarts} +[\\d.]+ ?Mi?B`));
      assert.equal(row.indexOf("running"), headings.indexOf("STATE"));
    }
  });

  scenario("a failed child is shown with its cause and its last line of stderr", async (world) => {
    const server = addServer(world, "broken", ["crash-at-start"]);
    await (await world.serve()).reaches(server.id, "failed");

    const table = await world.output(["status"]);

    assertMentions(lineWith(table, server.id), "failed");
    assertMentions(table, "exited with code 3", "the flux capacitor is missing");
  });

  scenario("--json has the fixed shape, with times in milliseconds", async (world) => {
    const began = Date.now();
    const server = addServer(world, "docs");
    const daemon = await world.serveWith(server);

    const status = await world.json(["status"]);

    assertHas(status.daemon, {
      pid: daemon.pid,
      version: daemon.info.version,
      endpoint: daemon.info.endpoint,
    });
    assert.deepEqual([typeof status.cursor, status.problems, status.children.length], ["string", [], 1]);
    const [child] = status.children;
    assertHas(child, {
      id: "mcp/docs",
      kind: "mcp",
      name: "docs",
      state: "running",
      generation: 1,
      restarts: 0,
    });
    for (const time of [status.daemon.startedAt, child.since]) assert.ok(time >= began && time <= Date.now());
    assert.ok(child.memoryBytes > 1 << 20);
    assertMentions((await daemon.logged(server.id, "hello")).text, `hello from ${child.pid}\n`);
    assert.ok(!Object.values(child).includes(null));
  });

  scenario("--watch shows the replacement of a killed child", async (world) => {
    const server = addServer(world, "docs");
    const daemon = await world.serveWith(server);
    const watcher = world.launch(["status", "--watch"]);
    await watcher.prints(/mcp\/docs +running/);

    const { generation, pid } = await daemon.crashAndRecover(server.id);

    await watcher.prints(new RegExp(`running +${generation} +${pid}`));
    assertPlainText(watcher.stdout);
  });

  scenario(
    "colour is used on a terminal, unless NO_COLOR is set",
    async (world) => {
      await world.serveWith(addServer(world, "docs"));

      assertMentions(await onTerminal(world, "status"), "mcp/docs", `${ESCAPE}[`);
      assertPlainText(await onTerminal(world, "status", { NO_COLOR: "1" }));
    },
    NEEDS_SCRIPT,
  );
});

subject("events and logs", () => {
  scenario("events tells of a crash in words, and ends when the daemon does", async (world) => {
    const server = addServer(world, "docs");
    const daemon = await world.serveWith(server);
    const follower = await followEvents(world, daemon, server.id);

    await daemon.crashAndRecover(server.id);

    await follower.prints(/mcp\/docs.*SIGKILL/);
    await world.output(["shutdown"]);
    await follower.finished();
    assert.deepEqual(world.processes(), []);
  });

  scenario("events --json prints one event a line", async (world) => {
    const server = addServer(world, "docs");
    const daemon = await world.serveWith(server);
    const follower = await followEvents(world, daemon, server.id, "--json");

    await daemon.control(server.id, "stop");

    await follower.prints(/"stopped".*\n$/);
    const events = follower.stdout.trimEnd().split("\n").map(JSON.parse);
    assertHas(events.at(-1), { type: "supervisor_changed" });
    assertHas(events.at(-1).data.child, { id: server.id, state: "stopped" });
  });

  scenario("logs shows the previous generation before the current one", async (world) => {
    const server = addServer(world, "docs");
    const daemon = await world.serveWith(server);
    await daemon.ask(server.tool("print"), { text: "the cause\n" });
    await daemon.crashAndRecover(server.id);
    await daemon.ask(server.tool("print"), { text: "the present\n" });
    const logs = await daemon.logged(server.id, "the present");

    assertMentions(await world.output(["logs", server.id]), /the cause.*the present/s);
    assert.deepEqual(await world.json(["logs", server.id]), logs);
  });

  scenario(
    "no command lets a child's escape codes reach the terminal",
    async (world) => {
      const crashing = addServer(world, "crashing", ["crash-at-start", "hostile"]);
      const server = addServer(world, "docs");
      const plugin = addPlugin(world, "notes");
      const named = unrulyPlugin(world, "named", ["crash-at-start", "hostile"], {
        name: `${ESCAPE_CODES}Named`,
        description: `${ESCAPE_CODES}Described`,
      });
      const daemon = await world.serveWith(server, plugin);
      await daemon.ask(plugin.tool("status"), { texts: [`${ESCAPE_CODES}Busy`] });
      await daemon.ask(plugin.tool("print"), { text: `${ESCAPE_CODES}Printed\rOverwritten\n` });
      await daemon.ask(server.tool("learn"), { name: `${ESCAPE_CODES}learnt` });
      await daemon.logged(plugin.id, "Printed");
      await daemon.reaches(crashing.id, "failed");
      const env = { SOURCE: named.source, INPUT: JSON.stringify({ text: `${ESCAPE_CODES}Answered` }) };
      const commands = [
        ["status", "capacitor"],
        ["status --json", "capacitor"],
        [`logs ${crashing.id}`, "capacitor"],
        [`start ${crashing.id}`, "code 3"],
        ['plugins install "$SOURCE"', "Named"],
        ["plugins list", "Busy"],
        ["plugins logs notes", "Printed"],
        ["tools list", "learnt"],
        [`tools call ${server.tool("echo")} "$INPUT"`, "Answered"],
        [`tools call ${server.tool("echo")} "$INPUT" --json`, "Answered"],
        [`tools call ${server.tool("fail")} "$INPUT"`, "Answered"],
        ["plugins uninstall named", "Named"],
      ];

      for (const [command, fact] of commands) {
        const shown = await onTerminal(world, command, env);
        assertMentions(shown, fact);
        assertPlainText(`${command}\n${shown.replace(COLOUR, "")}`);
      }
    },
    NEEDS_SCRIPT,
  );

  scenario("nor do the commands that follow, or the daemon's own output", async (world) => {
    const server = addServer(world, "docs");
    const daemon = await world.serveWith(server);
    const followers = [world.launch(["logs", server.id, "-f"]), world.launch(["status", "--watch"])];
    const events = await followEvents(world, daemon, server.id);
    for (const follower of followers) await follower.prints(/hello from|running/);
    server.become("crash-at-start", "hostile");

    await daemon.killChild(server.id);

    for (const follower of followers) await follower.prints(/capacitor/);
    await events.prints(/failed/);
    for (const { stdout, stderr } of [...followers, events, daemon.program]) {
      assertPlainText(stdout + stderr);
      assertOmits(stdout + stderr, daemon.token);
    }
  });
});
