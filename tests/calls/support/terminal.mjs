// An agent in a terminal: one process that starts both its hooks and its bridge.

import { addBundle } from "../../bundles/support/bundles.mjs";
import { envelope } from "../../bundles/support/sessions.mjs";
import { addServer } from "../../support/cast.mjs";
import { writeFile } from "../../support/files.mjs";

/** It passes its input to the bridge, and reports each event that is written to the pipe `events`. */
const AGENT = `#!/bin/sh
mkfifo events
exec 3<&0
"$1" mcp serve <&3 &
while read -r event < events; do echo "$event" | "$1" hooks feed --source mybot; done
`;

/** `callIn(session, tool)` begins a turn of that session, and calls a tool of `docs` with the session's name. */
export async function callFromTerminalAgent(world) {
  addBundle(world);
  const docs = addServer(world, "docs");
  const daemon = await world.serveWith(docs);
  const agent = world.spawn("/bin/sh", [writeFile(world.scratch("mybot"), AGENT), world.binary]);
  let lastId = 0;
  const request = (method, params) => {
    agent.process.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: ++lastId, method, params })}\n`);
    return agent.prints(new RegExp(`"id":${lastId},`));
  };
  await request("initialize", {
    protocolVersion: "2025-06-18",
    capabilities: {},
    clientInfo: { name: "bot" },
  });

  async function callIn(session, tool) {
    const event = JSON.stringify(envelope("turn_start", { session_id: session, cwd: world.scratch() }));
    await world.spawn("/bin/sh", ["-c", 'echo "$0" > events', event]).finished();
    await daemon.reaches(`session/${session}`, "running");
    await request("tools/call", { name: docs.tool(tool), arguments: { text: session } });
  }
  return { daemon, docs, callIn };
}
