// A plugin's MCP servers in a test host, and how a test lists and calls their tools.

import { messageOf } from "../errors.js";
import { normalizeHappyMcpName } from "../mcp/names.js";
import { happyMcpCompletionToResult, toolResult } from "../mcp/result.js";
import { type Audience, audiences } from "../mcp/tool.js";
import { assertValid } from "../schema/validate.js";
import { distinct, list, object, oneOf, openObject, optional, text } from "../wire/shape.js";
import { Channels } from "./channels.js";
import { completions, type Part } from "./contributions.js";
import { Refusal } from "./http.js";
import type { HostState } from "./state.js";
import type { HappyPluginTestHost } from "./types.js";

const MAX_SERVERS = 16;

/** Names that differ only in case or punctuation would look alike to an agent. */
const comparableName = (name: string) => normalizeHappyMcpName(name).toLowerCase();

/** A value as it would arrive over the socket. */
const asJson = (value: unknown): unknown => JSON.parse(JSON.stringify(value));

const tool = object({
  name: text,
  description: text,
  inputSchema: openObject({ type: oneOf("object") }),
  _meta: optional(object({ ui: object({ visibility: audiences }) })),
});

const server = object({
  name: text,
  version: optional(text),
  tools: distinct(list(tool, 1, 64), ({ name }) => comparableName(name)),
});

export function toolsPart(
  state: HostState,
): Part<Pick<HappyPluginTestHost, "mcp"> & { callAsApp: HappyPluginTestHost["apps"]["callTool"] }> {
  const servers = new Channels(state, {
    name: "MCP server",
    collection: "/mcp/servers",
    onlyAtStart: true,
    validate(body, others: ReturnType<typeof server>[]) {
      const found = server(body, "server");
      if (others.length >= MAX_SERVERS)
        throw new Refusal(400, `A plugin may have at most ${MAX_SERVERS} MCP servers.`);
      if (others.some(({ name }) => comparableName(name) === comparableName(found.name))) {
        throw new Refusal(409, `The plugin already has an MCP server named like "${found.name}".`);
      }
      return found;
    },
    calls: {
      route: "calls",
      ...completions(toolResult),
      cancelEvent: (callId) => ({ type: "cancel", callId }),
    },
  });

  const allTools = () =>
    servers.live.flatMap((channel) => channel.value.tools.map((definition) => ({ ...definition, channel })));
  const visibleTo = (audience: Audience) =>
    allTools().filter(({ _meta }) => _meta?.ui.visibility.includes(audience) ?? true);

  const callAs =
    (audience: Audience): HappyPluginTestHost["mcp"]["callTool"] =>
    async (serverName, toolName, args = {}, options = {}) => {
      const found = visibleTo(audience).find(
        ({ name, channel }) => channel.value.name === serverName && name === toolName,
      );
      if (!found)
        throw new Error(`There is no tool ${serverName}/${toolName} that is visible to the ${audience}.`);
      const input = asJson(args ?? {});
      try {
        assertValid(found.inputSchema, input, `Invalid arguments for ${toolName}`);
      } catch (error) {
        return happyMcpCompletionToResult({ error: messageOf(error) });
      }
      const { cwd, sessionId } = options;
      const caller = found.channel.stream?.req.headers.prefer === "caller" ? { cwd, sessionId } : undefined;
      const event = (callId: string) => ({ type: "call", callId, tool: toolName, arguments: input, caller });
      return happyMcpCompletionToResult(await servers.call(found.channel, event, options));
    };

  return {
    routes: servers.routes,
    callAsApp: callAs("app"),
    mcp: {
      async waitForTools(count = 1, timeoutMs?) {
        await state.until(`${count} MCP tool(s)`, () => allTools().length >= count, timeoutMs);
      },
      listTools: () =>
        visibleTo("model").map(({ channel, name, description, inputSchema }) => ({
          server: channel.value.name,
          tool: name,
          description,
          inputSchema,
        })),
      callTool: callAs("model"),
      disconnectServers: (mode) => servers.disconnect(mode),
    },
  };
}
