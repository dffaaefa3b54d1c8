// The settings files of the four agents, and running an entry of one as its agent would.

import { dirname, join } from "node:path";
import { connect } from "../../endpoint/support/client.mjs";
import { assertHas } from "../../support/assertions.mjs";
import { FIXTURES, readText, writeFile } from "../../support/files.mjs";
import { serversToml } from "../../support/toml.mjs";
import { eventually } from "../../support/wait.mjs";

const USER_FILES = {
  claude: ".claude.json",
  codex: ".codex/config.toml",
  gemini: ".gemini/settings.json",
  cursor: ".cursor/mcp.json",
};

export const AGENTS = Object.keys(USER_FILES);

/** An entry for the fixture server. Entries with different labels are different servers. */
export function program(label, more = {}) {
  return { command: process.execPath, args: [join(FIXTURES, "mcp-server.mjs"), label], ...more };
}

export function userFile(world, agent) {
  return join(world.env.HOME, USER_FILES[agent]);
}

export function projectFile(project, agent) {
  return join(project, agent === "claude" ? ".mcp.json" : USER_FILES[agent]);
}

export function pretty(value) {
  return `${JSON.stringify(value, null, 2)}\n`;
}

/** A file with these servers and nothing else. */
export function plainSettings(agent, servers) {
  return agent === "codex" ? serversToml(servers) : pretty({ mcpServers: servers });
}

/** A file that someone has lived with: other settings, comments, and a trailing comma. */
export function livedInSettings(agent, servers) {
  if (agent === "codex") {
    const profile = "[profiles.fast]   # for small jobs\nmodel = 'mini'\n";
    return `# Café settings\nmodel   = "large" # mine\n\n# The servers\n${serversToml(servers)}\n${profile}`;
  }
  const table = JSON.stringify(servers, null, "\t").replaceAll("\n", "\n\t");
  const others = '\t"theme":   "dark", /* mine */\n\t"userID": 12345678901234567890123,\n\t"ratio": 1.50';
  return `// Café settings\n{\n${others},\n\t// The servers\n\t"mcpServers": ${table},\n}\n`;
}

export function giveServers(world, agent, servers) {
  return writeFile(userFile(world, agent), plainSettings(agent, servers));
}

/** Reads as much of TOML as these tests' entries use: one value on a line. */
function tomlServers(text) {
  const asJson = (value) => JSON.parse(value.replace(/([{,] )([\w-]+) = /g, '$1"$2": '));
  const tables = text.matchAll(/^\[mcp_servers\."?([\w-]+)"?\].*\n((?:[^[\n].*\n|\n)*)/gm);
  const keys = (body) =>
    [...body.matchAll(/^(\w+) *= (.*?)(?: +#.*)?$/gm)].map(([, key, it]) => [key, asJson(it)]);
  return Object.fromEntries([...tables].map(([, name, body]) => [name, Object.fromEntries(keys(body))]));
}

/** The entries in a settings file of any agent, or in `happy.toml`. */
export function serversIn(file, table = "mcpServers") {
  const text = readText(file).replace("\uFEFF", "").replaceAll("\r\n", "\n");
  if (file.endsWith(".toml")) return tomlServers(text);
  return JSON.parse(text.replace(/^\s*\/\/.*|\/\*.*?\*\//gm, "").replace(/,(?=\s*[}\]])/g, ""))[table];
}

/** Starts an entry with no more variables than Codex passes on, and greets it. */
export function runEntry(world, { command, args, env }, cwd = world.scratch()) {
  const sparse = { MAINSTAY_HOME: undefined, PATH: dirname(world.binary), ...env };
  return connect({ launch: () => world.spawn(command, args, { env: sparse, cwd }) });
}

/** Runs Claude Code's hook for the start of a session, and waits until the daemon lists that session. */
export async function runHook(world, session_id) {
  const { hooks } = JSON.parse(readText(join(world.env.HOME, ".claude/settings.json")));
  const hook = world.spawn("/bin/sh", ["-c", hooks.SessionStart[0].hooks[0].command], { env: { PATH: "" } });
  hook.process.stdin.end(
    JSON.stringify({ session_id, hook_event_name: "SessionStart", cwd: world.scratch() }),
  );
  assertHas(await hook.finished(), { code: 0, stderr: "" });
  await eventually(session_id, async () =>
    JSON.stringify(await world.connect().get("/agents")).includes(session_id),
  );
}

/** The working directory and environment of the server that a new client in `cwd` gets. */
export async function surroundingsOf(world, server, cwd) {
  return (await connect(world, { server, cwd })).json("surroundings");
}

/** Runs `connect` or `disconnect`, and returns what it did to each entry. */
export async function actions(world, args, options) {
  const { changes } = await world.json(args, options);
  return Object.fromEntries(changes.map(({ name, action }) => [name, action]));
}

/** Imports every server, and connects the agent. */
export async function moveIn(world, agent, { flags = [], ...options } = {}) {
  await world.output(["mcp", "import", "--yes"], options);
  return actions(world, ["connect", agent, ...flags], options);
}

/** What `doctor` says of an agent's entries. */
export async function entryCheck(world, agent, options) {
  const { checks } = JSON.parse((await world.run(["doctor", "--json"], options)).stdout);
  return checks.find(({ name }) => name === `${agent} entry`);
}
