// Everything that a plugin can import from `happy-plugins`.

export type { HappyPluginClient } from "./client.js";
export { createHappyPluginClient, createHappyPluginClient as connectHappy, happy } from "./client.js";
export { HappyPluginApiError } from "./errors.js";
export { createHappyMcpToolName, normalizeHappyMcpName } from "./mcp/names.js";
export type { HappyMcpCompletion, HappyMcpContent, HappyMcpToolResult } from "./mcp/result.js";
export { happyMcpCompletionToResult } from "./mcp/result.js";
export type { HappyMcpServer, HappyMcpServerOptions } from "./mcp/server.js";
export type { HappyMcpTool, HappyMcpToolContext } from "./mcp/tool.js";
export { defineMcpTool } from "./mcp/tool.js";
export { Type } from "./schema/index.js";
export type { Static, StaticDecode, TObject, TSchema } from "./schema/types.js";
export type { HappyRegistration } from "./wire/registration.js";
export type { HappyPluginClientOptions } from "./wire/transport.js";
