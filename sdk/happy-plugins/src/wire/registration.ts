// The life of something that a plugin contributes: POST to register it, a stream of events, DELETE to end it.

import { messageOf } from "../errors.js";
import { readLines } from "./framing.js";
import { anything, object, type Shape, text } from "./shape.js";
import type { Transport } from "./transport.js";

export interface HappyRegistration {
  readonly registrationId: string;
  readonly status: "connected" | "closed";
  /** Why the stream was lost; `undefined` while connected and after `close()`. */
  readonly failure: string | undefined;
  /** Withdraws the registration. Safe to call again. */
  close(): Promise<void>;
}

export interface Contribution<Event> {
  /** The route that registers it, such as `/mcp/servers`. */
  collection: string;
  body?: unknown;
  /** The answer to that, if it has more than the id. */
  answer?: Shape<{ registrationId: string }>;
  /** What its events should have beyond the keys of Rig's. A daemon that does not know the word ignores it. */
  prefer?: string;
  event: Shape<Event>;
  /** `path` is the registration's own route, under which answers are posted. A promise holds up the stream. */
  onEvent(event: Event, path: string): void | Promise<void>;
  /** Called once, when no more events will come. */
  onEnd?(reason: Error): void;
}

/** Counted in UTF-16 units. Bounds memory when a line never ends. */
const MAX_EVENT_MIB = 1;

const registered = object({ registrationId: text });

/** Resolves once the stream is open. The open stream keeps the process alive, and never reconnects. */
export async function register<Event>(
  transport: Transport,
  contribution: Contribution<Event>,
): Promise<HappyRegistration> {
  const { collection, body, prefer, answer = registered } = contribution;
  const { registrationId } = await transport.request("POST", collection, answer, body);
  const path = `${collection}/${encodeURIComponent(registrationId)}`;

  // A failure changes nothing for the caller: without a stream the registration is dead anyway.
  const withdraw = () => transport.request("DELETE", path, anything).catch(() => {});

  const stream = await transport.openStream(`${path}/events`, prefer).catch(async (error: unknown) => {
    await withdraw();
    throw error;
  });

  let status: HappyRegistration["status"] = "connected";
  let failure: string | undefined;
  let closing: Promise<void> | undefined;

  function lose(reason: string): void {
    if (status === "closed") return;
    status = "closed";
    failure = reason;
    contribution.onEnd?.(new Error(reason));
  }

  async function close(): Promise<void> {
    if (status === "closed") return;
    status = "closed";
    contribution.onEnd?.(new Error("The plugin closed this registration."));
    // DELETE comes first: to the daemon, a stream that just drops is a crash.
    await withdraw();
    stream.destroy();
  }

  function onLine(line: string): void | Promise<void> {
    if (status !== "connected") return;
    const event = contribution.event(JSON.parse(line), "event");
    return contribution.onEvent(event, path);
  }

  readLines(stream, onLine, MAX_EVENT_MIB).then(
    () => lose("The daemon ended the event stream."),
    (error: unknown) => lose(`The event stream failed: ${messageOf(error)}`),
  );

  return {
    registrationId,
    get status() {
      return status;
    },
    get failure() {
      return failure;
    },
    close() {
      closing ??= close();
      return closing;
    },
  };
}
