// `happy.mcp.startServer`: registers tools, runs their calls concurrently and posts each completion.

import { decoderFor } from "../schema/decode.js";
import { Calls } from "../wire/calls.js";
import { type HappyRegistration, register } from "../wire/registration.js";
import { list, object, openObject, optional, present, tagged, text } from "../wire/shape.js";
import type { Transport } from "../wire/transport.js";
import { toolResult } from "./result.js";
import { type AnyTool, describeTool, type HappyMcpToolContext, toolDefinition } from "./tool.js";

export interface HappyMcpServerOptions {
  name: string;
  version?: string | undefined;
  /** 1 to 64 tools. */
  tools: readonly AnyTool[];
}

export interface HappyMcpServer extends HappyRegistration {
  readonly name: string;
}

type Handler = (input: unknown, context: HappyMcpToolContext) => unknown;

const serverOptions = object({ name: text, version: optional(text), tools: list(toolDefinition, 1, 64) });

const caller = openObject({ cwd: optional(text), sessionId: optional(text) });

const serverEvent = tagged({
  call: { callId: text, tool: text, arguments: present, caller: optional(caller) },
  cancel: { callId: text },
});

export async function startServer(
  transport: Transport,
  options: HappyMcpServerOptions,
): Promise<HappyMcpServer> {
  serverOptions(options, "server");
  const { name, version, tools } = options;
  const handlers = new Map(tools.map((tool) => [tool.name, handlerFor(tool)]));
  const calls = new Calls(transport, "The tool's result");

  async function run(tool: string, input: unknown, context: HappyMcpToolContext): Promise<unknown> {
    const handler = handlers.get(tool);
    if (!handler) throw new Error(`The server "${name}" has no tool "${tool}".`);
    return toolResult(await handler(input, context), "The tool's result");
  }

  const registration = await register(transport, {
    collection: "/mcp/servers",
    body: { name, version, tools: tools.map(describeTool) },
    prefer: "caller",
    event: serverEvent,
    onEvent(event, path) {
      if (event.type === "cancel") calls.cancel(event.callId);
      else
        void calls.answer(`${path}/calls`, event.callId, (signal) =>
          run(event.tool, event.arguments, { ...event.caller, signal }),
        );
    },
    onEnd: (reason) => calls.abortAll(reason),
  });
  // Not a spread, which would freeze the handle's live getters.
  return Object.assign(registration, { name });
}

function handlerFor(tool: AnyTool): Handler {
  const decode = decoderFor(tool.inputSchema);
  return (input, context) => tool.execute(decode(input) as never, context);
}
