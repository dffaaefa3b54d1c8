// An MCP server whose tool `form` puts a question to the user, and then never finishes.

import { createInterface } from "node:readline";

const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const QUESTION = { message: "Which account?", requestedSchema: { type: "object", properties: {} } };

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (method === "initialize") {
    const serverInfo = { name: "lab", version: "1.0.0" };
    send({
      id,
      result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo },
    });
  } else if (method === "tools/list") {
    send({
      id,
      result: { tools: [{ name: "form", description: "A form", inputSchema: { type: "object" } }] },
    });
  } else if (method === "tools/call") {
    send({ id: "question", method: "elicitation/create", params: QUESTION });
  } else if (method !== undefined && id !== undefined) {
    send({ id, error: { code: -32601, message: "Method not found" } });
  }
}
