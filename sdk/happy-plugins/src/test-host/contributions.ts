// What a plugin can register with a test host, and how a test reaches it: tools, applications, the hook
// and the trace subscriber.

import { promptInput, promptResult, traceEvent } from "../api/shapes.js";
import type { HappySystemPromptResult } from "../api/types.js";
import { applicationRegistration } from "../apps/bundle.js";
import type { HappyPluginApplicationRegistration } from "../apps/types.js";
import { messageOf } from "../errors.js";
import { HAPPY_PLUGIN_MAX_APPS } from "../limits.js";
import { normalizeHappyMcpName } from "../mcp/names.js";
import { happyMcpCompletionToResult, toolResult } from "../mcp/result.js";
import { type Audience, audiences } from "../mcp/tool.js";
import { assertValid } from "../schema/validate.js";
import {
  distinct,
  isRecord,
  list,
  object,
  oneOf,
  openObject,
  optional,
  present,
  type Shape,
  text,
} from "../wire/shape.js";
import { Channels } from "./channels.js";
import { MIB, Refusal, type Route } from "./http.js";
import type { HostState } from "./state.js";
import type { HappyPluginTestHost } from "./types.js";

type Part<Members> = Members & { routes: Route[] };
type Completion<Result> = { result: Result } | { error: string };

const MAX_SERVERS = 16;
const MAX_CONCURRENT_ACTIONS = 64;

/** Names that differ only in case or punctuation would look alike to an agent. */
const identity = (name: string) => normalizeHappyMcpName(name).toLowerCase();

/** A value as it would arrive over the socket. */
const asJson = (value: unknown): unknown => JSON.parse(JSON.stringify(value));

function completions<Result>(result: Shape<Result>) {
  return {
    lateStatus: 404,
    read: (body: unknown) =>
      object(isRecord(body) && "error" in body ? { error: text } : { result })(
        body,
        "completion",
      ) as Completion<Result>,
    unreadable: (error: string): Completion<Result> => ({ error }),
  };
}

const tool = object({
  name: text,
  description: text,
  inputSchema: openObject({ type: oneOf("object") }),
  _meta: optional(object({ ui: object({ visibility: audiences }) })),
});

const server = object({
  name: text,
  version: optional(text),
  tools: distinct(list(tool, 1, 64), ({ name }) => identity(name)),
});

export function toolsPart(
  state: HostState,
): Part<Pick<HappyPluginTestHost, "mcp"> & { callAsApp: HappyPluginTestHost["apps"]["callTool"] }> {
  const servers = new Channels(state, {
    name: "MCP server",
    collection: "/mcp/servers",
    onlyAtStart: true,
    admit(body, others: ReturnType<typeof server>[]) {
      const found = server(body, "server");
      if (others.length >= MAX_SERVERS)
        throw new Refusal(400, `A plugin may have at most ${MAX_SERVERS} MCP servers.`);
      if (others.some(({ name }) => identity(name) === identity(found.name))) {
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

  const all = () =>
    servers.live.flatMap((channel) => channel.value.tools.map((each) => ({ ...each, channel })));
  const visibleTo = (audience: Audience) =>
    all().filter(({ _meta }) => _meta?.ui.visibility.includes(audience) ?? true);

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
      const event = (callId: string) => ({ type: "call", callId, tool: toolName, arguments: input });
      return happyMcpCompletionToResult(await servers.call(found.channel, event, options));
    };

  return {
    routes: servers.routes,
    callAsApp: callAs("app"),
    mcp: {
      async waitForTools(count = 1, timeoutMs?) {
        await state.until(`${count} MCP tool(s)`, () => all().length >= count, timeoutMs);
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

export function applicationsPart(state: HostState): Part<Pick<HappyPluginTestHost, "ui">> {
  const applications = new Channels(state, {
    name: "application",
    collection: "/ui/applications",
    // A bundle of 1 MiB in which every character needs a six-byte escape.
    bodyLimit: 8 * MIB,
    answer: { generation: state.nextId("generation") },
    admit(body, others: HappyPluginApplicationRegistration[]) {
      const found = applicationRegistration(body, "application");
      if (others.some(({ id }) => id === found.id)) {
        throw new Refusal(409, `The plugin already has the application "${found.id}".`);
      }
      if (others.length >= HAPPY_PLUGIN_MAX_APPS) {
        throw new Refusal(400, `A plugin may have at most ${HAPPY_PLUGIN_MAX_APPS} applications.`);
      }
      return found;
    },
    calls: {
      route: "actions",
      ...completions(present),
      cancelEvent: (requestId) => ({ type: "cancel", requestId }),
    },
  });

  function find(id: string) {
    const found = applications.live.find(({ value }) => value.id === id);
    if (!found) throw new Error(`There is no application "${id}".`);
    return found;
  }

  return {
    routes: applications.routes,
    ui: {
      async waitForApplications(count = 1, timeoutMs?) {
        await state.until(`${count} application(s)`, () => applications.live.length >= count, timeoutMs);
      },
      listApplications: () => applications.live.map(({ value }) => structuredClone(value)),
      readResource(id, path) {
        const found = find(id).value.resources.find((resource) => resource.path === path);
        if (!found) throw new Error(`The application "${id}" has no resource "${path}".`);
        return { ...found };
      },
      async invokeAction(id, action, input = {}, options = {}) {
        const channel = find(id);
        if (!channel.value.actions?.includes(action))
          throw new Error(`The application "${id}" has no action "${action}".`);
        if (applications.pendingCount >= MAX_CONCURRENT_ACTIONS) {
          throw new Error(`A plugin runs at most ${MAX_CONCURRENT_ACTIONS} actions at once.`);
        }
        const event = (requestId: string) => ({ type: "request", requestId, action, input });
        const completion = await applications.call(channel, event, options);
        if ("error" in completion) throw new Error(completion.error);
        return completion.result;
      },
      disconnectApplications: (mode) => applications.disconnect(mode),
    },
  };
}

/** The part of a kind of which a plugin has at most one. */
function single(name: string, collection: string) {
  function admit(_body: unknown, others: null[]): null {
    if (others.length > 0) throw new Refusal(409, `The plugin already has a ${name}.`);
    return null;
  }
  return { name, collection, forgiving: true, admit };
}

export function observersPart(state: HostState): Part<Pick<HappyPluginTestHost, "hooks" | "tracing">> {
  const hooks = new Channels<null, HappySystemPromptResult>(state, {
    ...single("system-prompt hook", "/hooks/system-prompt"),
    onlyAtStart: true,
    calls: {
      route: "calls",
      lateStatus: 409,
      read: (body) => object({ result: promptResult })(body, "completion").result,
      unreadable: () => ({}),
    },
  });
  const subscribers = new Channels(state, single("tracing subscription", "/tracing/subscriptions"));

  return {
    routes: [...hooks.routes, ...subscribers.routes],
    hooks: {
      async applySystemPrompt(input, timeoutMs) {
        promptInput(input, "input");
        const hook = await state.until("a system-prompt hook", () => hooks.live[0], timeoutMs);
        return hooks.call(hook, (callId) => ({ type: "system_prompt", callId, input }), { timeoutMs });
      },
      disconnect: (mode) => hooks.disconnect(mode),
    },
    tracing: {
      emit(event) {
        traceEvent(event, "event");
        for (const subscriber of subscribers.live) subscribers.send(subscriber, event);
      },
      disconnect: (mode) => subscribers.disconnect(mode),
    },
  };
}
