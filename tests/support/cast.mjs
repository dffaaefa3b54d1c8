// Puts the badly behaved children of `tests/fixtures` into a world. The MCP server and the plugin
// have the same traits and tools (see `mischief.mjs`), so one test can cover both kinds.

import { join } from "node:path";
import { CHECKOUT, FIXTURES, readLines, readText, replaceFile, writeFile } from "./files.mjs";
import { eventually } from "./wait.mjs";

/** A test's hold on one such child, through the files in the child's working directory. */
class Member {
  #toolPrefix;

  constructor(id, toolPrefix, directory, traits) {
    this.id = id;
    this.directory = directory;
    this.#toolPrefix = toolPrefix;
    this.become(...traits);
  }

  tool(name) {
    return `${this.#toolPrefix}__${name}`;
  }

  /** Sets the traits of its next generations. */
  become(...traits) {
    replaceFile(join(this.directory, "traits.json"), JSON.stringify(traits));
  }

  /** Lets a generation with the `gated` trait become ready. */
  openGate() {
    writeFile(join(this.directory, "gate"), "");
  }

  /** How often its generations have noted `entry` in their journal. */
  count(entry) {
    return readLines(join(this.directory, "journal.txt")).filter((line) => line === entry).length;
  }

  /** Its working directory and environment, as it sees them. */
  async surroundings(daemon) {
    return JSON.parse(await daemon.ask(this.tool("surroundings")));
  }

  notes(entry, times = 1) {
    return eventually(`${this.id} to note "${entry}"`, () => this.count(entry) >= times);
  }
}

/** The fixture server, not yet configured. Its `entry` goes into a `[mcp_servers]` table. */
export function unrulyServer(world, name, traits = [], settings = {}) {
  const member = new Member(`mcp/${name}`, `mcp__${name}`, world.scratch(name), traits);
  member.entry = {
    command: process.execPath,
    args: [join(FIXTURES, "mcp-server.mjs")],
    cwd: member.directory,
    ...settings,
  };
  return member;
}

/** Adds the fixture server to the global configuration. */
export function addServer(world, name, traits, settings) {
  const member = unrulyServer(world, name, traits, settings);
  world.configureServers({ [name]: member.entry });
  return member;
}

/** The fixture plugin, not yet installed. Its `source` is the folder to install. */
export function unrulyPlugin(world, name, traits = [], manifest = {}) {
  const member = new Member(`plugin/${name}`, `mcp__${name}___cast`, world.path("data", name), traits);
  member.recipe = {
    fixture: "unruly",
    manifest,
    files: { "mischief.mjs": readText(join(FIXTURES, "mischief.mjs")) },
  };
  member.source = world.pluginSource(name, member.recipe);
  return member;
}

/** Puts the fixture plugin among the installed ones, for a daemon that is not running yet. */
export function addPlugin(world, name, traits) {
  const member = unrulyPlugin(world, name, traits);
  world.preinstall(name, member.recipe);
  return member;
}

/** The two kinds of child, for tests of what supervision promises for both. */
export const KINDS = [
  { kind: "mcp", noun: "server", add: addServer },
  { kind: "plugin", noun: "plugin", add: addPlugin },
];

/** The configuration entry of one of the `@modelcontextprotocol` servers from npm. */
export function npmServer(name, ...args) {
  const script = join(CHECKOUT, "node_modules/@modelcontextprotocol", name, "dist/index.js");
  return { command: process.execPath, args: [script, ...args], startup_timeout_sec: 40 };
}
