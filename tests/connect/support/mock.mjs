// A loopback stand-in for the daemon's stream, whose routes and timing a test controls.

import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { readText } from "../../support/files.mjs";
import { eventually } from "../../support/wait.mjs";
import { loaded, openClient } from "./client.mjs";

export const TOKEN = "mock-token";

const sample = (name) => readText(new URL(`../samples/${name}`, import.meta.url));

/** Samples of Rig's wire: one turn, and the state and the catalog after it. */
export const STATE = JSON.parse(sample("session-state.json"));
export const CATALOG = JSON.parse(sample("catalog.json"));
export const TURN = sample("turn-events.jsonl")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line).event);
export const SESSION = STATE.session.id;

export function frame(event) {
  return `id: ${event.id}\nevent: update\ndata: ${JSON.stringify({ cursor: event.id, event })}\n\n`;
}

/** The sample session before its turn. */
export function emptyState(cursor) {
  const { unread, inboxItems, ...session } = STATE.session;
  const transcript = { messages: [], turns: [], complete: true };
  return { ...STATE, cursor, session: { ...session, status: "idle" }, transcript };
}

export class Mock {
  /** Every request but those for the stream, as `{route, url, headers, body}`. */
  requests = [];
  /** The `after` of each request for the stream. */
  subscriptions = [];
  /** Replaces fields of the hello. */
  hello = {};
  head = "00000000";
  #kept = [];
  #oldest = this.head;
  #streams = new Set();
  #routes = new Map();
  #count = 0;

  constructor(world) {
    this.world = world;
    this.on("GET /catalog", () => ({ ...CATALOG, cursor: this.head }));
    this.on(`GET /sessions/${SESSION}/state`, () => emptyState(this.head));
  }

  /** `answer(request)` gives a body, or `[status, body]`. */
  on(route, answer) {
    this.#routes.set(route, answer);
  }

  /** Leaves the requests of a route unanswered. Each call of the result waits for one and answers it. */
  hold(route) {
    const waiting = [];
    this.on(route, () => new Promise((resolve) => waiting.push(resolve)));
    return async (answer = {}) => (await eventually(`a request for ${route}`, () => waiting.shift()))(answer);
  }

  sent(route) {
    return this.requests.filter((request) => request.route === route);
  }

  asked(route, times = 1) {
    return eventually(`${route} to be asked ${times} times`, () => this.sent(route)[times - 1]);
  }

  /** An event of the sample session that sorts after those of the samples. */
  event(type, data, fields) {
    const id = `1${String(++this.#count).padStart(7, "0")}`;
    return { id, type, createdAt: 1_800_000_000_000 + this.#count, sessionId: SESSION, data, ...fields };
  }

  /** Writes the events in one piece. */
  publish(...events) {
    this.#kept.push(...events);
    this.head = events.at(-1).id;
    this.write(events.map(frame).join(""));
  }

  emit(type, data, fields) {
    this.publish(this.event(type, data, fields));
  }

  write(bytes) {
    for (const stream of this.#streams) stream.write(bytes);
  }

  drop() {
    for (const stream of this.#streams) stream.destroy();
    this.#streams.clear();
  }

  /** Drops the streams, and has something happen that cannot be replayed. */
  forget() {
    this.drop();
    this.#kept = [];
    this.#oldest = this.head = this.event().id;
  }

  client(options) {
    return openClient(this.world, { endpoint: this.endpoint, token: TOKEN, ...options });
  }

  /** A client, and its subscription to the sample session once that has loaded. */
  async session(options) {
    const rig = this.client(options);
    return { rig, view: await loaded(rig.connectSession, { sessionId: SESSION }) };
  }

  /** Resolves once the client has taken everything published so far. */
  async reached(rig) {
    const marker = this.event("marker", {}, { sessionId: undefined });
    let isSeen = false;
    const events = rig.connectEvents({ onEvent: ({ id }) => (isSeen ||= id === marker.id) });
    this.publish(marker);
    await eventually("the client to catch up", () => isSeen);
    events.close();
  }

  async serve(request, response) {
    const url = new URL(request.url, "http://mock");
    const route = `${request.method} ${url.pathname}`;
    const { headers } = request;
    const isAllowed = headers.authorization === `Bearer ${TOKEN}`;
    if (isAllowed && route.endsWith("/events/live") && !this.#routes.has(route)) {
      return this.#subscribe(url.searchParams.get("after"), response);
    }
    const record = { route, url, headers, body: await json(request).catch(() => undefined) };
    this.requests.push(record);
    const handler = isAllowed ? this.#routes.get(route) : () => [401, { error: "A token is needed." }];
    const answer = await (handler?.(record) ?? [404, { error: `There is no ${route}.` }]);
    const [status, body] = Array.isArray(answer) ? answer : [200, answer];
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  }

  #subscribe(after, response) {
    const resumed = after !== null && after >= this.#oldest;
    const hello = { cursor: resumed ? after : this.head, gap: after !== null && !resumed, resumed };
    const missed = resumed ? this.#kept.filter(({ id }) => id > after) : [];
    const greeting = JSON.stringify({ ...hello, protocolVersion: 5, ...this.hello });
    this.subscriptions.push(after);
    this.#streams.add(response);
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.write(`: connected\n\nevent: hello\ndata: ${greeting}\n\n${missed.map(frame).join("")}`);
  }
}

export async function openMock(world) {
  const mock = new Mock(world);
  const server = createServer((request, response) => mock.serve(request, response));
  await world.listen({ host: "127.0.0.1", port: 0 }, server);
  world.onClose(() => server.closeAllConnections());
  mock.endpoint = `http://127.0.0.1:${server.address().port}`;
  return mock;
}
