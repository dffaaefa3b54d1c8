// An agent's window, which opens its servers with the messages that Claude Code 2.1 sends.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import type { Place, Program } from "./place.ts";
import type { Each } from "./sampling.ts";

interface Entry {
  command: string;
  args: string[];
  env?: Each<string>;
}

interface Message {
  id?: number | string;
  method?: string;
  result?: { capabilities?: Each<object>; tools?: { name: string }[]; isError?: boolean };
}

const CAPABILITIES = { roots: { listChanged: true }, elicitation: { form: {}, url: {} } };
const IDENTITY = { name: "claude-code", version: "2.1.358" };
const MODERN = {
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientInfo": IDENTITY,
  "io.modelcontextprotocol/clientCapabilities": CAPABILITIES,
};

/** The window's connection to one entry of its settings. */
class Connection {
  readonly program: Program;
  /** The names in its first list, which is the only one that some agents read. */
  tools: string[] = [];
  readonly #waiting = new Map<Message["id"], (answer: Message) => void>();
  #lastId = 0;
  #meta: object | undefined = MODERN;

  constructor(program: Program, folder: string) {
    this.program = program;
    createInterface(program.stdout).on("line", (line) => {
      const message: Message = JSON.parse(line);
      if (message.method === undefined) this.#waiting.get(message.id)?.(message);
      if (message.method !== "roots/list") return;
      this.#send({ id: message.id, result: { roots: [{ uri: pathToFileURL(folder).href }] } });
    });
  }

  #send(message: object): void {
    this.program.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  request(method: string, params: object = {}): Promise<Message> {
    const id = ++this.#lastId;
    this.#send({ id, method, params: { ...params, _meta: this.#meta } });
    return new Promise((resolve) => this.#waiting.set(id, resolve));
  }

  async open(): Promise<void> {
    let greeting = await this.request("server/discover");
    if (!greeting.result) {
      this.#meta = undefined;
      const hello = { protocolVersion: "2025-11-25", capabilities: CAPABILITIES, clientInfo: IDENTITY };
      greeting = await this.request("initialize", hello);
      this.#send({ method: "notifications/initialized" });
    }
    const { result } = await this.request("tools/list");
    if (!result?.tools) throw new Error(`${this.program.spawnargs.at(-1)} did not list its tools.`);
    this.tools = result.tools.map(({ name }) => name);
    for (const list of ["prompts", "resources"]) {
      if (greeting.result?.capabilities?.[list]) await this.request(`${list}/list`);
    }
  }
}

export class Window {
  readonly connections: Each<Connection> = {};

  /** Starts every entry of `~/.claude.json` in the folder. */
  constructor(place: Place, folder: string) {
    const entries: Each<Entry> = JSON.parse(readFileSync(place.path(".claude.json"), "utf8")).mcpServers;
    const own = { CLAUDE_PROJECT_DIR: folder, CLAUDE_CODE_SESSION_ID: randomUUID() };
    for (const [name, { command, args, env }] of Object.entries(entries)) {
      const variables = Object.entries({ ...own, ...env }).map(([key, value]) => `${key}=${value}`);
      const program = place.spawn(["env", "--chdir", folder, ...variables, command, ...args]);
      this.connections[name] = new Connection(program, folder);
    }
  }

  /** The processes that it has started itself. */
  get pids(): number[] {
    return Object.values(this.connections).map(({ program }) => program.pid);
  }

  async open(): Promise<this> {
    await Promise.all(Object.values(this.connections).map((connection) => connection.open()));
    return this;
  }

  async call(server: string, name: string): Promise<void> {
    const answer = await this.connections[server]?.request("tools/call", { name, arguments: {} });
    if (!answer?.result || answer.result.isError) throw new Error(`${name}: ${JSON.stringify(answer)}`);
  }

  async close(): Promise<void> {
    const programs = Object.values(this.connections).map(({ program }) => program);
    for (const { stdin } of programs) stdin.end();
    await Promise.all(programs.map((program) => once(program, "exit")));
  }
}
