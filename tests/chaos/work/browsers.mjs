// Browsers: a credential holds through every fault until it is revoked, and then neither it nor its stream does.

import assert from "node:assert/strict";
import { once } from "node:events";
import { PassThrough } from "node:stream";
import { WebSocket } from "ws";
import { assertStatus } from "../../support/assertions.mjs";
import { send } from "../../support/http.mjs";
import { Subscriber } from "../../support/subscriber.mjs";
import { eventually, inTime } from "../../support/wait.mjs";
import { demand } from "../arena.mjs";

async function signIn(daemon) {
  const { code } = await daemon.post("/sign-in/codes");
  return assertStatus(await send(daemon.tcp, "POST", "/sign-in", { body: { code } }), 200);
}

/** Follows the events as the page does, over a WebSocket. */
async function subscribe({ info }, { token }, after) {
  const socket = new WebSocket(`${info.endpoint}/events/live${after ? `?after=${after}` : ""}`, {
    origin: info.endpoint,
  });
  const body = new PassThrough().on("close", () => socket.terminate());
  const subscriber = new Subscriber(body);
  let status;
  socket.on("error", () => body.destroy());
  socket.on("close", () => body.end());
  socket.on("message", (data, isBinary) => {
    if (isBinary) body.write(data);
    else status = data.toString();
  });
  await inTime("the WebSocket to open", once(socket, "open"));
  socket.send(token);
  await eventually("the stream's hello", () => subscriber.hello || subscriber.ended);
  assert.ok(subscriber.hello, `The WebSocket gave the status ${status}, and no hello.`);
  return subscriber;
}

export class Browsers {
  #arena;
  #lasting;
  #revoked = [];

  constructor(arena) {
    this.#arena = arena;
  }

  async open() {
    this.#lasting = await signIn(this.#arena.daemon);
  }

  /** The daemon as a `Follower` sees it from a browser that stays signed in. */
  inTab(daemon) {
    return { subscribe: ({ after }) => subscribe(daemon, this.#lasting, after) };
  }

  async #check({ id, token }, expected) {
    const status = await this.#arena.insist("an answer to a browser", async (daemon) => {
      const { status } = await send(daemon.tcp, "GET", "/rules", { token });
      return !this.#arena.isEnding(daemon) && status;
    });
    demand(status === expected, `Browser ${id} got ${status}, and not ${expected}.`);
  }

  async #visit() {
    const browser = await this.#arena.insist("a sign-in", signIn);
    await this.#check(browser, 200);
    const stream = await this.#arena.insist("a browser's stream", (daemon) => subscribe(daemon, browser));
    await this.#arena.insist("a browser to be signed out", async (daemon) => {
      const response = await daemon.request("DELETE", `/browsers/${browser.id}`);
      return response.status === 404 || assertStatus(response, 200);
    });
    this.#revoked.push(browser);
    await this.#check(browser, 401);
    await eventually("a revoked browser's stream to end", () => stream.ended);
    this.#arena.count("browsers signed in and out");
  }

  get workers() {
    return [{ pause: 2000, step: () => this.#visit() }];
  }

  async audit() {
    await this.#check(this.#lasting, 200);
    for (const browser of this.#revoked) await this.#check(browser, 401);
  }
}
