// `happy.mcp.startServer`: registers tools, runs their calls concurrently and posts each completion.

import { decoderFor } from "../schema/decode.js";
import { type HappyRegistration, register } from "../wire/registration.js";
import { anything, list, object, optional, present, tagged, text } from "../wire/shape.js";
import type { Transport } from "../wire/transport.js";
import { failed, type HappyMcpCompletion, succeeded } from "./result.js";
import { type AnyTool, describeTool, toolDefinition } from "./tool.js";

export interface HappyMcpServerOptions {
  name: string;
  version?: string | undefined;
  /** 1 to 64 tools. */
  tools: readonly AnyTool[];
}

export interface HappyMcpServer extends HappyRegistration {
  readonly name: string;
}

type Handler = (input: unknown, signal: AbortSignal) => unknown;

const serverOptions = object({ name: text, version: optional(text), tools: list(toolDefinition, 1, 64) });

const serverEvent = tagged({
  call: { callId: text, tool: text, arguments: present },
  cancel: { callId: text },
});

export async function startServer(
  transport: Transport,
  options: HappyMcpServerOptions,
): Promise<HappyMcpServer> {
  serverOptions(options, "server");
  const { name, version, tools } = options;
  const handlers = new Map(tools.map((tool) => [tool.name, handlerFor(tool)]));
  const running = new Map<string, AbortController>();

  async function answer(path: string, callId: string, tool: string, input: unknown): Promise<void> {
    const controller = new AbortController();
    running.set(callId, controller);
    let completion: HappyMcpCompletion;
    try {
      const handler = handlers.get(tool);
      if (!handler) throw new Error(`The server "${name}" has no tool "${tool}".`);
      completion = succeeded(await handler(input, controller.signal));
    } catch (thrown) {
      completion = failed(thrown);
    }
    running.delete(callId);
    // The daemon refuses the completion of a call that it has given up on; nobody is left to tell.
    await transport
      .request("POST", `${path}/calls/${encodeURIComponent(callId)}`, anything, completion)
      .catch(() => {});
  }

  const registration = await register(transport, {
    collection: "/mcp/servers",
    body: { name, version, tools: tools.map(describeTool) },
    event: serverEvent,
    onEvent(event, path) {
      if (event.type === "call") void answer(path, event.callId, event.tool, event.arguments);
      else running.get(event.callId)?.abort();
    },
    onEnd(reason) {
      for (const controller of running.values()) controller.abort(reason);
    },
  });
  // Not a spread, which would freeze the handle's live getters.
  return Object.assign(registration, { name });
}

function handlerFor(tool: AnyTool): Handler {
  const decode = decoderFor(tool.inputSchema);
  return (input, signal) => tool.execute(decode(input) as never, { signal });
}
