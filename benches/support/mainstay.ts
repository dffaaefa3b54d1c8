// The daemon, in a home of its own.

import { once } from "node:events";
import { copyFileSync, readdirSync, readFileSync, statSync } from "node:fs";
import { ownProcesses, sum } from "./accounting.ts";
import { Http } from "./http.ts";
import { Client, type Route } from "./mcp.ts";
import { BINARY } from "./options.ts";
import { type Command, Place, type Program } from "./place.ts";
import { type Each, until } from "./sampling.ts";

interface Child {
  id: string;
  state: string;
}

/** The kind of agent that the benchmarks' sessions have. */
const bundle = (agent: Command) => `protocol = 1
kind = "bench"
display-name = "Bench"
process-names = ["bench"]
emits = ["session_start"]
setup-doc = "agent.toml"
[acp]
command = ${JSON.stringify(agent)}`;

export class Mainstay {
  readonly place: Place;
  /** A copy of its own, since pages shared with another daemon would count only half in its memory. */
  readonly binary: string;
  #running: { program: Program; http: Http } | undefined;

  constructor(servers: Each<Command> = {}, place = new Place(), agent: Command = ["/bin/true"]) {
    this.place = place;
    this.binary = place.path("mainstay");
    for (const suffix of ["", "-keeper", "-link"]) copyFileSync(BINARY + suffix, this.binary + suffix);
    Object.assign(place.env, { MAINSTAY_HOME: place.path("home"), MAINSTAY_PORT: "0" });
    const entries = Object.entries(servers).map(
      ([name, [program, ...args]]) =>
        `[mcp_servers.${name}]\ncommand = ${JSON.stringify(program)}\nargs = ${JSON.stringify(args)}\n`,
    );
    place.write("home/config/happy.toml", entries.join("\n"));
    place.write("home/agents.d/bench/agent.toml", bundle(agent));
  }

  /** What `hooks install` has Claude Code run. */
  get hook(): Command {
    return [`${this.binary}-link`, "hooks", "feed", "--source", "claude"];
  }

  get #daemon() {
    if (!this.#running) throw new Error("The daemon is not running.");
    return this.#running;
  }

  get pid(): number {
    return this.#daemon.program.pid;
  }

  get http(): Http {
    return this.#daemon.http;
  }

  /** The daemon and its keepers. */
  get pids(): number[] {
    return ownProcesses(this.pid);
  }

  /** What the record of calls takes on disk, in MiB. */
  recordSize(): number {
    const folder = this.place.path("home/state/calls");
    const size = (name: string) => statSync(`${folder}/${name}`, { throwIfNoEntry: false })?.size ?? 0;
    return sum(readdirSync(folder).map(size)) / 2 ** 20;
  }

  /** Returns once every server and plugin runs. */
  async start(command: Command = [this.binary, "serve"]): Promise<this> {
    const program = this.place.spawn(command);
    const published = (name: string) => readFileSync(this.place.path(`home/run/${name}`), "utf8").trim();
    const address = () => {
      const { pid, endpoint } = JSON.parse(published("server.json"));
      const port = Number(new URL(endpoint).port);
      return pid === program.pid
        ? new Http(port, `Authorization: Bearer ${published("token")}\r\n`)
        : undefined;
    };
    this.#running = { program, http: await until("the daemon", address, 1) };
    await this.#settled();
    return this;
  }

  /** Follows the stream, because asking for the list again and again would slow a large start. */
  async #settled(): Promise<void> {
    const stream = await this.http.follow("/events/live");
    const lines = stream[Symbol.asyncIterator]();
    const { children } = await this.http.json<{ children: Child[] }>("GET", "/supervisor");
    const pending = children.filter(({ id, state }) => state !== "running" && !id.startsWith("probe/"));
    const awaited = new Set(pending.map(({ id }) => id));
    while (awaited.size > 0) {
      const line: string = (await lines.next()).value;
      const child: Child | undefined = line.startsWith("data: ")
        ? JSON.parse(line.slice(6)).event?.data.child
        : undefined;
      if (child?.state === "failed") throw new Error(`${child.id} did not start: ${line}`);
      if (child?.state === "running") awaited.delete(child.id);
    }
    stream.close();
  }

  async stop(): Promise<void> {
    const { program } = this.#daemon;
    this.#running = undefined;
    program.kill("SIGTERM");
    await once(program, "exit");
  }

  /** A new MCP session over HTTP. */
  async route(tool: string): Promise<Route> {
    const client = await Client.overHttp(new Http(this.http.port, this.http.headers), "/mcp");
    return { client, tool, pids: this.pids };
  }

  /** Stores a driven session, and returns its id. Its agent would start only with a message. */
  async createSession(): Promise<string> {
    const body = { cwd: this.place.folder, providerId: "bench" };
    return (await this.http.json<{ session: { id: string } }>("POST", "/sessions", body)).session.id;
  }
}
