// One MCP client over three transports, so that every contender is called by the same code.

import { once } from "node:events";
import { createInterface } from "node:readline";
import { cpuDuring } from "./accounting.ts";
import type { Http } from "./http.ts";
import type { Program } from "./place.ts";
import { repeat } from "./sampling.ts";

const VERSION = "2025-03-26";
export const CALLERS = 16;

interface Reply {
  id?: number;
  result?: { content?: { text?: string }[]; tools?: unknown[] };
}

export class Client {
  readonly #send: (message: string) => unknown;
  readonly #waiting = new Map<number | undefined, (reply: Reply) => void>();
  #lastId = 0;

  private constructor(send: (message: string) => unknown) {
    this.#send = send;
  }

  static overStdio({ stdin, stdout }: Program): Promise<Client> {
    const client = new Client((message) => stdin.write(`${message}\n`));
    createInterface(stdout).on("line", (line) => client.#receive(line));
    return client.#greet();
  }

  static overHttp(http: Http, path: string): Promise<Client> {
    http.headers += "Accept: application/json, text/event-stream\r\n";
    let session: string | undefined;
    const client = new Client(async (message) => {
      const { head, body } = await http.send("POST", path, message);
      if (session === undefined) {
        session = /^mcp-session-id: .*\r\n/im.exec(head)?.[0] ?? "";
        http.headers += `${session}Mcp-Protocol-Version: ${VERSION}\r\n`;
      }
      for (const line of body.split("\n")) client.#receive(line);
    });
    return client.#greet();
  }

  /** The transport of 2024-11-05: one stream has all the answers, and names the path for requests. */
  static async overEventStream(http: Http, path: string): Promise<Client> {
    const lines = await http.follow(path);
    lines.on("line", (line) => line.startsWith("data: /") && lines.emit("endpoint", line.slice(6)));
    const [endpoint] = await once(lines, "endpoint");
    const client = new Client((message) => http.send("POST", endpoint, message));
    lines.on("line", (line) => client.#receive(line));
    return client.#greet();
  }

  #receive(line: string): void {
    const json = line.startsWith("data: ") ? line.slice(6) : line;
    if (!json.startsWith("{")) return;
    const reply: Reply = JSON.parse(json);
    this.#waiting.get(reply.id)?.(reply);
    this.#waiting.delete(reply.id);
  }

  async #greet(): Promise<this> {
    const clientInfo = { name: "bench", version: "1" };
    await this.request("initialize", { protocolVersion: VERSION, capabilities: {}, clientInfo });
    await this.#send(JSON.stringify({ jsonrpc: "2.0", method: "notifications/initialized" }));
    return this;
  }

  async request(method: string, params: object): Promise<NonNullable<Reply["result"]>> {
    const id = ++this.#lastId;
    const replied = new Promise<Reply>((resolve) => this.#waiting.set(id, resolve));
    await this.#send(JSON.stringify({ jsonrpc: "2.0", id, method, params }));
    const reply = await replied;
    if (!reply.result) throw new Error(`${method} failed: ${JSON.stringify(reply)}`);
    return reply.result;
  }

  /** Calls a tool of the trivial server, and checks that the answer is this call's. */
  async call(name: string): Promise<void> {
    const text = `hello ${this.#lastId}`;
    const result = await this.request("tools/call", { name, arguments: { text } });
    if (result.content?.[0]?.text !== text) throw new Error(`${name} answered ${JSON.stringify(result)}`);
  }
}

/** A way to the trivial server's tool, and the processes that relay it. */
export interface Route {
  client: Client;
  tool: string;
  pids: number[];
}

/** In microseconds, while `CALLERS` call at once. */
export async function cpuOfCall({ client, tool, pids }: Route, calls: number): Promise<number> {
  return (await cpuDuring(pids, () => repeat(calls, CALLERS, () => client.call(tool)))) / calls;
}
