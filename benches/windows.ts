// Four windows in four projects, each with nine real servers: after `connect`, and without Mainstay.

import { mkdirSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import { memory, sum, tree } from "./support/accounting.ts";
import { Mainstay } from "./support/mainstay.ts";
import { installed, scaled } from "./support/options.ts";
import { Place } from "./support/place.ts";
import { atMost, beside, type Goal, OWN, row, table } from "./support/report.ts";
import { type Each, each, timed, until } from "./support/sampling.ts";
import { Window } from "./support/window.ts";

const ALONE = "without Mainstay";
const PROJECTS = ["shop", "blog", "api", "docs"].slice(0, scaled(4));
/** Longer than the default of `supervision.listed_server_sec`. */
const QUIET_MS = scaled(40_000);

const fromNpm = (name: string, ...args: string[]) => ({
  command: installed(`servers/node_modules/.bin/${name}`),
  args,
});
const fromPypi = (name: string) => ({ command: installed(`servers/bin/${name}`), args: [] });

const SERVERS = {
  context7: fromNpm("context7-mcp"),
  everything: fromNpm("mcp-server-everything"),
  fetch: fromPypi("mcp-server-fetch"),
  files: fromNpm("mcp-server-filesystem", "."),
  git: fromPypi("mcp-server-git"),
  memory: fromNpm("mcp-server-memory"),
  playwright: fromNpm("playwright-mcp"),
  thinking: fromNpm("mcp-server-sequential-thinking"),
  time: fromPypi("mcp-server-time"),
};

function exactly(wanted: number): Goal {
  return {
    ratio: (own, others) => own / (others[ALONE] || 1),
    text: `${wanted}`,
    isMet: (_, own) => own === wanted,
  };
}

/** What runs at one moment, and the names of the tools that each window was first given by each server. */
interface Reading {
  processes: Each<number>;
  memory: number;
  lists: string[];
}

function furnish(place: Place): Place {
  place.write(".claude.json", JSON.stringify({ mcpServers: SERVERS }));
  for (const project of PROJECTS) mkdirSync(place.path(project));
  return place;
}

/** One user's windows. With a `daemon`, what they start are bridges. */
class Desk {
  readonly #place: Place;
  readonly #daemon: number | undefined;
  #windows: Window[] = [];

  constructor(place: Place, daemon?: number) {
    this.#place = place;
    this.#daemon = daemon;
  }

  static async connected(): Promise<Desk> {
    const { place, binary, pid } = await new Mainstay().start();
    furnish(place);
    await place.run([binary, "mcp", "import", "claude"]);
    const report = await place.run(["env", "--chdir", "shop", binary, "connect", "claude"]);
    if (report.includes("Kept")) throw new Error(`A server was not connected:\n${report}`);
    return new Desk(place, pid);
  }

  #pids(): Each<number[]> {
    const started = this.#windows.flatMap((window) => window.pids);
    if (this.#daemon === undefined) return { servers: tree(...started) };
    const below = tree(this.#daemon).slice(1);
    const servers = new Set(below.flatMap((pid) => tree(pid).slice(1)));
    const keepers = below.filter((pid) => !servers.has(pid));
    return { servers: [...servers], keepers, bridges: tree(...started), daemon: [this.#daemon] };
  }

  /** Opens the windows in turn. Returns how long one took on average, and how many servers were started. */
  async open(): Promise<{ took: number; started: number }> {
    const servers = new Set<number>();
    let took = 0;
    for (const project of PROJECTS) {
      took += await timed(async () => {
        this.#windows.push(await new Window(this.#place, this.#place.path(project)).open());
      });
      for (const pid of this.#pids().servers ?? []) servers.add(pid);
    }
    return { took: took / PROJECTS.length, started: servers.size };
  }

  read(): Reading {
    const pids = this.#pids();
    const all = Object.values(pids).flat();
    const lists = this.#windows.flatMap(({ connections }) =>
      Object.keys(SERVERS).map((name) => `${connections[name]?.tools.toSorted()}`),
    );
    const processes = each(pids, ({ length }) => length);
    return { processes, memory: memory(all), lists };
  }

  async callOnce(): Promise<void> {
    await this.#windows[0]?.call("files", "list_allowed_directories");
  }

  async close(): Promise<void> {
    await Promise.all(this.#windows.splice(0).map((window) => window.close()));
  }
}

async function work(desk: Desk) {
  const first = { ...(await desk.open()), ...desk.read() };
  await pause(QUIET_MS);
  const quiet = desk.read();
  await desk.close();
  // Its servers end a moment after the window, and are not to count as the next one's.
  await until("the servers to end", () => desk.read().processes.servers === 0);
  const later = { ...(await desk.open()), ...desk.read() };
  await desk.callOnce();
  const called = desk.read();
  await desk.close();
  return { first, quiet, later, called };
}

function running(when: string, readings: Each<Reading>, servers: Goal, size: Goal): void {
  const kinds = Object.entries(readings[OWN]?.processes ?? {}).map(([kind, count]) => `${kind} ${count}`);
  const show = (what: string, unit: string, figure: (reading: Reading) => number, goal: Goal) =>
    row(`${when}: ${what}`, unit, each(readings, figure), goal);
  show("servers", "processes", ({ processes }) => processes.servers ?? 0, servers);
  show(
    `all (${kinds.join(", ")})`,
    "processes",
    ({ processes }) => sum(Object.values(processes)),
    beside(ALONE),
  );
  show("memory", "MiB", (reading) => reading.memory, size);
}

export async function windows(): Promise<void> {
  table(`${PROJECTS.length} windows with ${Object.keys(SERVERS).length} real servers each`);
  // One after the other, since processes that run the same program would share its pages.
  const alone = await work(new Desk(furnish(new Place())));
  const own = await work(await Desk.connected());
  const at = <Moment extends keyof typeof own>(moment: Moment) => ({
    [OWN]: own[moment],
    [ALONE]: alone[moment],
  });

  for (const [moment, when] of [
    ["first", "First open"],
    ["later", "A later open"],
  ] as const) {
    const figures = (key: "started" | "took") => each(at(moment), (opened) => opened[key]);
    const wrong = own[moment].lists.filter((list, index) => list !== alone[moment].lists[index]);
    row(`${when}: started, though not called`, "servers", figures("started"), exactly(0));
    row(
      `${when}: with other tools than the server's own`,
      "lists",
      { [OWN]: wrong.length, [ALONE]: 0 },
      exactly(0),
    );
    row(`${when}: one window`, "ms", figures("took"), beside(ALONE));
  }
  running("At the first open", at("first"), beside(ALONE), beside(ALONE));
  running(`${QUIET_MS / 1000} s later`, at("quiet"), exactly(0), atMost(1, ALONE));
  running("At a later open", at("later"), exactly(0), atMost(1, ALONE));
  running("After one call", at("called"), exactly(1), atMost(1, ALONE));
}
