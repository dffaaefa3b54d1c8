// The client's stdio MCP server, started when it is first needed.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { Peer } from "./peer.ts";

export interface ServerEntry {
  name: string;
  command: string;
  args: string[];
  env: { name: string; value: string }[];
}

export class Server {
  name: string;
  #entry: ServerEntry;
  #cwd: string;
  #peer?: Promise<Peer>;

  constructor(entry: ServerEntry, cwd: string) {
    this.name = entry.name;
    this.#entry = entry;
    this.#cwd = cwd;
  }

  async request<T>(method: string, params: unknown, signal: AbortSignal): Promise<T> {
    this.#peer ??= this.#start();
    const peer = await this.#peer;
    const cancel = (requestId: number) => peer.notify("notifications/cancelled", { requestId });
    return peer.request<T>(method, params, signal, cancel);
  }

  async #start(): Promise<Peer> {
    const { command, args, env } = this.#entry;
    const child = spawn(command, args, {
      cwd: this.#cwd,
      env: { ...process.env, ...Object.fromEntries(env.map(({ name, value }) => [name, value])) },
      stdio: ["pipe", "pipe", "inherit"],
    });
    await once(child, "spawn");
    const peer = new Peer(child.stdout, child.stdin, { ping: () => ({}) });
    void peer.closed.then(() => {
      this.#peer = undefined;
    });
    const clientInfo = { name: "scriptbot", version: "1.0.0" };
    await peer.request("initialize", { protocolVersion: "2025-11-25", capabilities: {}, clientInfo });
    peer.notify("notifications/initialized");
    return peer;
  }
}
