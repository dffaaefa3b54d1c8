// JSON-RPC over a pair of pipes, one message a line. ACP and MCP on stdio both use it.

import type { Readable, Writable } from "node:stream";

export const INVALID_PARAMS = -32602;
const METHOD_NOT_FOUND = -32601;
const INTERNAL_ERROR = -32603;

export class RpcError extends Error {
  code: number;

  constructor(code: number, message: string) {
    super(message);
    this.code = code;
  }
}

/** Each handler states the parameters that it expects. */
export type Handlers = Record<string, (params: never) => unknown>;

interface Message {
  id?: number | string;
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: { code: number; message: string };
}

export class Peer {
  /** Settles when the other side has closed its output. */
  closed: Promise<void>;
  #output: Writable;
  #handlers: Handlers;
  #waiting = new Map<Message["id"], (answer: Message) => void>();
  #lastId = 0;

  constructor(input: Readable, output: Writable, handlers: Handlers) {
    this.#output = output;
    this.#handlers = handlers;
    // A broken pipe also shows as the end of the input.
    output.on("error", () => input.destroy());
    // `readline` would also end a line at U+2028, which JSON allows inside a string.
    let unfinished = "";
    input.setEncoding("utf8").on("data", (text: string) => {
      const lines = text.split("\n");
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop() ?? "";
      for (const line of lines) if (line.trim() !== "") void this.#receive(JSON.parse(line));
    });
    this.closed = new Promise((resolve) => input.on("close", resolve));
    void this.closed.then(() => {
      const error = { code: INTERNAL_ERROR, message: "The other side closed the connection." };
      for (const settle of this.#waiting.values()) settle({ error });
    });
  }

  notify(method: string, params?: unknown): void {
    this.#send({ method, params });
  }

  /** Waits for the answer until `signal` aborts; `onAbort` then learns the request's id. */
  request<T>(method: string, params: unknown, signal?: AbortSignal, onAbort?: (id: number) => void) {
    return new Promise<T>((resolve, reject) => {
      signal?.throwIfAborted();
      const id = ++this.#lastId;
      const abort = () => {
        this.#waiting.delete(id);
        onAbort?.(id);
        reject(signal?.reason);
      };
      signal?.addEventListener("abort", abort);
      this.#waiting.set(id, ({ result, error }) => {
        this.#waiting.delete(id);
        signal?.removeEventListener("abort", abort);
        if (error) reject(new RpcError(error.code, error.message));
        else resolve(result as T);
      });
      this.#send({ id, method, params });
    });
  }

  #send(message: Message): void {
    this.#output.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  async #receive(message: Message): Promise<void> {
    const { id, method, params = {} } = message;
    if (method === undefined) return this.#waiting.get(id)?.(message);
    try {
      const handler = Object.hasOwn(this.#handlers, method) ? this.#handlers[method] : undefined;
      if (!handler) throw new RpcError(METHOD_NOT_FOUND, `ScriptBot has no method ${method}.`);
      const result = (await handler(params as never)) ?? {};
      if (id !== undefined) this.#send({ id, result });
    } catch (error) {
      const code = error instanceof RpcError ? error.code : INTERNAL_ERROR;
      if (id !== undefined) this.#send({ id, error: { code, message: (error as Error).message } });
    }
  }
}
