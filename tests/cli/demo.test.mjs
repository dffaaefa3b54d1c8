// `mainstay demo`, used as a newcomer would: from a lone binary, pasting what it prints.

import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { assertExit, assertMentions } from "../support/assertions.mjs";
import { addServer } from "../support/cast.mjs";
import { Daemon } from "../support/daemon.mjs";
import { writeFile } from "../support/files.mjs";
import { scenario, subject } from "../support/scenario.mjs";
import { serversToml } from "../support/toml.mjs";
import { eventually } from "../support/wait.mjs";

const COMMAND = /^ +((?:MAINSTAY_HOME=|curl |kill ).*)$/gm;

async function startDemo(world) {
  const demo = world.launch(["demo"]);
  await demo.prints(/^ +kill -9 .*\n/m);
  await demo.prints(/Ctrl-C/);
  const [, home] = demo.stdout.match(/MAINSTAY_HOME='?([^\s']+)/);
  const commands = [...demo.stdout.matchAll(COMMAND)].map(([, command]) => command);
  return { demo, home, commands, daemon: new Daemon(join(home, "run")) };
}

subject("the demo", () => {
  scenario("every command that it prints works when pasted", async (world) => {
    const { demo, commands, daemon } = await startDemo(world);
    assertMentions(demo.stdout, "Kill plugin/notes", "plugin/clock");
    assertMentions(commands.join("\n"), " status", " tools call ", "/events/live", "kill -9");
    const paste = (command) => world.spawn("/bin/sh", ["-c", command]);
    const follows = (command) => /events|--watch| -f\b/.test(command);

    const stream = paste(commands.find((command) => command.includes("/events/live")));
    await stream.prints(/event: hello/);
    for (const command of commands.filter((command) => !follows(command))) {
      assertExit(await paste(command).finished(), 0);
    }

    await demo.prints(/was killed by SIGKILL/);
    await stream.prints(/"generation":2/);
    await eventually("all to run again", async () =>
      (await daemon.children()).every(({ kind, state }) => state === (kind === "probe" ? "idle" : "running")),
    );
  });

  scenario("its plugins answer, and a note outlives a crash", async (world) => {
    const { daemon } = await startDemo(world);
    assertMentions(await daemon.ask("mcp__Clock___Time__now"), /\d\d:\d\d/);
    await daemon.ask("mcp__Notes___Notebook__add_note", { text: "Buy rope" });

    await daemon.crashAndRecover("plugin/notes");

    assertMentions(await daemon.ask("mcp__Notes___Notebook__list_notes"), "Buy rope");
  });

  scenario("it reads nothing of the user's, and Ctrl-C leaves nothing behind", async (world) => {
    const server = addServer(world, "mine");
    const toml = serversToml({ mine: server.entry });
    writeFile(join(world.env.HOME, "happy/config/happy.toml"), toml);
    world.env.RIG_CONFIGURATION_DIRECTORY = world.path("config");
    world.env.HAPPY_PLUGINS_DIRECTORY = world.scratch("my-plugins");
    const { demo, home } = await startDemo(world);

    assertExit(await demo.kill("SIGINT"), 0);

    assert.deepEqual(world.processes(), []);
    assert.equal(server.count("start"), 0);
    assert.deepEqual([home, world.scratch("my-plugins")].filter(existsSync), []);
    assert.deepEqual([readdirSync(world.path()), readdirSync(world.env.TMPDIR)], [["config"], []]);
  });

  scenario("it runs beside the user's own daemon without disturbing it", async (world) => {
    const own = await world.serve();
    world.env.MAINSTAY_PORT = String(own.tcp.port);
    const { demo, daemon } = await startDemo(world);
    assert.notEqual(daemon.pid, own.pid);

    assertExit(await demo.kill("SIGINT"), 0);

    assert.deepEqual(await own.children(), []);
  });

  scenario("SIGKILL of the demo leaves no process", async (world) => {
    const { demo } = await startDemo(world);
    await demo.kill("SIGKILL");
    await eventually("its daemon and plugins to end", () => world.processes().length === 0);
  });
});
