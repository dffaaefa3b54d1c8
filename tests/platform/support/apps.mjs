// An application of a running daemon, as a client reaches it.

import assert from "node:assert/strict";
import { assertMentions, assertStatus } from "../../support/assertions.mjs";
import { eventually } from "../../support/wait.mjs";

export class App {
  #daemon;

  /** Waits until the catalog lists the application `<folder>:<appId>`. */
  static async listed(daemon, id) {
    const entry = await eventually(`the application ${id}`, async () =>
      (await daemon.get("/plugins")).plugins.flatMap(({ apps }) => apps).find((app) => app.id === id),
    );
    return new App(daemon, entry);
  }

  constructor(daemon, entry) {
    this.#daemon = daemon;
    this.entry = entry;
    this.route = `/plugin-apps/${encodeURIComponent(entry.id)}/generations/${encodeURIComponent(entry.generation)}`;
  }

  /** Each of these returns the response, whatever it is. */
  post(suffix, body, options) {
    return this.#daemon.request("POST", `${this.route}/${suffix}`, body, options);
  }

  read(path) {
    return this.post("resources/read", {
      uri: `ui://${this.entry.pluginFolder}/${this.entry.appId}/${path}`,
    });
  }

  call(server, name, args = {}, options = {}) {
    return this.post("tools/call", { server, name, arguments: args }, options);
  }

  storage(verb, body = {}) {
    return this.post(`extensions/io.slopus.happy/storage/${verb}`, body);
  }

  /** Invokes an action that must succeed, and returns its output. */
  async output(name, input) {
    const { result } = assertStatus(await this.call("actions", name, input), 200);
    assert.ok(!result.isError, JSON.stringify(result));
    return result.structuredContent;
  }
}

/** Asserts a refusal of the form `{error: {code, message}}` whose message holds every fact. */
export function assertCoded(response, status, code, ...facts) {
  const { error } = assertStatus(response, status);
  assert.deepEqual(error, { code, message: error.message });
  assertMentions(error.message, ...facts);
}
