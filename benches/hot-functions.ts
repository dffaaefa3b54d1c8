// Prints the functions that a day's ordinary work runs, as Callgrind sees them. `scripts/hot-functions` runs this.

import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { children, timeRestart } from "./support/children.ts";
import { Mainstay } from "./support/mainstay.ts";
import { Client } from "./support/mcp.ts";
import { furnished, mixedWork } from "./support/mixed.ts";
import { type Command, clearPlaces, Place } from "./support/place.ts";
import { repeat, until } from "./support/sampling.ts";

const TOOL = "mcp__c0__t0";

process.on("exit", clearPlaces);
const place = new Place();
const daemon = new Mainstay(children(place, 3), place);

const traced = (record: string, ...command: string[]): Command => [
  "valgrind",
  "--tool=callgrind",
  "--demangle=no",
  `--callgrind-out-file=${place.path(record)}`,
  ...command,
];

async function useTools(client: Client): Promise<void> {
  await client.request("tools/list", {});
  await repeat(64, 16, () => client.call(TOOL));
}

async function work(): Promise<void> {
  await daemon.start(traced("serve", daemon.binary, "serve"));
  const events = await daemon.http.follow("/events/live");
  await useTools((await daemon.route(TOOL)).client);
  // The bridge becomes `mainstay-link`.
  const bridge = place.spawn(traced("mcp serve", "--trace-children=yes", daemon.binary, "mcp", "serve"));
  await useTools(await Client.overStdio(bridge));
  bridge.stdin.end();
  await once(bridge, "exit");
  await timeRestart(place, "c1");

  const hook = { hook_event_name: "PostToolUse", session_id: "one", cwd: place.folder, tool_name: "Bash" };
  const feed = place.spawn(traced("hooks feed", ...daemon.hook));
  feed.stdin.end(JSON.stringify({ ...hook, tool_input: { command: "ls" }, tool_response: { stdout: "" } }));
  await once(feed, "exit");
  await until("the hook's event", async () =>
    (await daemon.http.json<{ agents: [] }>("GET", "/agents")).agents.at(0),
  );
  await place.run(traced("status", daemon.binary, "status"));
  events.close();
  await daemon.stop();
}

/** Under Callgrind the daemon cannot run itself again to strip a plugin's types, so that is done before. */
async function workWithPlugins(): Promise<void> {
  const busy = await furnished();
  await busy.stop();
  // Callgrind does not know the system calls of Landlock.
  busy.place.write("home/config/mainstay.toml", "allow_unsandboxed_plugins = true\n");
  await mixedWork(await busy.start(traced("mixed work", busy.binary, "serve")));
  await busy.stop();
}

await work();
await workWithPlugins();

// The C library's functions are in the records too.
const symbols = execFileSync("nm", ["--defined-only", "--just-symbols", daemon.binary, daemon.hook[0]], {
  maxBuffer: 1 << 30,
});
const own = new Set(symbols.toString().split("\n"));
if (!own.has("main")) throw new Error("The binary has been stripped of its symbols.");
const listed = new Set<string>();
// The shorter a command is, the more a page fault costs it, so those come first.
for (const record of ["hooks feed", "status", "mcp serve", "serve", "mixed work"]) {
  const found = readFileSync(place.path(record), "utf8").matchAll(/^c?fn=\(\d+\) ([^'\n]+)/gm);
  const names = [...found].flatMap(([, name = ""]) => (own.has(name) ? name : []));
  // What follows a symbol's hash is numbered anew in each build.
  const symbols = new Set(names.map((name) => name.replace(/(17h[0-9a-f]{16})E.*/, "$1")));
  console.log(`# ${record}`);
  for (const symbol of [...symbols].sort()) if (!listed.has(symbol)) console.log(symbol);
  for (const symbol of symbols) listed.add(symbol);
}
process.exit();
