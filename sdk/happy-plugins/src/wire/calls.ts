// The calls that a plugin is working on, of tools or of actions: they run concurrently, each can be
// aborted, and each ends in one completion, `{result}` or `{error}`.

import { messageOf } from "../errors.js";
import { anything } from "./shape.js";
import type { Transport } from "./transport.js";

/** The daemon's limit on a request body. */
const MAX_COMPLETION_BYTES = 1024 * 1024;

/** Stays under that limit even if every character needs a six-byte escape. */
const MAX_ERROR_LENGTH = 128 * 1024;

export class Calls {
  readonly #transport: Transport;
  readonly #label: string;
  readonly #running = new Map<string, AbortController>();

  /** `label` names a result in messages. */
  constructor(transport: Transport, label: string) {
    this.#transport = transport;
    this.#label = label;
  }

  /** Runs `work`, and posts what became of it to `<route>/<id>`. Never rejects. */
  async answer(route: string, id: string, work: (signal: AbortSignal) => Promise<unknown>): Promise<void> {
    const controller = new AbortController();
    this.#running.set(id, controller);
    let completion: object;
    try {
      completion = { result: await work(controller.signal) };
      // Checked here so that the caller gets the reason instead of silence.
      const bytes = Buffer.byteLength(JSON.stringify(completion));
      if (bytes > MAX_COMPLETION_BYTES) {
        throw new RangeError(`${this.#label} is ${bytes} bytes of JSON; the limit is 1 MiB.`);
      }
    } catch (thrown) {
      completion = { error: messageOf(thrown).slice(0, MAX_ERROR_LENGTH) };
    }
    this.#running.delete(id);
    // The daemon refuses the completion of a call that it has given up on; nobody is left to tell.
    await this.#transport
      .request("POST", `${route}/${encodeURIComponent(id)}`, anything, completion)
      .catch(() => {});
  }

  cancel(id: string): void {
    this.#running.get(id)?.abort();
  }

  abortAll(reason: Error): void {
    for (const controller of this.#running.values()) controller.abort(reason);
  }
}
