// The name under which agents see a plugin's tool. The daemon derives the same one.

/** The pattern has no `u` flag on purpose: an emoji is two UTF-16 units and becomes two underscores. */
export function normalizeHappyMcpName(name: string): string {
  return name.replace(/[^A-Za-z0-9_-]/g, "_");
}

export function createHappyMcpToolName(pluginName: string, serverName: string, toolName: string): string {
  const [plugin, server, tool] = [pluginName, serverName, toolName].map(normalizeHappyMcpName);
  return `mcp__${plugin}___${server}__${tool}`;
}
