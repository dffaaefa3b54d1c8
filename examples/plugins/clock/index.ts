// A plugin without state. `wait` is slow on purpose, to show what happens to a call in flight.

import { setTimeout as sleep } from "node:timers/promises";
import { defineMcpTool, happy, Type } from "happy-plugins";

await happy.mcp.startServer({
  name: "Time",
  tools: [
    defineMcpTool({
      name: "now",
      description: "Tell the current date and time.",
      inputSchema: Type.Object(
        {
          timeZone: Type.Optional(
            Type.String({ description: "An IANA name such as Asia/Tokyo. The default is the local zone." }),
          ),
        },
        { additionalProperties: false },
      ),
      execute({ timeZone }) {
        // An unknown zone throws, and the caller gets the message as an error result.
        const text = new Date().toLocaleString("en-GB", { dateStyle: "full", timeStyle: "long", timeZone });
        return { content: [{ type: "text", text }] };
      },
    }),
    defineMcpTool({
      name: "wait",
      description: "Wait for some seconds, then answer. A call times out after 30 seconds.",
      inputSchema: Type.Object(
        { seconds: Type.Number({ description: "How long to wait.", minimum: 0, maximum: 3600 }) },
        { additionalProperties: false },
      ),
      async execute({ seconds }, { signal }) {
        await sleep(seconds * 1000, undefined, { signal });
        return { content: [{ type: "text", text: `Waited ${seconds} s.` }] };
      },
    }),
  ],
});

// The server's open stream keeps the process alive from here on.
await happy.ready("Ticking.");
