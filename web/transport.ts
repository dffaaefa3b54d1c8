// How the page's requests reach the daemon.
//
// A browser opens at most six HTTP connections to the daemon, over all its tabs, and a stream would hold one for good.
// So streams go over WebSockets, which are not counted among them.

import { Cell } from "./ui/screen.ts";

/** After this wait for any answer, the daemon is asked whether it is there. A tool may well take longer. */
const SLOW_MS = 1000;
/** After this wait for that answer, the page says so. */
const STALLED_MS = 2500;

function isStream({ pathname, searchParams }: URL): boolean {
  return pathname.endsWith("/live") || searchParams.has("follow");
}

export class Transport {
  /** The daemon takes connections and does not answer, as when it has been suspended. */
  readonly isStalled = new Cell(false);
  readonly #token: string;
  #isChecking = false;

  constructor(token: string) {
    this.#token = token;
  }

  readonly fetch: typeof fetch = async (address, init) => {
    const url = new URL(String(address));
    const timer = setTimeout(() => this.#check(), SLOW_MS);
    try {
      return await (isStream(url) ? this.#openStream(url, init?.signal) : fetch(url, init));
    } finally {
      clearTimeout(timer);
    }
  };

  async #check(): Promise<void> {
    if (this.#isChecking) return;
    this.#isChecking = true;
    const timer = setTimeout(this.isStalled.set, STALLED_MS, true);
    // If the daemon has gone instead, the event stream says so.
    await knock().catch(() => undefined);
    clearTimeout(timer);
    this.#isChecking = false;
    this.isStalled.set(false);
  }

  /** The daemon sends the status as a text, and then the body. */
  async #openStream(url: URL, signal: AbortSignal | null | undefined): Promise<Response> {
    // After each WebSocket that fails to connect, a browser holds the next back for longer, up to a minute.
    await knock(signal);
    signal?.throwIfAborted();
    const socket = new WebSocket(url.href.replace(/^http/, "ws"));
    socket.binaryType = "arraybuffer";
    const status = Promise.withResolvers<number>();
    const listening = new AbortController();
    const body = new ReadableStream<Uint8Array>({
      start: (controller) => {
        const end = (reason?: unknown) => {
          listening.abort();
          socket.close();
          status.reject(reason ?? new TypeError("The network connection was lost."));
          if (reason) controller.error(reason);
          else controller.close();
        };
        const receive = ({ data }: MessageEvent<string | ArrayBuffer>) => {
          if (typeof data === "string") status.resolve(Number(data));
          else controller.enqueue(new Uint8Array(data));
        };
        const options = { signal: listening.signal };
        socket.addEventListener("open", () => socket.send(this.#token), options);
        socket.addEventListener("message", receive, options);
        socket.addEventListener("close", () => end(), options);
        signal?.addEventListener("abort", () => end(signal.reason), options);
      },
    });
    return new Response(body, { status: await status.promise });
  }
}

/** The least that can be asked of the daemon. */
async function knock(signal?: AbortSignal | null): Promise<void> {
  await (await fetch("/web/icon.svg", { cache: "no-store", signal })).blob();
}
