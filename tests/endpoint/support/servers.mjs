// Puts the test server into a world, on stdio or over HTTP, and writes the files around it.

import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { readLines, replaceFile } from "../../support/files.mjs";
import { serversToml } from "../../support/toml.mjs";
import { eventually } from "../../support/wait.mjs";
import { Site } from "../fixtures/http.mjs";

const STDIO_SERVER = fileURLToPath(new URL("../fixtures/stdio.mjs", import.meta.url));

/** A test's hold on one server. Its `entry` goes into a `[mcp_servers]` table. */
class Backend {
  constructor(name) {
    this.name = name;
    this.id = `mcp/${name}`;
  }

  /** The name under which the endpoint offers one of its tools or prompts. */
  tool(name) {
    return `mcp__${this.name}__${name}`;
  }

  uri(note) {
    return `${this.name}://notes/${note}`;
  }

  count(entry) {
    return this.journal().filter((line) => line === entry).length;
  }

  notes(entry, times = 1) {
    return eventually(`${this.id} to note "${entry}"`, () => this.count(entry) >= times);
  }
}

class Local extends Backend {
  #folder;

  constructor(world, name, { settings, label = name, ...options } = {}) {
    super(name);
    this.label = label;
    this.#folder = world.scratch("servers", label);
    this.entry = {
      command: process.execPath,
      args: [STDIO_SERVER, this.#folder],
      startup_timeout_sec: 40,
      ...settings,
    };
    this.become(options);
  }

  /** Sets the options of its next generations, and opens the gate unless they keep it shut. */
  become(options = {}) {
    replaceFile(join(this.#folder, "options.json"), JSON.stringify({ label: this.label, ...options }));
  }

  journal() {
    return readLines(join(this.#folder, "journal.txt"));
  }
}

class Remote extends Backend {
  #journal = [];

  constructor(name, options) {
    super(name);
    this.site = new Site({ label: name, note: (entry) => this.#journal.push(entry), ...options });
  }

  journal() {
    return this.#journal;
  }
}

/** The server on stdio, not yet configured. `settings` are more keys for its entry. */
export function localServer(world, name, options) {
  return new Local(world, name, options);
}

export function addLocal(world, name, options) {
  const server = localServer(world, name, options);
  world.configureServers({ [name]: server.entry });
  return server;
}

export async function addRemote(world, name, { settings, ...options } = {}) {
  const server = new Remote(name, options);
  await server.site.listen();
  world.onClose(() => server.site.close());
  server.entry = { url: server.site.url, startup_timeout_sec: 40, ...settings };
  world.configureServers({ [name]: server.entry });
  return server;
}

/** Writes the `[servers]` tables of `mainstay.toml`. */
export function writeSettings(world, servers) {
  return world.write("config/mainstay.toml", serversToml(servers).replaceAll("[mcp_servers.", "[servers."));
}

/** Makes a project folder, with a configuration file if there are entries, and returns its path. */
export function writeProject(world, name, entries, file = "rig.toml") {
  const directory = world.scratch(name);
  mkdirSync(directory, { recursive: true });
  if (entries) replaceFile(join(directory, file), serversToml(entries));
  return directory;
}

/** The children that are instances of one configured server. */
export async function instancesOf(daemon, { id }) {
  return (await daemon.children()).filter((child) => child.id === id || child.id.startsWith(`${id}@`));
}

/** Waits until `status` reports a problem with `text` in it, and returns that. */
export function problemWith(world, text) {
  return eventually(`a problem that mentions ${text}`, async () => {
    const { problems } = await world.json(["status"]);
    return problems.find((problem) => problem.includes(text));
  });
}

/** What `mcp list` says of each server, by name. */
export async function listedServers(world, cwd) {
  const { servers } = await world.json(["mcp", "list"], { cwd });
  return Object.fromEntries(servers.map((server) => [server.name, server]));
}
