// Just enough TOML writing for `[mcp_servers.*]` tables and bundles' manifests.

function value(item) {
  if (typeof item !== "object" || Array.isArray(item)) return JSON.stringify(item);
  return `{ ${tomlPairs(item).join(", ")} }`;
}

/** The `key = value` lines of a table, without the keys whose value is `undefined`. */
export function tomlPairs(table) {
  return Object.entries(table).flatMap(([key, item]) =>
    item === undefined ? [] : `${key} = ${value(item)}`,
  );
}

/** Turns `{name: entry}` into the text of a configuration file. */
export function serversToml(servers) {
  return Object.entries(servers)
    .map(([name, entry]) => `[mcp_servers.${value(name)}]\n${tomlPairs(entry).join("\n")}\n`)
    .join("\n");
}

/** The same text as a Windows editor would save it. */
export function withBomAndCrlf(text) {
  return `\uFEFF${text.replaceAll("\n", "\r\n")}`;
}
