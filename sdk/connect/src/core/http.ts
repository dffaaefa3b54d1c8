// Authenticated requests to the daemon, and what its refusals become.

import { isObject } from "./values.ts";

/** Longer than the daemon's own deadlines, such as 60 s for a tool, so that its reason arrives first. */
const REQUEST_TIMEOUT_MS = 120_000;
/** With this byte, which no text has, the daemon breaks the silence of a log. */
const FILLER = 0xff;

export interface HttpOptions {
  /** Such as `http://127.0.0.1:4517`. A path prefix and a query are kept. */
  endpoint: string;
  /** May be left out where `fetch` or the browser supplies the credential. */
  token?: string;
  fetch?: typeof fetch;
}

export interface CallOptions {
  signal?: AbortSignal;
}

export interface RequestOptions extends CallOptions {
  headers?: Record<string, string>;
  /** Two minutes unless set. */
  timeoutMs?: number;
  /** Given to `JSON.parse` with the answer. */
  reviver?: (key: string, value: unknown) => unknown;
}

/** The daemon answered, with a status of 400 or above. */
export class ConnectError extends Error {
  override name = "ConnectError";
  readonly status: number;
  /** Set by the routes that have coded errors, such as `stale_generation`. */
  readonly code: string | undefined;
  readonly body: unknown;

  constructor(status: number, body: unknown) {
    const error = isObject(body) ? body.error : undefined;
    const { message, code } = isObject(error) ? error : { message: error, code: undefined };
    super(typeof message === "string" ? message : `The daemon answered with status ${status}.`);
    this.status = status;
    this.code = typeof code === "string" ? code : undefined;
    this.body = body;
  }
}

/** Whether asking again would get the same refusal. Anything else may pass by itself. */
export function isFinal(error: unknown): error is ConnectError {
  return error instanceof ConnectError && error.status < 500 && ![408, 425, 429].includes(error.status);
}

export function asError(thrown: unknown): Error {
  return thrown instanceof Error ? thrown : new Error(String(thrown));
}

/** A template tag that percent-encodes each value: route`/sessions/${id}`. */
export function route(parts: TemplateStringsArray, ...values: string[]): string {
  return String.raw({ raw: parts }, ...values.map(encodeURIComponent));
}

/** The waits between attempts: doubling from `firstMs` to `lastMs`. */
export function backoff(failures: number, firstMs: number, lastMs: number): number {
  return Math.min(firstMs * 2 ** failures, Math.max(firstMs, lastMs));
}

export class Http {
  readonly #endpoint: URL;
  readonly #options: HttpOptions;
  readonly #inFlight = new Set<AbortController>();
  #isClosed = false;

  constructor(options: HttpOptions) {
    this.#endpoint = new URL(options.endpoint);
    if (!/^https?:$/.test(this.#endpoint.protocol)) {
      throw new TypeError("The endpoint must be an HTTP address, such as http://127.0.0.1:4517.");
    }
    // A token read from its file ends in a newline. `fetch` would quote a bad one in its error.
    const token = options.token?.trim();
    if (token && /[^\x21-\x7e]/.test(token))
      throw new TypeError("The token has characters that no token has.");
    this.#options = { ...options, token };
  }

  /** Resolves to the answer's JSON, or to `undefined` if it has no body. */
  json<T>(method: string, path: string, body?: unknown, options?: RequestOptions): Promise<T> {
    return this.#request(method, path, body, options, async (response) => {
      const text = await response.text();
      return text === "" ? undefined : JSON.parse(text, options?.reviver);
    });
  }

  bytes(path: string, options?: RequestOptions): Promise<Uint8Array<ArrayBuffer>> {
    const read = async (response: Response) => new Uint8Array(await response.arrayBuffer());
    return this.#request("GET", path, undefined, options, read);
  }

  /** An endless answer, one network chunk at a time. Leaving the loop ends the request. */
  async *text(path: string, { signal }: CallOptions = {}): AsyncGenerator<string, void> {
    const request = this.#begin(signal);
    try {
      const reader = (await this.#send("GET", path, undefined, {}, request.signal)).body?.getReader();
      const decoder = new TextDecoder();
      for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
        const bytes = chunk.value.includes(FILLER)
          ? chunk.value.filter((byte) => byte !== FILLER)
          : chunk.value;
        if (bytes.length > 0) yield decoder.decode(bytes, { stream: true });
      }
    } finally {
      request.abort();
      request.end();
    }
  }

  /** Fails every request, now and later. */
  close(): void {
    this.#isClosed = true;
    for (const request of this.#inFlight) request.abort(closedError());
  }

  async #request<T>(
    method: string,
    path: string,
    body: unknown,
    { signal, headers = {}, timeoutMs = REQUEST_TIMEOUT_MS }: RequestOptions = {},
    read: (response: Response) => Promise<T>,
  ): Promise<T> {
    const request = this.#begin(signal);
    const giveUp = () => request.abort(new Error(`The daemon did not answer within ${timeoutMs} ms.`));
    const timer = setTimeout(giveUp, timeoutMs);
    try {
      return await read(await this.#send(method, path, body, headers, request.signal));
    } finally {
      clearTimeout(timer);
      request.end();
    }
  }

  /** `AbortSignal.any` would do, but on Node 20 it leaks for as long as the longest-lived signal lives. */
  #begin(outer: AbortSignal | undefined) {
    if (this.#isClosed) throw closedError();
    outer?.throwIfAborted();
    const controller = new AbortController();
    const follow = () => controller.abort(outer?.reason);
    outer?.addEventListener("abort", follow);
    this.#inFlight.add(controller);
    return {
      signal: controller.signal,
      abort: (reason?: Error) => controller.abort(reason),
      end: () => {
        outer?.removeEventListener("abort", follow);
        this.#inFlight.delete(controller);
      },
    };
  }

  async #send(method: string, path: string, body: unknown, extra: HeadersInit, signal: AbortSignal) {
    const { token, fetch: send = fetch } = this.#options;
    const headers = new Headers(extra);
    if (token) headers.set("authorization", `Bearer ${token}`);
    if (body !== undefined) headers.set("content-type", "application/json");
    const response = await send(this.#url(path), { method, headers, body: JSON.stringify(body), signal });
    if (response.ok) return response;
    throw new ConnectError(response.status, await response.json().catch(() => undefined));
  }

  /** Only the path and query are set, so no `path` can take the token to another host. */
  #url(path: string): string {
    const [pathname = "", query] = path.split(/\?(.*)/s);
    const url = new URL(this.#endpoint);
    url.pathname = `${url.pathname.replace(/\/$/, "")}/${pathname.replace(/^\//, "")}`;
    for (const [name, value] of new URLSearchParams(query)) url.searchParams.append(name, value);
    return url.href;
  }
}

export function closedError(): Error {
  return new Error("The connection is closed.");
}
