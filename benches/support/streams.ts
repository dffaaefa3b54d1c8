// Publishing events, and the subscribers who count them.

import { once } from "node:events";
import { openSync, readFileSync, writeSync } from "node:fs";
import { createInterface } from "node:readline";
import { cpuDuring } from "./accounting.ts";
import type { Http } from "./http.ts";
import { Mainstay } from "./mainstay.ts";
import { compiled, inCheckout } from "./options.ts";
import { type Command, Place, type Program } from "./place.ts";
import { now, repeat, until } from "./sampling.ts";

const EVENT_BYTES = 500;

/** Text that `audience` counts as one event, when the server adds `envelope` bytes to it. */
export const payload = (envelope = 0) => "~".padStart(EVENT_BYTES - envelope, "x");

export interface Stream {
  place: Place;
  http: Http;
  path: string;
  pids: number[];
  publish(): Promise<unknown>;
}

/** `send` has Mainstay publish a text. A trial shows how much its envelope adds to that. */
async function streamOf(mainstay: Mainstay, send: (text: string) => Promise<unknown>): Promise<Stream> {
  const { place, http, pids } = mainstay;
  const path = "/events/live";
  const trial = await http.follow(path);
  let envelope = 0;
  for await (const line of trial) {
    if (line === "event: hello") await send("~");
    envelope = line.length - "data: ~".length;
    if (line.includes("~")) break;
  }
  trial.close();
  return { place, http, path, pids, publish: () => send(payload(envelope)) };
}

/** Mainstay has no route that only publishes. The nearest is a session's draft, which it also stores. */
export async function mainstayStream(): Promise<Stream & { session: string }> {
  const mainstay = await new Mainstay().start();
  const session = await mainstay.createSession();
  const save = (draft: string) =>
    mainstay.http.send("PUT", `/sessions/${session}/draft`, JSON.stringify({ draft }));
  return { ...(await streamOf(mainstay, save)), session };
}

/** Pieces of an agent's answer, which are announced and not stored. */
export async function streamedText(): Promise<Stream & { session: string }> {
  const place = new Place();
  const agent: Command = [process.execPath, inCheckout("benches/programs/agent.ts"), place.path("agent.pid")];
  const mainstay = await new Mainstay({}, place, agent).start();
  const session = await mainstay.createSession();
  await mainstay.http.json("POST", `/sessions/${session}/messages`, { text: "Go on." });
  const pid = await until("the agent's turn", () => readFileSync(place.path("agent.pid"), "utf8"));
  const stdout = openSync(`/proc/${pid}/fd/1`, "w");
  const stream = await streamOf(mainstay, async (text) => {
    const update = { sessionUpdate: "agent_message_chunk", content: { type: "text", text } };
    const message = { jsonrpc: "2.0", method: "session/update", params: { sessionId: "only", update } };
    writeSync(stdout, `${JSON.stringify(message)}\n`);
  });
  return { ...stream, session };
}

export class Audience {
  readonly stream: Stream;
  readonly #program: Program;
  readonly #lines: AsyncIterator<string>;

  private constructor(stream: Stream, size: number) {
    const { place, http, path } = stream;
    this.stream = stream;
    this.#program = place.spawn([compiled("audience"), `${http.port}`, `${size}`, http.subscription(path)]);
    this.#lines = createInterface(this.#program.stdout)[Symbol.asyncIterator]();
  }

  static async gather(stream: Stream, size: number): Promise<Audience> {
    const audience = new Audience(stream, size);
    await audience.#lines.next();
    return audience;
  }

  /** Publishes, and returns the milliseconds until the last subscriber has the last event. */
  async deliver(events: number, publishers = 1): Promise<number> {
    this.#program.stdin.write(`${events}\n`);
    const begun = now();
    await repeat(events, publishers, this.stream.publish);
    return Number((await this.#lines.next()).value) / 1e6 - begun;
  }

  /** The server's microseconds for an event to all. */
  async cpuOfEvent(events: number, publishers: number): Promise<number> {
    return (await cpuDuring(this.stream.pids, () => this.deliver(events, publishers))) / events;
  }

  async leave(): Promise<void> {
    this.#program.stdin.end();
    await once(this.#program, "exit");
  }
}
