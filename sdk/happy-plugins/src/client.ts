// Assembles the `happy` object. Tools are what every plugin starts with; each other area of the API is
// loaded at its first call, so that it costs nothing at start-up.

import type * as T from "./api/types.js";
import type { HappyPluginApplication, HappyPluginApplicationOptions } from "./apps/types.js";
import { type HappyMcpServer, type HappyMcpServerOptions, startServer } from "./mcp/server.js";
import type { HappyReconnectingRegistration } from "./wire/reconnect.js";
import type { HappyRegistration } from "./wire/registration.js";
import { object, statusText, text } from "./wire/shape.js";
import { type HappyPluginClientOptions, Transport } from "./wire/transport.js";

export interface HappyPluginClient {
  /** Ends start-up. Call it once, within 10 seconds of launch, after every server and hook is registered. */
  ready(status: string): Promise<void>;
  readonly status: {
    /** Replaces the line that is shown beside the plugin. Allowed before and after `ready`. */
    set(status: string): Promise<void>;
  };
  readonly mcp: {
    /** Offers tools to agents. Resolves once calls can arrive. Allowed only before `ready`. */
    startServer(options: HappyMcpServerOptions): Promise<HappyMcpServer>;
  };
  readonly ui: {
    /** Offers a page and its actions. Allowed before and after `ready`. */
    startApplication(options: HappyPluginApplicationOptions): Promise<HappyPluginApplication>;
  };
  readonly projects: {
    /** Archived ones are included. */
    list(): Promise<T.HappyProject[]>;
  };
  readonly workspaces: T.HappyWorkspaces;
  readonly sessions: {
    /** Up to 500, with archived ones and without subagents. */
    list(): Promise<T.HappySession[]>;
    /** Its agent starts with the first message, outside the plugin's sandbox. */
    create(input: T.HappyCreateSessionInput): Promise<T.HappySession>;
  };
  readonly agents: {
    /** Starts a run or steers the active one. Bad input throws at once instead of rejecting. */
    sendMessage(input: { agentId: string; message: string }): Promise<T.HappyMessageDelivery>;
  };
  readonly providers: {
    usage(): Promise<T.HappyProviderUsageEntry[]>;
  };
  readonly plugins: {
    list(): Promise<T.HappyPluginPeer[]>;
  };
  readonly hooks: {
    /** Runs before each turn of every session, for up to 2 seconds. Allowed once, before `ready`. */
    onSystemPrompt(handler: T.HappySystemPromptHandler): Promise<HappyRegistration>;
  };
  readonly tracing: {
    /** Follows the turns and tool calls of every session. A slow handler misses events and delays nobody. */
    subscribe(handler: (event: T.HappyTraceEvent) => unknown): Promise<HappyReconnectingRegistration>;
  };
}

const requests = () => import("./api/requests.js");
const observers = () => import("./api/observers.js");
const applications = () => import("./apps/application.js");

const outgoingMessage = object({ agentId: text, message: text });

export function createHappyPluginClient(options: HappyPluginClientOptions = {}): HappyPluginClient {
  const transport = new Transport(options);

  async function report(path: string, status: string): Promise<void> {
    statusText(status, "status");
    await transport.request("POST", path, object({}), { status });
  }

  return {
    ready: (status) => report("/ready", status),
    status: { set: (status) => report("/status", status) },
    mcp: { startServer: (server) => startServer(transport, server) },
    ui: { startApplication: async (app) => (await applications()).startApplication(transport, app) },
    projects: { list: async () => (await requests()).listProjects(transport) },
    workspaces: {
      list: async (input) => (await requests()).listWorkspaces(transport, input),
      create: async (input) => (await requests()).createWorkspace(transport, input),
      rename: async (input) => (await requests()).renameWorkspace(transport, input),
      archive: async (input) => (await requests()).archiveWorkspace(transport, input),
      exec: async (input) => (await requests()).exec(transport, input),
      files: {
        read: async (input) => (await requests()).readFile(transport, input),
        write: async (input) => (await requests()).writeFile(transport, input),
      },
    },
    sessions: {
      list: async () => (await requests()).listSessions(transport),
      create: async (input) => (await requests()).createSession(transport, input),
    },
    agents: {
      sendMessage(input) {
        const { agentId, message } = outgoingMessage(input, "input");
        return requests().then(({ sendMessage }) => sendMessage(transport, agentId, message));
      },
    },
    providers: { usage: async () => (await requests()).providerUsage(transport) },
    plugins: { list: async () => (await requests()).listPlugins(transport) },
    hooks: { onSystemPrompt: async (handler) => (await observers()).onSystemPrompt(transport, handler) },
    tracing: { subscribe: async (handler) => (await observers()).subscribe(transport, handler) },
  };
}

/** The client for the socket and token that the daemon put in this process's environment. */
export const happy: HappyPluginClient = createHappyPluginClient();
