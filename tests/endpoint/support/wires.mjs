// The two ways to the endpoint. A wire carries messages; `Client` gives them their meaning.

import { createInterface } from "node:readline";
import { open, send } from "../../support/http.mjs";
import { mirroredHeaders } from "../fixtures/protocol.mjs";

const ACCEPT = "application/json, text/event-stream";

export function bridgeArguments({ server, compact, mode } = {}) {
  const flags = [server && ["--server", server], compact && "--compact", mode && ["--mode", mode]];
  return ["mcp", "serve", ...flags.filter(Boolean).flat()];
}

export function endpointPath({ server, compact, cwd, session } = {}) {
  const query = [
    cwd && `cwd=${encodeURIComponent(cwd)}`,
    compact && "compact",
    session && `session=${session}`,
  ];
  const path = server ? `/mcp/${encodeURIComponent(server)}` : "/mcp";
  return query.some(Boolean) ? `${path}?${query.filter(Boolean).join("&")}` : path;
}

/** Posts one message, or raw text, and returns the whole answer with its `messages`. */
export async function post(daemon, path, body, headers) {
  const options = { token: daemon.token, body, headers: { accept: ACCEPT, ...headers } };
  const answer = await send(daemon.tcp, "POST", path, options);
  const events = answer.text.split("\n").flatMap(eventData);
  return { ...answer, messages: answer.body ? [answer.body] : events };
}

function eventData(line) {
  return /^data: ?\S/.test(line) ? [JSON.parse(line.slice("data:".length))] : [];
}

export class Bridge {
  constructor(world, options, receive) {
    this.program = world.launch(bridgeArguments(options), { cwd: options.cwd, env: options.env });
    this.program.process.stdin.on("error", () => undefined);
    createInterface({ input: this.program.process.stdout }).on("line", (line) => receive(JSON.parse(line)));
  }

  write(line) {
    this.program.process.stdin.write(`${line}\n`);
  }

  send(message) {
    this.write(JSON.stringify(message));
  }

  cancel(requestId) {
    this.send({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId } });
  }

  close() {
    this.program.process.stdin.end();
    return this.program.finished();
  }

  vanish() {
    return this.program.kill("SIGKILL");
  }
}

export class Http {
  #daemon;
  #receive;
  #isModern;
  #exchanges = new Map();
  #session = {};

  constructor(world, options, receive) {
    this.#daemon = world.connect();
    this.#receive = receive;
    this.#isModern = options.era === "modern";
    this.path = endpointPath(options);
  }

  async #exchange(key, method, body, headers) {
    const controller = new AbortController();
    this.#exchanges.set(key, controller);
    const response = await open(this.#daemon.tcp, method, this.path, {
      token: this.#daemon.token,
      body,
      headers: { accept: ACCEPT, ...this.#session, ...headers },
      signal: controller.signal,
    });
    const id = response.headers["mcp-session-id"];
    if (id) this.#session = { "mcp-session-id": id };
    this.#read(response, body?.method && body.id).catch(() => undefined);
    return response;
  }

  async #read(response, id) {
    if (response.headers["content-type"]?.includes("event-stream")) {
      const lines = createInterface({ input: response }).on("error", () => undefined);
      return lines.on("line", (line) => eventData(line).forEach(this.#receive));
    }
    const text = Buffer.concat(await response.toArray()).toString();
    if (id === undefined) return;
    // A refusal may come before the request was read, so the id is taken from the exchange.
    const answer = text.includes('"jsonrpc"') ? JSON.parse(text) : { error: { message: text } };
    this.#receive({ ...answer, id: answer.id ?? id });
  }

  send(message) {
    const key = message.method && message.id !== undefined ? message.id : Symbol();
    const headers = this.#isModern ? mirroredHeaders(message) : {};
    return this.#exchange(key, "POST", message, headers).catch((error) => {
      if (error.name !== "AbortError" && key === message.id) this.#receive({ id: key, error });
    });
  }

  /** Opens a legacy session's stream for what belongs to no request. */
  follow() {
    return this.#exchange(Symbol(), "GET");
  }

  cancel(requestId) {
    if (this.#isModern) return this.#exchanges.get(requestId).abort();
    return this.send({ jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId } });
  }

  async close() {
    if (!this.#isModern) await this.#exchange(Symbol(), "DELETE");
    this.vanish();
  }

  vanish() {
    for (const controller of this.#exchanges.values()) controller.abort();
  }
}
