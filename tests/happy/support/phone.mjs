// A double of the Happy app. It knows only its master secret and what the relay tells it.

import assert from "node:assert/strict";
import { randomBytes, randomUUID } from "node:crypto";
import { io } from "socket.io-client";
import { eventually } from "../../support/wait.mjs";
import { accept, assertCoherent, brief } from "./app.mjs";
import { base64, boxTo, Cipher, contentKeys, signIn, unwrap } from "./crypto.mjs";

export class Phone {
  master = randomBytes(32);
  #sessions = new Map();

  static async start(world, relay) {
    const phone = new Phone();
    phone.url = relay.url;
    phone.keys = contentKeys(phone.master);
    phone.token = (await phone.request("POST", "/v1/auth", signIn(phone.master))).token;
    const auth = { token: phone.token, clientType: "user-scoped", appState: "background" };
    phone.socket = io(relay.url, { path: "/v1/updates", transports: ["websocket"], auth, forceNew: true });
    world.onClose(() => phone.socket.close());
    return phone;
  }

  async request(method, path, body) {
    const isJson = body !== undefined && !Buffer.isBuffer(body);
    const headers = {
      authorization: `Bearer ${this.token}`,
      ...(isJson && { "content-type": "application/json" }),
    };
    const response = await fetch(new URL(path, this.url), {
      method,
      headers,
      body: isJson ? JSON.stringify(body) : body,
    });
    const answer = await response.json();
    assert.equal(response.status, 200, JSON.stringify(answer));
    return answer;
  }

  /** Answers a pairing. An old app answers with its master secret, whatever the daemon supports. */
  async scan(link, { isOld = false } = {}) {
    const [, encoded] = link.match(/^happy:\/\/terminal\?([\w-]{43})$/);
    const key = Buffer.from(encoded, "base64url");
    const publicKey = base64(key);
    const found = await this.request("GET", `/v1/auth/request/status?${new URLSearchParams({ publicKey })}`);
    assert.equal(found.status, "pending");
    const secret = found.supportsV2 && !isOld ? Buffer.of(0, ...this.keys.publicKey) : this.master;
    await this.request("POST", "/v1/auth/response", { publicKey, response: base64(boxTo(key, secret)) });
  }

  cipherOf({ dataEncryptionKey }) {
    if (!dataEncryptionKey) return new Cipher("legacy", this.master);
    return new Cipher("dataKey", unwrap(dataEncryptionKey, this.keys.secretKey));
  }

  /** Calls a method with params that are sealed already, and returns the sealed result. */
  async callSealed(method, params) {
    const answer = await this.socket.emitWithAck("rpc-call", { method, params });
    assert.ok(answer.ok, answer.error);
    return answer.result;
  }

  /** The newest machine, once it is active. */
  machine() {
    return eventually("an active machine", async () => {
      const record = (await this.request("GET", "/v1/machines")).at(-1);
      if (!record?.active) return undefined;
      const cipher = this.cipherOf(record);
      return { ...record, cipher, metadata: accept.machine(cipher.open(record.metadata)) };
    });
  }

  /** Asks the machine for a session, and returns its answer. */
  async trySpawn(fields) {
    const { id, cipher } = await this.machine();
    const request = { type: "spawn-in-directory", agent: "rig", clientRequestId: randomUUID(), ...fields };
    const ask = async () =>
      cipher.open(await this.callSealed(`${id}:spawn-happy-session`, cipher.seal(request)));
    const answer = await ask();
    return answer.type === "pending" ? ask() : answer;
  }

  async spawn(fields) {
    const answer = await this.trySpawn(fields);
    assert.equal(answer.type, "success", answer.errorMessage);
    return this.session((_, { id }) => id === answer.sessionId);
  }

  /** Each session's record, with its metadata and state opened. */
  async list() {
    return (await this.request("GET", "/v1/sessions")).sessions.map((record) => {
      const cipher = this.cipherOf(record);
      const state = accept.state(record.agentState && cipher.open(record.agentState));
      return { ...record, cipher, metadata: accept.session(cipher.open(record.metadata)), state };
    });
  }

