// A running daemon, as a client sees it through its socket.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { assertHas, assertStatus } from "./assertions.mjs";
import { open, send } from "./http.mjs";
import { allGone } from "./processes.mjs";
import { Subscriber } from "./subscriber.mjs";
import { eventually } from "./wait.mjs";

/** The text blocks of an MCP result, joined. */
export function textOf(result) {
  return result.content.map((block) => block.text ?? "").join("");
}

export class Daemon {
  /** Reads what the daemon published in its server directory. */
  constructor(serverDirectory) {
    this.info = JSON.parse(readFileSync(join(serverDirectory, "server.json"), "utf8"));
    this.token = readFileSync(join(serverDirectory, "token"), "utf8").trim();
    this.pid = this.info.pid;
    this.socket = { socketPath: this.info.socketPath };
    this.tcp = { host: "127.0.0.1", port: Number(new URL(this.info.endpoint).port) };
  }

  request(method, path, body, options) {
    return send(this.socket, method, path, { token: this.token, body, ...options });
  }

  async get(path) {
    return assertStatus(await this.request("GET", path), 200);
  }

  async post(path, body) {
    return assertStatus(await this.request("POST", path, body), 200);
  }

  /** Opens a streaming route and returns the unread response. */
  stream(path, headers) {
    return open(this.socket, "GET", path, { token: this.token, headers });
  }

  async subscribe({ after, headers } = {}) {
    const response = await this.stream(`/events/live${after ? `?after=${after}` : ""}`, headers);
    assert.equal(response.statusCode, 200);
    const subscriber = new Subscriber(response);
    await eventually("the stream's hello", () => subscriber.hello);
    return subscriber;
  }

  async kill(signal) {
    process.kill(this.pid, signal);
    await allGone([this.pid]);
  }

  async children() {
    return (await this.get("/supervisor")).children;
  }

  async child(id) {
    return (await this.children()).find((child) => child.id === id);
  }

  /** Waits until the child is in `state`, in a generation above `after`, and returns it. */
  reaches(id, state, { after = -1 } = {}) {
    return eventually(`${id} to be ${state}`, async () => {
      const child = await this.child(id);
      assert.ok(child?.state === state && child.generation > after, JSON.stringify(child));
      return child;
    });
  }

  /** Asserts that the child is still the very run that `before` describes. */
  async assertUntouched(before) {
    const { state, generation, pid } = await this.child(before.id);
    assert.deepEqual([state, generation, pid], [before.state, before.generation, before.pid], before.id);
  }

  /** Sends SIGKILL to the running child, and returns the child as it was. */
  async killChild(id) {
    const child = await this.reaches(id, "running");
    process.kill(child.pid, "SIGKILL");
    return child;
  }

  /** Sends SIGKILL to the running child, and returns its running replacement. */
  async crashAndRecover(id) {
    const { generation } = await this.killChild(id);
    return this.reaches(id, "running", { after: generation });
  }

  /** Starts, stops or restarts a child, and returns it. */
  async control(id, verb) {
    return (await this.post(`/supervisor/${encodeURIComponent(id)}/${verb}`)).child;
  }

  logs(id) {
    return this.get(`/supervisor/${encodeURIComponent(id)}/logs`);
  }

  /** Waits until the current generation's log holds `text`, and returns the logs. */
  logged(id, text) {
    return eventually(`"${text}" in the log of ${id}`, async () => {
      const logs = await this.logs(id);
      return logs.text.includes(text) && logs;
    });
  }

  reload() {
    return this.request("POST", "/reload");
  }

  async toolNames() {
    return (await this.get("/tools")).tools.map((tool) => tool.name);
  }

  /** Calls a tool and returns the HTTP response, whatever it is. */
  tryCall(name, args = {}, options = {}) {
    return this.request("POST", "/tools/call", { name, arguments: args }, options);
  }

  /** Calls a tool and returns its MCP result. */
  async call(name, args) {
    return assertStatus(await this.tryCall(name, args), 200).result;
  }

  /** Calls a tool that must fail, by refusal or by an error result, and returns the message. */
  async failure(name, args) {
    const response = await this.tryCall(name, args);
    if (response.status >= 400) return response.body.error;
    assert.equal(response.body.result.isError, true, response.text);
    return textOf(response.body.result);
  }

  /** Calls a tool that must succeed and returns its text. */
  async ask(name, args) {
    const result = await this.call(name, args);
    assert.ok(!result.isError, textOf(result));
    return textOf(result);
  }

  tryInstall(sourceDirectory) {
    return this.request("POST", "/plugins", { sourceDirectory });
  }

  async install(sourceDirectory) {
    return assertStatus(await this.tryInstall(sourceDirectory), 201).plugin;
  }

  /** The catalog entry of one plugin. */
  async plugin(folder) {
    return (await this.get("/plugins")).plugins.find((plugin) => plugin.folder === folder);
  }

  /** Waits until the plugin's catalog entry has the given values, and returns it. */
  listsPlugin(folder, expected) {
    return eventually(`the catalog entry of ${folder}`, async () => {
      const plugin = await this.plugin(folder);
      assertHas(plugin, expected);
      return plugin;
    });
  }
}
