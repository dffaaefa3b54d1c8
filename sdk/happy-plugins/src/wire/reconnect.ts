// A registration that is made anew whenever its stream is lost: that of a trace subscriber or an application.

import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../errors.js";
import { type Contribution, register } from "./registration.js";
import { anything } from "./shape.js";
import type { Transport } from "./transport.js";

export interface HappyReconnectingRegistration {
  /** Changes with each reconnection. */
  readonly registrationId: string;
  readonly status: "connected" | "reconnecting" | "closed";
  /** Why it is reconnecting; otherwise `undefined`. */
  readonly failure: string | undefined;
  /** Withdraws the registration. Safe to call again. */
  close(): Promise<void>;
}

const FIRST_DELAY_MS = 50;
const LONGEST_DELAY_MS = 1000;

/** Only the first attempt can reject. `onClose` is for the plugin's own `close()`, where `onEnd` is for each stream. */
export async function keepRegistered<Event>(
  transport: Transport,
  contribution: Contribution<Event> & { onClose?(): void },
): Promise<HappyReconnectingRegistration> {
  const closed = new AbortController();
  let failure: string | undefined;
  let recovering: Promise<void> | undefined;
  let closing: Promise<void> | undefined;

  const attempt = () =>
    register(transport, {
      ...contribution,
      onEnd(reason) {
        contribution.onEnd?.(reason);
        if (closed.signal.aborted) return;
        failure = reason.message;
        recovering = recover();
      },
    });

  async function recover(): Promise<void> {
    let hostIsThere = true;
    for (let delay = FIRST_DELAY_MS; ; delay = Math.min(2 * delay, LONGEST_DELAY_MS)) {
      try {
        // Waiting for a socket that is gone, as after a test host's `close()`, must not keep the process alive.
        await sleep(delay, undefined, { signal: closed.signal, ref: hostIsThere });
        // The daemon may not have noticed the loss, and would refuse a second registration.
        const lost = `${contribution.collection}/${encodeURIComponent(current.registrationId)}`;
        await transport.request("DELETE", lost, anything).catch(() => {});
        current = await attempt();
        return;
      } catch (error) {
        if (closed.signal.aborted) return;
        failure = messageOf(error);
        hostIsThere = (error as { cause?: { code?: string } }).cause?.code !== "ENOENT";
      }
    }
  }

  async function close(): Promise<void> {
    closed.abort();
    // An attempt that is under way may still succeed, and is then the one to withdraw.
    await recovering;
    contribution.onClose?.();
    await current.close();
  }

  let current = await attempt();
  return {
    get registrationId() {
      return current.registrationId;
    },
    get status() {
      if (closed.signal.aborted) return "closed";
      return current.status === "connected" ? "connected" : "reconnecting";
    },
    get failure() {
      return closed.signal.aborted || current.status === "connected" ? undefined : failure;
    },
    close() {
      closing ??= close();
      return closing;
    },
  };
}
