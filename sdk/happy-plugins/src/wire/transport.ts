// HTTP on the plugin's private socket: one connection a request, JSON both ways, no timeout and no retry.

import type { IncomingMessage } from "node:http";
import { http } from "../builtins.js";
import { HappyPluginApiError, messageOf } from "../errors.js";
import { encodeJson } from "./framing.js";
import { isRecord, object, optional, type Shape, text } from "./shape.js";
import { connect } from "./socket.js";

export interface HappyPluginClientOptions {
  /** Defaults to `HAPPY_PLUGIN_SOCKET_PATH`, read at each request. */
  socketPath?: string | undefined;
  /** Defaults to `HAPPY_PLUGIN_TOKEN`, read at each request. */
  token?: string | undefined;
}

type Method = "GET" | "POST" | "PATCH" | "DELETE";

const MAX_RESPONSE_BYTES = 4 * 1024 * 1024;

const clientOptions = object({ socketPath: optional(text), token: optional(text) });

export class Transport {
  readonly #options: HappyPluginClientOptions;

  constructor(options: HappyPluginClientOptions) {
    this.#options = { ...clientOptions(options, "options") };
  }

  async request<T>(method: Method, path: string, answer: Shape<T>, body?: unknown): Promise<T> {
    const label = `${method} ${path}`;
    const response = await this.#send(method, path, body === undefined ? undefined : encodeJson(body));
    const value = await readJson(response, label);
    const status = response.statusCode ?? 0;
    if (status < 200 || status > 299) throw refusal(status, value, label);
    return answer(value, `The answer to ${label}`);
  }

  /** Resolves as soon as the headers arrive; the caller reads the body and destroys it. */
  async openStream(path: string, prefer?: string): Promise<IncomingMessage> {
    const response = await this.#send("GET", path, undefined, prefer);
    if (response.statusCode === 200) return response;
    const label = `GET ${path}`;
    const body = await readJson(response, label).catch(() => ({}));
    const { status, message } = refusal(response.statusCode ?? 0, body, label);
    throw new Error(`The event stream did not open (HTTP ${status}): ${message}`);
  }

  #send(method: Method, path: string, json: string | undefined, prefer?: string): Promise<IncomingMessage> {
    const socketPath = this.#options.socketPath ?? fromEnvironment("HAPPY_PLUGIN_SOCKET_PATH");
    const token = this.#options.token ?? fromEnvironment("HAPPY_PLUGIN_TOKEN");
    const headers = {
      authorization: `Bearer ${token}`,
      ...(prefer !== undefined && { prefer }),
      ...(json !== undefined && {
        "content-type": "application/json",
        "content-length": Buffer.byteLength(json),
      }),
    };
    return new Promise<IncomingMessage>((resolve, reject) => {
      const request = http
        .request({ method, path, headers, createConnection: () => connect(socketPath) }, resolve)
        .on("error", reject);
      // `end(json)` adds an empty write, which fails with EPIPE if the answer has come and the socket is closed.
      if (json === undefined) request.end();
      else request.write(json, () => request.end());
    }).catch((cause: unknown) => {
      throw new Error(`${method} ${path} got no answer on ${socketPath}: ${messageOf(cause)}`, { cause });
    });
  }
}

function fromEnvironment(name: string): string {
  const value = process.env[name];
  if (value) return value;
  throw new Error(
    `${name} is not set. Run the plugin with \`mainstay plugins dev ENTRY\` or \`mainstay plugins install PATH\`.`,
  );
}

async function readJson(response: IncomingMessage, label: string): Promise<unknown> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > MAX_RESPONSE_BYTES) throw new Error(`The answer to ${label} is larger than 4 MiB.`);
    chunks.push(chunk);
  }
  if (size === 0) return {};
  try {
    return JSON.parse(Buffer.concat(chunks).toString());
  } catch (cause) {
    throw new Error(`The answer to ${label} (HTTP ${response.statusCode}) is not JSON.`, { cause });
  }
}

function refusal(status: number, body: unknown, label: string): HappyPluginApiError {
  const { error, code } = isRecord(body) ? body : {};
  return new HappyPluginApiError(
    status,
    typeof error === "string" ? error : `${label} failed with HTTP ${status}.`,
    typeof code === "string" ? code : undefined,
  );
}
