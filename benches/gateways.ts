// Tool calls relayed to the trivial server by Mainstay, the Rust mcp-proxy and mcp-hub.

import { anonymousMemory, memory, ownProcesses } from "./support/accounting.ts";
import { Http } from "./support/http.ts";
import { Mainstay } from "./support/mainstay.ts";
import { CALLERS, Client, cpuOfCall, type Route } from "./support/mcp.ts";
import { compiled, inCheckout, installed, scaled, startPeers } from "./support/options.ts";
import { type Command, freePort, Place } from "./support/place.ts";
import { atMost, beside, count, type Goal, OWN, row, table, upTo } from "./support/report.ts";
import { type Each, each, interleave, repeat, until } from "./support/sampling.ts";

const SERVER: Command = [compiled("trivial"), "1"];
/** The least that any relay can add: one more process to wake in each direction. */
const BETWEEN_CATS: Command = ["sh", "-c", 'cat | "$0" "$@" | cat', ...SERVER];
const TOOL = "mcp__e__t0";
/** Enough for a JIT compiler to finish. */
const WARM_UP = scaled(20_000);
const ROUNDS = scaled(9);
const CALLS_TOGETHER = scaled(3000);
const CALLS_ALONE = scaled(1000);
const LOAD = WARM_UP + ROUNDS * (CALLS_TOGETHER + CALLS_ALONE);
const MORE_BRIDGES = scaled(36);
/** The default of `calls.max_mb`. */
const RECORD_MIB = 64;

async function overBridge(): Promise<Route> {
  const { place, binary, pid } = await new Mainstay({ e: SERVER }).start();
  const bridge = place.spawn([binary, "mcp", "serve"]);
  return { client: await Client.overStdio(bridge), tool: TOOL, pids: ownProcesses(pid, bridge.pid) };
}

async function directly(server: Command): Promise<Route> {
  return { client: await Client.overStdio(new Place().spawn(server)), tool: "t0", pids: [] };
}

async function mcpProxy(): Promise<Route> {
  const [place, port, [command, ...args]] = [new Place(), await freePort(), SERVER];
  const file = place.write(
    "proxy.toml",
    `[proxy]
name = "proxy"
separator = "/"
[proxy.listen]
host = "127.0.0.1"
port = ${port}
[observability]
log_level = "error"
[[backends]]
name = "e"
transport = "stdio"
command = ${JSON.stringify(command)}
args = ${JSON.stringify(args)}`,
  );
  const pid = await place.serve(port, [installed("mcp-proxy/bin/mcp-proxy"), "--config", file]);
  return { client: await Client.overHttp(new Http(port), "/"), tool: "e/t0", pids: ownProcesses(pid) };
}

async function mcpHub(): Promise<Route> {
  const [place, port, [command, ...args]] = [new Place(), await freePort(), SERVER];
  const file = place.write("hub.json", JSON.stringify({ mcpServers: { e: { command, args } } }));
  // With a fresh cache it does not fetch its marketplace.
  const cache = {
    registry: { servers: [{ id: "none" }] },
    lastFetchedAt: Date.now(),
    serverDocumentation: {},
  };
  place.write(".local/share/mcp-hub/cache/registry.json", JSON.stringify(cache));
  const node: Command = [process.execPath, "--require", inCheckout("benches/programs/loopback.cjs")];
  const cli = installed("mcp-hub/node_modules/mcp-hub/dist/cli.js");
  const pid = await place.serve(port, [...node, cli, "--port", `${port}`, "--config", file]);
  // It listens before its servers are connected.
  const http = new Http(port);
  await until(
    "mcp-hub",
    async () => (await http.json<{ state: string }>("GET", "/api/health")).state === "ready",
  );
  return { client: await Client.overEventStream(http, "/mcp"), tool: "e__t0", pids: ownProcesses(pid) };
}

/** A row for each of Mainstay's two ways in, against the same peers. */
function bothWays(what: string, figures: Each<number>, ...goals: Goal[]): void {
  const { http = Number.NaN, bridge = Number.NaN, ...peers } = figures;
  row(`HTTP: ${what}`, "µs", { [OWN]: http, ...peers }, ...goals);
  row(`Bridge: ${what}`, "µs", { [OWN]: bridge, ...peers }, ...goals);
}

/** The first bridge is left out, since it alone pays for the code that all of them share. */
async function memoryOfBridge(): Promise<number> {
  const { place, binary, pid } = await new Mainstay({ e: SERVER }).start();
  const pids = [pid];
  const open = async () => {
    const bridge = place.spawn([binary, "mcp", "serve"]);
    const client = await Client.overStdio(bridge);
    await client.request("tools/list", {});
    await repeat(100, 1, () => client.call(TOOL));
    pids.push(bridge.pid);
  };
  await open();
  const before = memory(pids);
  await repeat(MORE_BRIDGES, 1, open);
  return (memory(pids) - before) / MORE_BRIDGES;
}

export async function gateways(): Promise<void> {
  table("Relaying a tool call");
  const peers = await startPeers({ "mcp-proxy": mcpProxy, "mcp-hub": mcpHub });
  const daemon = await new Mainstay({ e: SERVER }).start();
  const http = await daemon.route(TOOL);
  const relays = { http, bridge: await overBridge(), ...peers };
  const routes = { ...relays, direct: await directly(SERVER), cat: await directly(BETWEEN_CATS) };
  await interleave(routes, 1, (route) => cpuOfCall(route, WARM_UP));

  const cpu = await interleave(relays, ROUNDS, (route) => cpuOfCall(route, CALLS_TOGETHER));
  bothWays(`CPU at ${CALLERS} callers`, cpu, atMost(0.3));

  const took = await interleave(routes, ROUNDS, ({ client, tool }) =>
    repeat(CALLS_ALONE, 1, () => client.call(tool)),
  );
  const {
    direct = Number.NaN,
    cat = Number.NaN,
    ...relayed
  } = each(took, (milliseconds) => milliseconds * 1000);
  const added = each({ ...relayed, "`cat`": cat }, (latency) => latency - direct);
  bothWays("added latency", added, atMost(2, "`cat`"));
  row("Bridge: a whole call", "µs", { [OWN]: relayed.bridge ?? Number.NaN, direct }, atMost(4, "direct"));

  const pids = each({ [OWN]: http, ...peers }, (route) => route.pids);
  const loaded = each(pids, memory);
  row(`Memory after ${count(LOAD)} calls`, "MiB", loaded, atMost(1));
  row("Of that, anonymous", "MiB", each(pids, anonymousMemory), beside());
  const recorded = daemon.recordSize();
  await cpuOfCall(http, 9 * LOAD);
  const later = { [OWN]: memory(http.pids), before: loaded[OWN] ?? Number.NaN };
  row(`Memory after ${count(10 * LOAD)} calls`, "MiB", later, atMost(1.1, "before"));
  const sizes = { [count(LOAD)]: recorded, [count(10 * LOAD)]: daemon.recordSize() };
  for (const [calls, size] of Object.entries(sizes)) {
    const figures = { [OWN]: size, "its bound": RECORD_MIB };
    row(`The record's files after ${calls} calls`, "MiB", figures, atMost(1, "its bound"));
  }
  row(
    "Memory of one more bridge, with the daemon's part",
    "MiB",
    { [OWN]: await memoryOfBridge() },
    upTo(0.5),
  );
}
