// A stand-in for the daemon's end of a plugin socket. It records requests and answers as it is told.

import { once } from "node:events";
import { mkdirSync, renameSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { eventually } from "../../support/wait.mjs";
import { scratch, sdk } from "./sdk.mjs";

/** `answers` maps "METHOD /path" to `[status, body text]`; `folder` is where the socket goes. */
export async function startHost(t, { answers = {}, folder = "." } = {}) {
  const host = { requests: [], stream: undefined };
  const table = { "POST /mcp/servers": [201, '{"registrationId":"r/1"}'], ...answers };

  const server = createServer(async (request, response) => {
    const route = `${request.method} ${request.url}`;
    const body = await text(request);
    host.requests.push({ route, headers: request.headers, body: body ? JSON.parse(body) : undefined });
    if (route.endsWith("/events") && !table[route]) {
      host.stream = response.writeHead(200, { "content-type": "application/x-ndjson" });
      response.flushHeaders();
    } else {
      const [status, answer] = table[route] ?? [200, "{}"];
      response.writeHead(status).end(answer);
    }
  });
  t.after(() => {
    server.close();
    server.closeAllConnections();
  });

  // Bound under a short name and then moved, since `bind` has the same length limit as `connect`.
  const bound = join(scratch(), "bound.sock");
  await once(server.listen(bound), "listening");
  host.socketPath = join(dirname(bound), folder, "plugin.sock");
  mkdirSync(dirname(host.socketPath), { recursive: true });
  renameSync(bound, host.socketPath);

  host.client = sdk.createHappyPluginClient({ socketPath: host.socketPath, token: "secret" });
  host.seen = (route) => eventually(route, () => host.requests.find((request) => request.route === route));
  host.send = (event) => host.stream.write(`${JSON.stringify(event)}\n`);
  host.completion = async (callId) => (await host.seen(`POST /mcp/servers/r%2F1/calls/${callId}`)).body;

  let calls = 0;
  host.call = (tool, input = {}) => {
    const callId = `call-${++calls}`;
    host.send({ type: "call", callId, tool, arguments: input });
    return host.completion(callId);
  };
  return host;
}
