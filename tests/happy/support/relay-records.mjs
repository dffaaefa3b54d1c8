// The relay's HTTP routes, over records in memory.

import { randomUUID } from "node:crypto";
import nacl from "tweetnacl";
import { bytesOf } from "./crypto.mjs";

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

function demand(condition, status, message) {
  if (!condition) throw new Refusal(status, message);
}

const isText = (value) => typeof value === "string";
const stamps = () => ({ activeAt: Date.now(), createdAt: Date.now(), updatedAt: Date.now() });

export class Records {
  /** The account of each token. */
  tokens = new Map();
  pairings = new Map();
  machines = new Map();
  sessions = new Map();
  /** By the id of the session. */
  messages = new Map();
  attachments = new Map();
  pushes = [];
  #localIds = new Map();
  #announce;

  /** `announce(account, room, body)` sends an update. */
  constructor(announce) {
    this.#announce = announce;
  }

  #tokenFor(account) {
    const token = `token-${randomUUID()}`;
    this.tokens.set(token, account);
    return token;
  }

  /** Stores messages as anyone's. `createdAt` may be given to backdate one. */
  append(session, messages) {
    const all = this.messages.get(session.id);
    const known = this.#localIds.get(session.id);
    for (const { localId, content, createdAt = Date.now() } of messages) {
      if (known.has(localId)) continue;
      const stored = { t: "encrypted", c: content };
      const message = { id: randomUUID(), seq: ++session.seq, localId, content: stored, createdAt };
      all.push({ ...message, updatedAt: createdAt });
      known.set(localId, message);
      this.#announce(session.account, session.id, { t: "new-message", sid: session.id, message });
    }
    return [...new Set(messages.map(({ localId }) => known.get(localId)))].sort((a, b) => a.seq - b.seq);
  }

  /** Answers one request, or throws a `Refusal`. */
  answer({ method, url, token, body }) {
    const parts = url.pathname.split("/");
    const id = parts[2] === "sessions" && parts.length > 3 ? parts.splice(3, 1, ":id")[0] : undefined;
    const route = `${method} ${parts.join("/").replace(/[^/]+\.enc$/, ":name")}`;
    if (route in this.#open) return this.#open[route](body, url);
    demand(token !== undefined, 401, "Missing authorization header");
    const account = this.tokens.get(token);
    demand(account, 401, "Invalid token");
    demand(route in this.#routes, 404, "Not found");
    const session = this.sessions.get(id);
    demand(id === undefined || session?.account === account, 404, "Session not found");
    return this.#routes[route]({ account, session, body, url });
  }

  #open = {
    "POST /v1/auth": ({ publicKey, challenge, signature }) => {
      const isSigned = nacl.sign.detached.verify(...[challenge, signature, publicKey].map(bytesOf));
      demand(isSigned, 401, "Invalid signature");
      return { success: true, token: this.#tokenFor(publicKey) };
    },
    "POST /v1/auth/request": ({ publicKey, supportsV2 }) => {
      demand(bytesOf(publicKey).length === 32, 401, "Invalid public key");
      if (!this.pairings.has(publicKey)) this.pairings.set(publicKey, { supportsV2 });
      const { account, response } = this.pairings.get(publicKey);
      return response
        ? { state: "authorized", token: this.#tokenFor(account), response }
        : { state: "requested" };
    },
    "GET /v1/auth/request/status": (_, url) => {
      const pairing = this.pairings.get(url.searchParams.get("publicKey"));
      if (!pairing) return { status: "not_found", supportsV2: false };
      if (pairing.response) return { status: "authorized", supportsV2: false };
      return { status: "pending", supportsV2: pairing.supportsV2 === true };
    },
  };

  #routes = {
    "POST /v1/auth/response": ({ account, body: { publicKey, response } }) => {
      const pairing = this.pairings.get(publicKey);
      demand(pairing, 404, "Request not found");
      if (!pairing.response) Object.assign(pairing, { account, response });
      return { success: true };
    },
    "POST /v1/machines": ({
      account,
      body: { id, metadata, daemonState = null, dataEncryptionKey = null },
    }) => {
      demand(isText(id) && isText(metadata), 400, "Bad body");
      const versions = { metadataVersion: 1, daemonStateVersion: daemonState ? 1 : 0 };
      const fresh = { id, account, metadata, daemonState, dataEncryptionKey, ...versions, active: false };
      if (!this.machines.has(id)) this.machines.set(id, { ...fresh, ...stamps() });
      demand(this.machines.get(id).account === account, 500, "Unique constraint failed");
      return { machine: this.machines.get(id) };
    },
    "GET /v1/machines": ({ account }) => [...this.machines.values()].filter((it) => it.account === account),
    "POST /v1/sessions": ({ account, body: { tag, metadata, dataEncryptionKey = null } }) => {
      demand(isText(tag) && isText(metadata), 400, "Bad body");
      let session = [...this.sessions.values()].find((it) => it.account === account && it.tag === tag);
      if (!session) {
        const values = { metadata, metadataVersion: 0, agentState: null, agentStateVersion: 0 };
        session = { id: randomUUID(), account, tag, seq: 0, dataEncryptionKey, active: true };
        Object.assign(session, values, stamps(), { lastMessage: null });
        this.sessions.set(session.id, session);
        this.messages.set(session.id, []);
        this.#localIds.set(session.id, new Map());
      }
      session.endedAt = undefined;
      return { session };
    },
    "GET /v1/sessions": ({ account }) => {
      const own = [...this.sessions.values()].filter((it) => it.account === account);
      return { sessions: own.sort((a, b) => b.updatedAt - a.updatedAt).slice(0, 150) };
    },
    "DELETE /v1/sessions/:id": ({ session }) => ({ success: this.sessions.delete(session.id) }),
    "POST /v1/sessions/:id/archive": ({ session }) => {
      Object.assign(session, { active: false, endedAt: Date.now() });
      return { success: true };
    },
    "POST /v3/sessions/:id/messages": ({ session, body: { messages } }) => {
      demand(messages.length >= 1 && messages.length <= 100, 400, "Bad count");
      demand(
        messages.every(({ localId, content }) => isText(localId) && isText(content)),
        400,
        "Bad message",
      );
      return { messages: this.append(session, messages).map(({ content: _, ...rest }) => rest) };
    },
    "GET /v3/sessions/:id/messages": ({ session, url }) => {
      const { after_seq: after, before_seq: before, limit = 100 } = Object.fromEntries(url.searchParams);
      demand(!(after && before) && !(before < 1) && limit >= 1 && limit <= 500, 400, "Bad query");
      const all = this.messages.get(session.id);
      const wanted = before ? all.slice(0, before - 1).reverse() : all.slice(Number(after ?? 0));
      return { messages: wanted.slice(0, Number(limit)), hasMore: wanted.length > limit };
    },
    "POST /v1/sessions/:id/attachments/request-upload": ({ session, url }) => {
      const ref = `sessions/${session.id}/attachments/${randomUUID()}.enc`;
      return { ref, uploadUrl: `${url.origin}/v1/${ref}`, method: "PUT" };
    },
    "POST /v1/sessions/:id/attachments/request-download": ({ session, body: { ref }, url }) => {
      demand(new RegExp(`^sessions/${session.id}/attachments/[^/]+$`).test(ref), 400, "Bad ref");
      return { downloadUrl: `${this.storage ?? url.origin}/v1/${ref}` };
    },
    "PUT /v1/sessions/:id/attachments/:name": ({ body, url }) => {
      this.attachments.set(url.pathname, body);
      return { success: true };
    },
    "GET /v1/sessions/:id/attachments/:name": ({ url }) => {
      demand(this.attachments.has(url.pathname), 404, "Attachment not found");
      return this.attachments.get(url.pathname);
    },
    "POST /v1/sessions/:id/push-event": ({ session, body }) => {
      demand(["done", "permission", "question"].includes(body.kind), 400, "Bad kind");
      demand(/^.{1,200}$/.test(body.title) && /^.{1,500}$/.test(body.body), 400, "Bad text");
      this.pushes.push({ sid: session.id, ...body });
      return { success: true, result: "sent" };
    },
  };
}
