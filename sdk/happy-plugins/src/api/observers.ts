// `hooks.onSystemPrompt` and `tracing.subscribe`: handlers that follow sessions, one event at a time.

import { setImmediate } from "node:timers/promises";
import { HappyPluginApiError, messageOf } from "../errors.js";
import { HAPPY_PLUGIN_TRACING_QUEUE_SIZE } from "../limits.js";
import { type HappyReconnectingRegistration, keepRegistered } from "../wire/reconnect.js";
import { type HappyRegistration, register } from "../wire/registration.js";
import { anything, callable, tagged, text } from "../wire/shape.js";
import type { Transport } from "../wire/transport.js";
import { promptInput, promptResult, traceEvent } from "./shapes.js";
import type { HappySystemPromptHandler, HappyTraceEvent } from "./types.js";

/** Runs jobs in order. A slow handler loses the oldest events, as it would in the daemon's own queue. */
class Queue {
  readonly #label: string;
  #waiting: (() => unknown)[] = [];
  #busy = false;

  constructor(label: string) {
    this.#label = label;
  }

  async push(job: () => unknown): Promise<void> {
    const length = this.#waiting.push(job);
    if (!this.#busy) void this.#drain();
    // A burst is read in one go. Pausing as the queue fills lets a handler that waits for nothing catch up.
    if (length === HAPPY_PLUGIN_TRACING_QUEUE_SIZE) await setImmediate();
    else if (length > HAPPY_PLUGIN_TRACING_QUEUE_SIZE) this.#waiting.shift();
  }

  clear(): void {
    this.#waiting = [];
  }

  async #drain(): Promise<void> {
    this.#busy = true;
    for (let job = this.#waiting.shift(); job; job = this.#waiting.shift()) {
      try {
        await job();
      } catch (thrown) {
        console.warn(`${this.#label} failed: ${messageOf(thrown)}`);
      }
    }
    this.#busy = false;
  }
}

export function onSystemPrompt(
  transport: Transport,
  handler: HappySystemPromptHandler,
): Promise<HappyRegistration> {
  callable(handler, "handler");
  const queue = new Queue("The system-prompt hook");
  return register(transport, {
    collection: "/hooks/system-prompt",
    event: tagged({ system_prompt: { callId: text, input: promptInput } }),
    onEvent: ({ callId, input }, path) =>
      queue.push(async () => {
        const result = promptResult((await handler(input)) ?? {}, "its result");
        try {
          await transport.request("POST", `${path}/calls/${encodeURIComponent(callId)}`, anything, {
            result,
          });
        } catch (error) {
          const isLate = error instanceof HappyPluginApiError && error.status === 409;
          throw isLate ? new Error("it answered too late, and the turn went on without it.") : error;
        }
      }),
    onEnd: () => queue.clear(),
  });
}

export function subscribe(
  transport: Transport,
  handler: (event: HappyTraceEvent) => unknown,
): Promise<HappyReconnectingRegistration> {
  callable(handler, "handler");
  const queue = new Queue("The tracing handler");
  return keepRegistered(transport, {
    collection: "/tracing/subscriptions",
    event: traceEvent,
    onEvent: (event) => queue.push(() => handler(event)),
    onClose: () => queue.clear(),
  });
}
