// What a user does with an installed Mainstay, however it was installed.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import {
  giveServers,
  moveIn,
  runEntry,
  runHook,
  serversIn,
  userFile,
} from "../../moving/support/settings.mjs";
import {
  assertExit,
  assertHas,
  assertMentions,
  assertOmits,
  assertStatus,
} from "../../support/assertions.mjs";
import { unrulyServer } from "../../support/cast.mjs";
import { Daemon } from "../../support/daemon.mjs";
import { readText, writeFile } from "../../support/files.mjs";
import { send } from "../../support/http.mjs";
import { eventually } from "../../support/wait.mjs";

const nothingRuns = (machine) => eventually("every process to end", () => machine.processes().length === 0);

/** The demo needs the embedded plugins, SDK, bundle and page. */
export async function runDemo(machine) {
  const demo = machine.launch(["demo"]);
  await demo.prints(/Ctrl-C/);
  const daemon = new Daemon(join(demo.stdout.match(/MAINSTAY_HOME='?([^\s']+)/)[1], "run"));
  await daemon.ask("mcp__Notes___Notebook__add_note", { text: "Buy rope" });
  await daemon.crashAndRecover("plugin/notes");
  assertMentions(await daemon.ask("mcp__Notes___Notebook__list_notes"), "Buy rope");
  for (const path of ["/", "/web/main.ts", "/web/vendor/markdown-it.mjs", "/sdk/connect/src/index.ts"]) {
    assertStatus(await send(daemon.tcp, "GET", path, {}), 200);
  }
  for (const [, command] of demo.stdout.matchAll(/^ +(MAINSTAY_HOME=.* (?:status|exec .*))$/gm)) {
    await machine.execute("/bin/sh", "-c", command);
  }
  assertExit(await demo.kill("SIGINT"), 0);
  await nothingRuns(machine);
}

/** Moves a server in, upgrades under a daemon and a bridge, and uninstalls. `upgrade` replaces the installed files. */
export async function liveThroughUpgrade(machine, upgrade) {
  const server = unrulyServer(machine, "lab");
  const files = [
    giveServers(machine, "gemini", { lab: server.entry }),
    writeFile(join(machine.env.HOME, ".claude/settings.json"), '{"model": "large"}\n'),
  ];
  const before = files.map(readText);
  assertHas(await moveIn(machine, "gemini"), { lab: "replaced" });
  await machine.output(["hooks", "install", "claude"]);
  const movedIn = files.map(readText);
  const entry = serversIn(userFile(machine, "gemini")).lab;
  assert.notEqual(readFileSync(entry.command).subarray(0, 2).toString(), "#!", "The entry runs a script.");
  const echoes = async (client, text) => assert.equal(await client.ask("echo", { text }), text);
  const early = await runEntry(machine, entry);
  await echoes(early, "installed");
  await runHook(machine, "installed");
  const old = machine.connect();

  await upgrade();

  await old.crashAndRecover((await old.children()).find(({ id }) => id.startsWith(server.id)).id);
  await echoes(early, "old bridge");
  const late = await runEntry(machine, entry);
  await echoes(late, "new bridge");
  await runHook(machine, "before-the-next-command");
  assertExit(await machine.run(["status"]), 0, "mainstay restart");

  await machine.output(["restart"]);

  assert.notEqual(machine.connect().pid, old.pid);
  for (const client of [early, late]) await echoes(client, "new daemon");
  await runHook(machine, "after-the-restart");
  assert.equal((await machine.run(["status"])).stderr, "");
  const { checks } = JSON.parse((await machine.run(["doctor", "--json"])).stdout);
  const statuses = Object.fromEntries(checks.map(({ name, status }) => [name, status]));
  assertHas(statuses, { PATH: "ok", "gemini entry": "ok", "claude hooks": "ok" });
  assert.equal(statuses.keeper, undefined);
  assert.deepEqual(files.map(readText), movedIn);

  for (const client of [early, late]) await client.wire.close();
  await machine.output(["uninstall", "--purge"]);

  assert.deepEqual(files.map(readText), before);
  await nothingRuns(machine);
  const programs = await machine.execute("find", machine.env.HOME, "-type", "f", "-perm", "-100");
  assertOmits(programs, "mainstay");
}

/** Asserts that an installer has left only empty folders, and files of its own that match `except`. */
export async function assertEmptyPrefix(machine, except = /^$/) {
  const found = await machine.execute("find", machine.prefix, "!", "-type", "d");
  assert.deepEqual(
    found.split("\n").filter((path) => path !== "" && !except.test(path)),
    [],
  );
}
