// An ACP agent that never ends its turn. It writes its pid to the file that it is given, so that the benchmark can
// stream text through its stdout.

import { writeFileSync } from "node:fs";
import { createInterface } from "node:readline";

const results: Record<string, object> = {
  initialize: { protocolVersion: 1, agentCapabilities: {} },
  "session/new": { sessionId: "only" },
};

for await (const line of createInterface(process.stdin)) {
  const { id, method } = JSON.parse(line);
  if (method === "session/prompt") writeFileSync(process.argv[2] ?? "", `${process.pid}`);
  else if (id !== undefined)
    console.log(JSON.stringify({ jsonrpc: "2.0", id, result: results[method] ?? {} }));
}
