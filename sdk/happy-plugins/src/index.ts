// Everything that a plugin can import from `happy-plugins`.

import type {
  HappyPluginTestHost,
  HappyPluginTestHostOptions,
  HappyPluginTestSeed,
} from "./test-host/types.js";

export type * from "./api/types.js";
export {
  assertHappyPluginStorageKey,
  assertHappyPluginStorageQuota,
  decodeHappyPluginStorageValue,
  defineHappyPluginApplicationAction,
  encodeHappyPluginStorageValue,
  happyPluginAppResourceMediaType,
  isHappyPluginImageMediaType,
} from "./apps/rules.js";
export type * from "./apps/types.js";
export type { HappyPluginClient } from "./client.js";
export { createHappyPluginClient, createHappyPluginClient as connectHappy, happy } from "./client.js";
export { HappyComputeProviderError, HappyPluginApiError } from "./errors.js";
export * from "./limits.js";
export { createHappyMcpToolName, normalizeHappyMcpName } from "./mcp/names.js";
export type { HappyMcpCompletion, HappyMcpContent, HappyMcpToolResult } from "./mcp/result.js";
export { happyMcpCompletionToResult } from "./mcp/result.js";
export type { HappyMcpServer, HappyMcpServerOptions } from "./mcp/server.js";
export type { HappyMcpCaller, HappyMcpTool, HappyMcpToolContext } from "./mcp/tool.js";
export { defineMcpTool } from "./mcp/tool.js";
export { Type } from "./schema/index.js";
export type { Static, StaticDecode, TObject, TSchema } from "./schema/types.js";
export type * from "./test-host/types.js";
export type { HappyReconnectingRegistration } from "./wire/reconnect.js";
export type { HappyRegistration } from "./wire/registration.js";
export type { HappyPluginClientOptions } from "./wire/transport.js";
export type * from "./workflow/types.js";

/** Starts a stand-in for the daemon on a real socket, with the projects and sessions of `seed`. */
export async function createHappyPluginTestHost(
  seed?: HappyPluginTestSeed,
  options?: HappyPluginTestHostOptions,
): Promise<HappyPluginTestHost> {
  const { startTestHost } = await import("./test-host/index.js");
  return startTestHost(seed, options);
}
