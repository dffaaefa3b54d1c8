// `happy-plugins/internal`: the pure helpers that the host's end of the socket shares with a plugin.

export { createHappyMcpToolName, normalizeHappyMcpName } from "./mcp/names.js";
export { happyMcpCompletionToResult } from "./mcp/result.js";
