// Assembles the `happy` object. Each area of the API is a function over the one transport.

import { type HappyMcpServer, type HappyMcpServerOptions, startServer } from "./mcp/server.js";
import { object, rule } from "./wire/shape.js";
import { type HappyPluginClientOptions, Transport } from "./wire/transport.js";

export interface HappyPluginClient {
  /** Ends start-up. Call it once, within 10 seconds of launch, after every server is registered. */
  ready(status: string): Promise<void>;
  readonly status: {
    /** Replaces the line that is shown beside the plugin. Allowed before and after `ready`. */
    set(status: string): Promise<void>;
  };
  readonly mcp: {
    /** Offers tools to agents. Resolves once calls can arrive. Allowed only before `ready`. */
    startServer(options: HappyMcpServerOptions): Promise<HappyMcpServer>;
  };
}

const statusText = rule(
  "a string of 1 to 512 characters, not all whitespace",
  (value): value is string => typeof value === "string" && value.length <= 512 && value.trim() !== "",
);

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
  };
}

/** The client for the socket and token that the daemon put in this process's environment. */
export const happy: HappyPluginClient = createHappyPluginClient();
