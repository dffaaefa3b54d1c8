// Tool calls to a server and to a plugin: each runs at most once, and its answer is its own.

import { join } from "node:path";
import { unrulyPlugin, unrulyServer } from "../../support/cast.mjs";
import { textOf } from "../../support/daemon.mjs";
import { CHECKOUT, FIXTURES, readText, writeTree } from "../../support/files.mjs";
import { demand } from "../arena.mjs";
import { Record } from "./record.mjs";

/** Each generation leaves a grandchild that ignores SIGTERM, so every death is a chance of an orphan. */
const TRAITS = ["forking"];
/** Of the server `target`. */
export const MEMORY_LIMIT_MIB = 250;

/** The fixture's files, with the tools of `tools.mjs` added to `main`. */
function withTools(main, name) {
  return {
    [name]: `import "./tools.mjs";\n${readText(join(FIXTURES, main))}`,
    "mischief.mjs": readText(join(FIXTURES, "mischief.mjs")),
    "tools.mjs": readText(join(CHECKOUT, "tests/chaos/tools.mjs")),
  };
}

export class Calls {
  #arena;
  #made = 0;
  #answered = [];
  #record;

  constructor(arena) {
    const { world } = arena;
    this.#arena = arena;
    this.#record = new Record(arena);
    const server = unrulyServer(world, "target", TRAITS, { args: ["server.mjs"], tool_timeout_sec: 2 });
    writeTree(server.directory, withTools("mcp-server.mjs", "server.mjs"));
    // No call to this one ever times out, so only the watch on its health can get its callers going again.
    this.patient = unrulyServer(world, "patient", TRAITS, { args: ["server.mjs"], tool_timeout_sec: 3600 });
    writeTree(this.patient.directory, withTools("mcp-server.mjs", "server.mjs"));
    const personal = unrulyServer(world, "personal", TRAITS, { args: ["server.mjs"] });
    writeTree(personal.directory, withTools("mcp-server.mjs", "server.mjs"));
    world.configureServers({ target: server.entry, patient: this.patient.entry, personal: personal.entry });
    arena.configure({
      "supervision.hang_timeout_sec": 2,
      "servers.target.memory_limit_mb": MEMORY_LIMIT_MIB,
      "servers.personal.scope": '"session"',
      "servers.personal.projects": JSON.stringify([personal.directory]),
    });
    const plugin = unrulyPlugin(world, "victim", TRAITS);
    world.preinstall("victim", {
      ...plugin.recipe,
      files: withTools("plugins/unruly/index.mjs", "index.mjs"),
    });
    this.target = server;
    this.personal = personal;
    this.members = [server, plugin, this.patient];
  }

  nextId() {
    return `c${++this.#made}`;
  }

  /** Makes one call, and says whether it succeeded. */
  async call(member, wait = 0) {
    const id = this.nextId();
    const { daemon } = this.#arena;
    const response = await this.#arena.attempt(() => daemon.tryCall(member.tool("record"), { id, wait }));
    const result = response?.body.result;
    if (response) this.#record.note(id, daemon, result !== undefined && !result.isError);
    if (!result || result.isError) {
      this.#arena.count("calls that failed");
      return false;
    }
    demand(textOf(result) === id, `The call ${id} got the answer ${textOf(result)}.`);
    this.#answered.push(id);
    this.#arena.count("calls answered");
    return true;
  }

  get workers() {
    const worker = (member) => ({ pause: 60, step: (random) => this.call(member, random.below(80)) });
    return [...this.members, ...this.members].map(worker);
  }

  async audit() {
    for (const member of this.members) {
      await this.#arena.insist(`${member.id} to answer again`, async () => {
        await this.#arena.revive();
        return this.call(member);
      });
    }
    const notes = this.members.flatMap(({ directory }) =>
      readText(join(directory, "journal.txt")).split("\n"),
    );
    const ran = new Set();
    for (const note of notes.filter((line) => line.startsWith("call "))) {
      demand(!ran.has(note), `The ${note} ran twice.`);
      ran.add(note);
    }
    for (const id of this.#answered)
      demand(ran.has(`call ${id}`), `The call ${id} was answered and never ran.`);
    await this.#record.audit();
  }
}
