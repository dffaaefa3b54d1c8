// A plain HTTP client for a Unix socket or a loopback port, with full control of the headers.

import { request as httpRequest } from "node:http";
import { inTime } from "./wait.mjs";

/**
 * Sends a request to `target` (`{socketPath}` or `{host, port}`) and resolves to the unread
 * response. A string `body` is sent as it is, anything else as JSON.
 */
export function open(target, method, path, { token, body, headers, signal } = {}) {
  const answered = new Promise((resolve, reject) => {
    const request = httpRequest({ ...target, method, path, headers, signal, agent: false }, resolve);
    request.on("error", reject);
    if (token !== undefined) request.setHeader("authorization", `Bearer ${token}`);
    if (body === undefined) return request.end();
    const text = typeof body === "string" ? body : JSON.stringify(body);
    request
      .setHeader("content-type", "application/json")
      .setHeader("content-length", Buffer.byteLength(text));
    // `end(text)` adds an empty write, which fails with EPIPE if the answer has come and the socket is closed.
    request.write(text, () => request.end());
  });
  return inTime(`an answer to ${method} ${path}`, answered);
}

/** Like `open`, and reads the whole answer. `body` is set when the answer is JSON. */
export async function send(target, method, path, options) {
  const response = await open(target, method, path, options);
  const bytes = Buffer.concat(await inTime(`the body of ${path}`, response.toArray()));
  const text = bytes.toString();
  const body = response.headers["content-type"]?.includes("json") ? JSON.parse(text) : undefined;
  return { status: response.statusCode, headers: response.headers, bytes, text, body };
}
