// One application in its frame, from loading its files to tearing it down.
//
// The frame has an opaque origin and a policy that allows no request, so it reaches the daemon only by these messages.

import { type Application, ConnectError } from "../../sdk/connect/src/index.ts";
import type { Live } from "../live.ts";
import { shownTheme } from "../theme.ts";
import { messageOf } from "../ui/format.ts";
import { answer, BridgeError, type Host, takesATurn } from "./bridge.ts";
import { useStorage } from "./storage.ts";

const REQUESTS_LIMIT = 64;
/** A browser opens six connections to a host. Calls must leave one for storage, and some for the page. */
const CONCURRENT_REQUESTS = 3;
const TEARDOWN_MS = 3000;
const TEARDOWN_ID = "teardown";
const HOST_ERROR = -32000;

type Id = string | number;

/** Resolves once every frame that is being torn down has gone. */
let tornDown: Promise<unknown> = Promise.resolve();

export class Mount {
  readonly #live: Live;
  readonly #app: Application;
  readonly #frame = document.createElement("iframe");
  /** Ends when the frame is gone, which is a little after the view has let go of it. */
  readonly #lifetime = new AbortController();
  readonly #requests = new Map<Id, AbortController>();
  readonly #queue: (() => Promise<void>)[] = [];
  #running = 0;
  #files: unknown[] = [];
  #isInitialized = false;
  #theme = shownTheme();

  constructor(live: Live, app: Application, signal: AbortSignal) {
    this.#live = live;
    this.#app = app;
    signal.addEventListener("abort", () => this.#tearDown());
  }

  async open(): Promise<void> {
    const { signal } = this.#lifetime;
    const load = async ({ path }: { path: string }) => ({
      path,
      ...(await this.#live.plugins.loadResource(this.#app, path, { signal })),
    });
    this.#files = await Promise.all(this.#app.resources.map(load));
    // The last frame may still be saving what this one will read.
    await tornDown;
    if (signal.aborted) return;
    const onMessage = (event: MessageEvent) => {
      if (event.source === this.#frame.contentWindow) this.#receive(event.data);
    };
    addEventListener("message", onMessage, { signal });
    this.#frame.sandbox.add("allow-scripts", "allow-forms");
    this.#frame.title = this.#app.title;
    this.#frame.src = "/web/frame.html";
    document.getElementById("stage")?.append(this.#frame);
  }

  followTheme(): void {
    if (!this.#isInitialized || this.#theme === shownTheme()) return;
    this.#theme = shownTheme();
    this.#post({ method: "ui/notifications/host-context-changed", params: { theme: this.#theme } });
  }

  /** An opaque origin cannot be named. The page's own policy keeps the frame from navigating to another site. */
  #post(message: object): void {
    this.#frame.contentWindow?.postMessage({ jsonrpc: "2.0", ...message }, "*");
  }

  #receive(message: Record<string, unknown> | null): void {
    if (message?.jsonrpc !== "2.0") return;
    const { id, method } = message;
    const params = Object(message.params) as Record<string, unknown>;
    if (typeof method !== "string") {
      if (id === TEARDOWN_ID && this.#frame.hidden) this.#remove();
    } else if (typeof id === "string" || typeof id === "number") {
      this.#request(id, method, params);
    } else if (method === "ui/notifications/sandbox-proxy-ready") {
      // Also after the application has reloaded itself, when no one is left to take the earlier answers.
      this.#isInitialized = false;
      this.#cancelAll();
      this.#post({
        method: "ui/notifications/sandbox-resource-ready",
        params: { page: this.#app.page, files: this.#files },
      });
    } else if (method === "ui/notifications/initialized") {
      this.#isInitialized = true;
      this.followTheme();
    } else if (method === "notifications/cancelled") {
      this.#requests.get(params.requestId as Id)?.abort();
    }
  }

  #request(id: Id, method: string, params: Record<string, unknown>): void {
    if (this.#requests.size >= REQUESTS_LIMIT || this.#requests.has(id)) {
      const message = this.#requests.has(id)
        ? "That id is in use."
        : `At most ${REQUESTS_LIMIT} requests may be open.`;
      this.#post({ id, error: { code: HOST_ERROR, message } });
      return;
    }
    const request = new AbortController();
    const version = this.#live.supervisor.state().daemon?.version ?? "";
    const host: Host = {
      calls: this.#live.plugins,
      storage: (verb, body) => useStorage(this.#live, this.#app.pluginFolder, verb, body),
      app: this.#app,
      version,
      signal: request.signal,
    };
    this.#requests.set(id, request);
    const serve = async () => {
      const reply = await answer(host, method, params).then(
        (result) => ({ result }),
        (error) => ({ error: describe(error) }),
      );
      if (this.#requests.get(id) === request) this.#requests.delete(id);
      if (!request.signal.aborted) this.#post({ id, ...reply });
    };
    if (takesATurn(method)) {
      this.#queue.push(serve);
      void this.#drainQueue();
    } else void serve();
  }

  async #drainQueue(): Promise<void> {
    if (this.#running >= CONCURRENT_REQUESTS) return;
    this.#running++;
    for (let task = this.#queue.shift(); task; task = this.#queue.shift()) await task();
    this.#running--;
  }

  #cancelAll(): void {
    this.#queue.length = 0;
    for (const request of this.#requests.values()) request.abort();
    this.#requests.clear();
  }

  /** The application is hidden at once, and has a moment to save its work. */
  #tearDown(): void {
    this.#frame.hidden = true;
    if (this.#isInitialized) {
      this.#post({ id: TEARDOWN_ID, method: "ui/resource-teardown", params: { reason: "closed" } });
      setTimeout(() => this.#remove(), TEARDOWN_MS);
      const removed = new Promise((resolve) => this.#lifetime.signal.addEventListener("abort", resolve));
      tornDown = tornDown.then(() => removed);
    } else this.#remove();
  }

  #remove(): void {
    this.#lifetime.abort();
    this.#cancelAll();
    this.#frame.remove();
  }
}

function describe(error: unknown) {
  const code = error instanceof BridgeError ? error.code : HOST_ERROR;
  return {
    code,
    message: messageOf(error),
    ...(error instanceof ConnectError && { data: { code: error.code } }),
  };
}
