// The test host as a test sees it. Every wait and call times out after 10 seconds unless it says otherwise.

import type * as T from "../api/types.js";
import type { HappyPluginApplicationRegistration, HappyPluginApplicationResource } from "../apps/types.js";
import type { HappyPluginClient } from "../client.js";
import type { HappyMcpToolResult } from "../mcp/result.js";
import type { HappyMcpCaller } from "../mcp/tool.js";

export interface HappyPluginTestSeed {
  projects?: readonly T.HappyProject[] | undefined;
  workspaces?: readonly T.HappyWorkspace[] | undefined;
  sessions?: readonly T.HappySession[] | undefined;
  providerUsage?: readonly T.HappyProviderUsageEntry[] | undefined;
  plugins?: readonly T.HappyPluginPeer[] | undefined;
}

export interface HappyPluginTestRequest {
  method: string;
  /** With its query. */
  path: string;
  body?: unknown;
}

export interface HappyPluginTestHostOptions {
  onRequest?: ((request: HappyPluginTestRequest) => void) | undefined;
  /** Where the host makes its root; the system's temporary folder by default. */
  temporaryDirectory?: string | undefined;
}

export interface HappyPluginTestCallOptions {
  signal?: AbortSignal | undefined;
  timeoutMs?: number | undefined;
}

/** How a stream is broken: ended in good order, cut off, or cut off with an error. */
export type HappyPluginTestDisconnectMode = "end" | "close" | "error";

export interface HappyPluginTestTool {
  server: string;
  tool: string;
  description: string;
  inputSchema: object;
}

/** Invalid arguments and a tool's own failure are results with `isError`; an abort or a timeout rejects. */
type CallTool = (
  server: string,
  tool: string,
  args?: unknown,
  options?: HappyPluginTestCallOptions & HappyMcpCaller,
) => Promise<HappyMcpToolResult>;

export interface HappyPluginTestHost {
  /** A client that is connected to this host. */
  readonly client: HappyPluginClient;
  /** The variables that make `happy`, in this process or another, use this host. */
  readonly environment: Record<`HAPPY_PLUGIN_${"DIRECTORY" | "SOCKET_PATH" | "TOKEN"}`, string>;
  readonly rootDirectory: string;
  /** In order of arrival. */
  readonly requests: readonly HappyPluginTestRequest[];
  /** Resolves once the plugin has called `ready`. */
  waitForReady(timeoutMs?: number): Promise<void>;
  readonly mcp: {
    /** Counts tools of any visibility. */
    waitForTools(count?: number, timeoutMs?: number): Promise<void>;
    /** The tools that a model sees. */
    listTools(): HappyPluginTestTool[];
    callTool: CallTool;
    disconnectServers(mode?: HappyPluginTestDisconnectMode): void;
  };
  /** What the page of an application can do. */
  readonly apps: {
    callTool: CallTool;
    readonly storage: {
      /** `undefined` when the key is not set. */
      get(key: string): Promise<unknown>;
      set(key: string, value: unknown): Promise<void>;
      delete(key: string): Promise<void>;
      list(): Promise<string[]>;
    };
  };
  readonly ui: {
    waitForApplications(count?: number, timeoutMs?: number): Promise<void>;
    listApplications(): HappyPluginApplicationRegistration[];
    readResource(id: string, path: string): HappyPluginApplicationResource;
    /** Resolves to the action's output, and rejects with its error. */
    invokeAction(
      id: string,
      action: string,
      input?: unknown,
      options?: HappyPluginTestCallOptions,
    ): Promise<unknown>;
    disconnectApplications(mode?: HappyPluginTestDisconnectMode): void;
  };
  readonly hooks: {
    /** Waits for the plugin's hook, and resolves to its answer. */
    applySystemPrompt(
      input: T.HappySystemPromptInput,
      timeoutMs?: number,
    ): Promise<T.HappySystemPromptResult>;
    disconnect(mode?: HappyPluginTestDisconnectMode): void;
  };
  readonly tracing: {
    /** Reaches the subscriber, if there is one. */
    emit(event: T.HappyTraceEvent): void;
    disconnect(mode?: HappyPluginTestDisconnectMode): void;
  };
  /** Fails pending calls, ends running commands and removes the root. Safe to call again. */
  close(): Promise<void>;
}
