// How Mainstay's costs grow: two daemons side by side, one with ten times as much to look after.

import assert from "node:assert/strict";
import { countCpu, cpuDuring, memory } from "./support/accounting.ts";
import { children as childCommands, timeRestart } from "./support/children.ts";
import { Mainstay } from "./support/mainstay.ts";
import { CALLERS, cpuOfCall } from "./support/mcp.ts";
import { compiled, scaled } from "./support/options.ts";
import { Place } from "./support/place.ts";
import { count, growthRow, table } from "./support/report.ts";
import { type Each, each, interleave, median, repeat, timed } from "./support/sampling.ts";
import { Audience, mainstayStream } from "./support/streams.ts";

const ROUNDS = scaled(5);
const CALLS = scaled(3000);

async function twoSizes<T>(
  things: string,
  size: number,
  make: (size: number) => Promise<T>,
): Promise<Each<T>> {
  const [small, large] = [scaled(size), 10 * scaled(size)];
  table(`More ${things}`, count(small), count(large));
  return { small: await make(small), large: await make(large) };
}

/** Restarts the daemons a few times, and leaves them running. Returns the times of their shutdowns. */
async function startRows(daemons: Each<Mainstay>, job: "constant" | "linear"): Promise<Each<number>> {
  const stops = new Map(Object.values(daemons).map((daemon) => [daemon, [] as number[]]));
  const starts = await interleave(daemons, scaled(3), async (daemon) => {
    stops.get(daemon)?.push(await timed(() => daemon.stop()));
    return timed(() => daemon.start());
  });
  growthRow("Start", "ms", job, starts);
  growthRow(
    "Memory",
    "MiB",
    job,
    each(daemons, ({ pids }) => memory(pids)),
  );
  return each(daemons, (daemon) => median(stops.get(daemon) ?? []));
}

/** The daemon's microseconds for one request, over `times` in a row. */
async function cpuOfRequest({ pid }: Mainstay, times: number, request: (index: number) => Promise<unknown>) {
  return (await cpuDuring([pid], () => repeat(scaled(times), 1, request))) / scaled(times);
}

async function callRow(daemons: Each<Mainstay>, tool: string): Promise<void> {
  const cpu = await interleave(daemons, ROUNDS, async (daemon) => cpuOfCall(await daemon.route(tool), CALLS));
  growthRow("A tool call: CPU", "µs", "constant", cpu);
}

export async function children(): Promise<void> {
  const daemons = await twoSizes("children", 50, (size) => {
    const place = new Place();
    return new Mainstay(childCommands(place, size), place).start();
  });
  growthRow("Shutdown", "ms", "linear", await startRows(daemons, "linear"));
  const status = await interleave(daemons, ROUNDS, ({ place, binary }) =>
    place.time("wall", 5, [binary, "status"]),
  );
  growthRow("`status`", "ms", "linear", status);
  await callRow(daemons, "mcp__c0__t0");
  const restart = await interleave(daemons, scaled(15), ({ place }, round) =>
    timeRestart(place, `c${round}`),
  );
  growthRow("SIGKILL to the replacement", "ms", "constant", restart);
}

export async function subscribers(): Promise<void> {
  const all = await twoSizes("subscribers", 1000, async (size) => {
    const stream = await mainstayStream();
    const used = countCpu(stream.pids);
    const audience = await Audience.gather(stream, size);
    return { audience, joining: used(), memory: memory(stream.pids) };
  });
  growthRow(
    "All subscribing: CPU",
    "ms",
    "linear",
    each(all, ({ joining }) => joining / 1000),
  );
  growthRow(
    "Memory",
    "MiB",
    "linear",
    each(all, (it) => it.memory),
  );
  const cpu = await interleave(
    all,
    ROUNDS,
    async ({ audience }) => (await audience.cpuOfEvent(scaled(20), 1)) / 1000,
  );
  growthRow("An event to all: CPU", "ms", "linear", cpu);
}

export async function tools(): Promise<void> {
  const daemons = await twoSizes("tools", 200, (size) =>
    new Mainstay({ e: [compiled("trivial"), `${size}`] }).start(),
  );
  await startRows(daemons, "linear");
  const listing = await interleave(daemons, ROUNDS, async (daemon) => {
    const { client } = await daemon.route("");
    return cpuOfRequest(daemon, 20, () => client.request("tools/list", {}));
  });
  growthRow("`tools/list`: CPU", "µs", "linear", listing);
  await callRow(daemons, "mcp__e__t1");
}

export async function sessions(): Promise<void> {
  const stored = new Map<Mainstay, string[]>();
  const daemons = await twoSizes("stored sessions", 1000, async (size) => {
    const daemon = await new Mainstay().start();
    const ids: string[] = [];
    await repeat(size, CALLERS, async () => ids.push(await daemon.createSession()));
    stored.set(daemon, ids);
    return daemon;
  });
  await startRows(daemons, "constant");

  const listing = await interleave(daemons, ROUNDS, (daemon) =>
    cpuOfRequest(daemon, 3, () => daemon.http.send("GET", "/sessions")),
  );
  growthRow("Listing all: CPU", "µs", "linear", listing);
  for (const [{ http }, ids] of stored) {
    assert.equal((await http.json<{ sessions: unknown[] }>("GET", "/sessions")).sessions.length, ids.length);
  }
  const opening = await interleave(daemons, ROUNDS, (daemon) =>
    cpuOfRequest(daemon, 50, () => daemon.http.send("GET", `/sessions/${stored.get(daemon)?.pop()}`)),
  );
  growthRow("Opening one: CPU", "µs", "constant", opening);
  const adding = await interleave(daemons, ROUNDS, (daemon) =>
    cpuOfRequest(daemon, 20, () => daemon.createSession()),
  );
  growthRow("Adding one: CPU", "µs", "constant", adding);
}
