// A double of Happy's relay on loopback, on the real Socket.IO server. It can be cut, restarted and made to misbehave.

import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { setTimeout as pause } from "node:timers/promises";
import { Server } from "socket.io";
import { Records, Refusal } from "./relay-records.mjs";

/** For each event that writes a versioned value: the records, the key that names one, and the field. */
const VERSIONED = {
  "update-metadata": ["sessions", "sid", "metadata"],
  "update-state": ["sessions", "sid", "agentState"],
  "machine-update-metadata": ["machines", "machineId", "metadata"],
  "machine-update-state": ["machines", "machineId", "daemonState"],
};
const ID_OF_SCOPE = { "session-scoped": "sessionId", "machine-scoped": "machineId" };

export class Relay {
  records = new Records((account, room, body) => {
    const update = { id: randomUUID(), seq: ++this.#updates, createdAt: Date.now(), body };
    this.io.to([`${account}/${room}`, `${account}/phones`]).emit("update", update);
  });
  /** All that the daemon has said: each request's line and body, and each event. */
  heard = [];
  /**
   * Is given each request of the daemon's. It may return `"before"` or `"after"` to cut the connection before or after
   * the request has its effect, or a status to answer with.
   */
  interfere = () => undefined;
  #daemons = new Set();
  #updates = 0;

  static async start(world) {
    const relay = new Relay();
    const server = createServer((request, response) => void relay.#serve(request, response));
    server.keepAliveTimeout = 0;
    relay.io = new Server(server, { path: "/v1/updates", pingInterval: 15_000, pingTimeout: 45_000 });
    relay.io.use((socket, next) => next(relay.#refusalOf(socket.handshake.auth)));
    relay.io.on("connection", (socket) => relay.#attend(socket));
    server.prependListener("upgrade", (request) => relay.#note(request));
    await once(server.listen(0, "127.0.0.1"), "listening");
    relay.url = `http://127.0.0.1:${server.address().port}`;
    world.onClose(() => {
      server.closeAllConnections();
      return relay.io.close();
    });
    return relay;
  }

  /** Drops every connection of the daemon's, as a restart of the relay does. */
  cut() {
    for (const connection of this.#daemons) connection.destroy();
  }

  /** The daemon's Socket.IO connections. */
  get sockets() {
    return [...this.io.sockets.sockets.values()].filter(({ handshake }) => handshake.auth.happyClient);
  }

  /** The methods that are registered for a session or a machine. */
  methodsOf(id) {
    const rooms = [...this.io.sockets.adapter.rooms.keys()];
    return rooms.flatMap((room) => room.split(`/rpc/${id}:`).slice(1));
  }

  #note({ headers, socket }) {
    if (!headers["x-happy-client"] || this.#daemons.has(socket)) return;
    this.#daemons.add(socket);
    socket.once("close", () => this.#daemons.delete(socket));
  }

  async #serve(request, response) {
    this.#note(request);
    const raw = await buffer(request).catch(() => undefined);
    if (raw === undefined) return;
    const { method, headers } = request;
    const isDaemons = headers["x-happy-client"] !== undefined;
    if (isDaemons) this.heard.push(`${method} ${request.url} ${raw}`);
    let status = 200;
    let answer;
    try {
      const body = headers["content-type"] === "application/json" ? JSON.parse(raw) : raw;
      const token = headers.authorization?.replace(/^Bearer /, "");
      const parsed = { method, url: new URL(request.url, this.url), token, body };
      const fate = isDaemons ? await this.interfere(parsed) : undefined;
      if (typeof fate === "number") throw new Refusal(fate, "Not now");
      answer = fate === "before" || this.records.answer(parsed);
      if (fate) return request.socket.destroy();
    } catch (error) {
      status = error.status ?? 400;
      answer = { error: error.message };
    }
    response.writeHead(status).end(Buffer.isBuffer(answer) ? answer : JSON.stringify(answer));
  }

  #refusalOf(auth) {
    if (!this.records.tokens.has(auth.token)) return new Error("Invalid authentication token");
    const key = ID_OF_SCOPE[auth.clientType];
    return key && !auth[key] ? new Error(`${key} is required`) : undefined;
  }

  #attend(socket) {
    const { auth } = socket.handshake;
    const account = this.records.tokens.get(auth.token);
    const own = (kind, id) => [this.records[kind].get(id)].find((record) => record?.account === account);
    socket.join(`${account}/${auth[ID_OF_SCOPE[auth.clientType]] ?? "phones"}`);
    if (auth.happyClient) socket.onAny((...event) => this.heard.push(JSON.stringify(event)));

    for (const [event, [kind, key, field]] of Object.entries(VERSIONED)) {
      socket.on(event, (write, ack) => {
        const record = own(kind, write[key]);
        if (!record) return event === "update-metadata" || ack({ result: "error" });
        const version = `${field}Version`;
        const isCurrent = write.expectedVersion === record[version];
        if (isCurrent) {
          Object.assign(record, {
            [field]: write[field],
            [version]: record[version] + 1,
            updatedAt: Date.now(),
          });
        }
        const result = isCurrent ? "success" : "version-mismatch";
        return ack({ result, version: record[version], [field]: record[field] });
      });
    }
    socket.on("session-alive", ({ sid, thinking }) => {
      const session = own("sessions", sid);
      if (session && !(Date.now() - session.endedAt < 60_000))
        Object.assign(session, { active: true, thinking });
    });
    socket.on("session-end", ({ sid }) => {
      Object.assign(own("sessions", sid) ?? {}, { active: false, endedAt: Date.now() });
    });
    socket.on("machine-alive", ({ machineId }) =>
      Object.assign(own("machines", machineId) ?? {}, { active: true }),
    );
    socket.on("rpc-register", ({ method }) => {
      socket.join(`${account}/rpc/${method}`);
      socket.emit("rpc-registered", { method });
    });
    socket.on("rpc-unregister", ({ method }) => {
      socket.leave(`${account}/rpc/${method}`);
      socket.emit("rpc-unregistered", { method });
    });
    socket.on("rpc-call", async (call, ack) => ack(await this.#passOn(account, call)));
  }

  async #passOn(account, call) {
    for (const deadline = Date.now() + 15_000; Date.now() < deadline; await pause(25)) {
      const target = this.sockets.find(({ rooms }) => rooms.has(`${account}/rpc/${call.method}`));
      if (!target) continue;
      try {
        return { ok: true, result: await target.timeout(30_000).emitWithAck("rpc-request", call) };
      } catch {
        return { ok: false, error: "RPC target disconnected" };
      }
    }
    return { ok: false, error: "RPC method not available" };
  }
}