  /** Waits for a session whose metadata and record pass `test`. */
  async session(test = () => true) {
    const find = async () => (await this.list()).find((record) => test(record.metadata, record));
    const { id, cipher } = await eventually("a session on the phone", find);
    if (!this.#sessions.has(id)) this.#sessions.set(id, new Screen(this, id, cipher));
    return this.#sessions.get(id);
  }

  /** Reads all that the daemon has sent, and fails if the app would drop any of it. */
  async assertAcceptsAll() {
    for (const { id } of await this.list()) {
      const screen = await this.session((_, record) => record.id === id);
      assertCoherent((await screen.records()).filter(({ meta }) => meta?.sentFrom === "rig"));
    }
  }
}

/** One session as the phone shows it. */
class Screen {
  #records = [];
  #seq = 0;

  constructor(phone, id, cipher) {
    this.phone = phone;
    this.id = id;
    this.cipher = cipher;
  }

  async current() {
    return (await this.phone.list()).find(({ id }) => id === this.id);
  }

  /** Waits until the session's record passes `test`, and returns what that does. */
  until(what, test) {
    return eventually(what, async () => test(await this.current()));
  }

  /** The daemon's messages and the phone's own, in the relay's order. What a test has planted is left out. */
  async records() {
    for (let hasMore = true; hasMore; ) {
      const page = await this.phone.request(
        "GET",
        `/v3/sessions/${this.id}/messages?after_seq=${this.#seq}&limit=500`,
      );
      for (const { seq, localId, content } of page.messages.filter(({ seq }) => seq > this.#seq)) {
        if (!localId.startsWith("planted")) this.#records.push(accept.message(this.cipher.open(content.c)));
        this.#seq = seq;
      }
      hasMore = page.hasMore;
    }
    return this.#records;
  }

  async lines() {
    return (await this.records()).map(brief).filter((line) => line !== "usage");
  }

  /** Waits until `count` lines hold this text, and returns all lines. */
  shows(text, count = 1) {
    return eventually(`the phone to show "${text}"`, async () => {
      const lines = await this.lines();
      assert.ok(lines.filter((line) => line.includes(text)).length >= count, lines.slice(-20).join("\n"));
      return lines;
    });
  }

  /** Stores a record, and returns it as it was sealed. */
  async post(record) {
    const content = this.cipher.seal(record);
    await this.phone.request("POST", `/v3/sessions/${this.id}/messages`, {
      messages: [{ localId: randomUUID(), content }],
    });
    return content;
  }

  /** `text` is a string or its lines. */
  send(text, meta) {
    const content = { type: "text", text: [text].flat().join("\n") };
    return this.post({ role: "user", content, meta: { sentFrom: "ios", ...meta } });
  }

  /** Uploads an image for the next message. */
  async attach(bytes) {
    const file = { filename: "shot", size: bytes.length };
    const { ref, uploadUrl } = await this.phone.request(
      "POST",
      `/v1/sessions/${this.id}/attachments/request-upload`,
      file,
    );
    await this.phone.request("PUT", uploadUrl, this.cipher.sealAttachment(bytes));
    const data = {
      id: randomUUID(),
      time: Date.now(),
      role: "user",
      ev: { t: "file", ref, name: "shot", size: bytes.length },
    };
    await this.post({ role: "session", content: { type: "session", data } });
  }

  async call(method, params = {}) {
    return this.cipher.open(await this.phone.callSealed(`${this.id}:${method}`, this.cipher.seal(params)));
  }

  /** Waits for an entry of a map of the state, such as `requests`, and returns it with its id. */
  entry(map, id) {
    return this.until(`an entry of ${map}`, ({ state }) => {
      const found = Object.entries(state?.[map] ?? {}).find(([key]) => id === undefined || key === id);
      return found && { id: found[0], ...found[1] };
    });
  }

  /** Answers the next review, and returns it as it is once it has left the screen. */
  async review(approved) {
    const { id } = await this.entry("requests");
    await this.call("permission", { id, approved });
    return this.entry("completedRequests", id);
  }

  /** Answers the next form's first question in the same way. */
  async answer(chosen) {
    const { id, form } = await this.entry("communications");
    const answers = { [form.questions[0].id]: { options: [], ...chosen } };
    await this.call("communication", { id, kind: "form", status: "answered", answers });
    return this.entry("completedCommunications", id);
  }

  /** Writes picks into the metadata, as the app's pickers do. */
  pick(picks) {
    return this.until("the pick to be stored", async ({ metadata, metadataVersion: expectedVersion }) => {
      const write = { sid: this.id, metadata: this.cipher.seal({ ...metadata, ...picks }), expectedVersion };
      return (await this.phone.socket.emitWithAck("update-metadata", write)).result === "success";
    });
  }
}
