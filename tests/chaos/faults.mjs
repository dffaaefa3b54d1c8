// The faults. Each goes only to a process of this run's own world.

import { connect } from "node:net";
import { setTimeout as pause } from "node:timers/promises";
import { textOf } from "../support/daemon.mjs";
import { allGone, inspect, isAlive, signalIfAlive } from "../support/processes.mjs";
import { eventually } from "../support/wait.mjs";
import { noStrays, treeOf } from "./footprint.mjs";
import { MEMORY_LIMIT_MIB } from "./work/calls.mjs";

/** Past the server's timeout and the ping that follows it, and past the daemon's patience with a keeper. */
const LONG_FREEZE_MS = 6000;
const SHORT_FREEZE_MS = 1000;

const JUNK = [
  "GET /events/live HTTP/1.1\r\nhost: local",
  "POST /tools/call HTTP/1.1\r\nhost: localhost\r\ncontent-length: 100000\r\n\r\n{",
  "\u0000\u00ff not HTTP\r\n\r\n".repeat(500),
];

export class Faults {
  #arena;
  #calls;
  #happy;
  #random;
  #thaws = new Set();

  /** Faults that one daemon lives through. Each gives its victim's name. */
  survivable = {
    "child killed": () => this.#kill("pid", "SIGKILL"),
    "keeper killed": () => this.#kill("keeper", "SIGKILL"),
    "keeper terminated": () => this.#kill("keeper", "SIGTERM"),
    "child frozen": () => this.#freezeChild("pid"),
    "server with a long timeout frozen for good": () => this.#freezeForGood(this.#calls.patient),
    "server grown past its memory limit": () => this.#grow(this.#calls.target),
    "keeper frozen": () => this.#freezeChild("keeper"),
    "daemon frozen": () => this.#freeze(this.#arena.daemon.pid, this.#random.below(SHORT_FREEZE_MS)),
    "log flooded": () => {
      const stream = this.#random.pick(["stdout", "stderr"]);
      return this.#provoke("print", { stream, text: `${"flood ".repeat(40)}\n`, times: 6000 });
    },
    "keeper flooded with orphans": () => this.#provoke("swarm", { size: 40 }),
    "child flooded with calls": async () => {
      const member = this.#random.pick(this.#calls.members);
      await Promise.all(Array.from({ length: 60 }, () => this.#calls.call(member, 50)));
      return member.id;
    },
    "daemon flooded with connections": () => this.#crowd(),
    "relay restarted": () => this.#happy.relay.cut(),
    "relay's requests lost": () => this.#happy.loseRequests(this.#random),
  };

  fatal = {
    "daemon killed": () => this.#replaceDaemon("SIGKILL"),
    "daemon terminated": () => this.#replaceDaemon("SIGTERM"),
    "daemon killed, and its successor while starting": () =>
      this.#replaceDaemon("SIGKILL", async () => {
        const successor = this.#arena.world.launch(["serve"]);
        await pause(this.#random.below(300));
        await successor.kill("SIGKILL");
      }),
  };

  constructor(arena, { calls, happy }, random) {
    this.#arena = arena;
    this.#calls = calls;
    this.#happy = happy;
    this.#random = random;
  }

  async inflict(name) {
    await this.#arena.revive();
    this.#arena.countFault(name, await (this.survivable[name] ?? this.fatal[name])());
  }

  /** A child that has a process, as `{id, pid, keeper}`. */
  #victim() {
    const choice = this.#random.below(1 << 16);
    return this.#arena.insist("a child with a process", async (daemon) => {
      const children = (await daemon.children()).filter(({ pid }) => pid);
      const { id, pid } = children[choice % children.length] ?? {};
      const keeper = inspect(pid)?.parent;
      return inspect(keeper)?.parent === daemon.pid && { id, pid, keeper };
    });
  }

  /** A daemon that dies together with a keeper cannot clean up, so the next fault waits for this tree's end. */
  async #kill(part, signal) {
    const victim = await this.#victim();
    const tree = treeOf(this.#arena.world, victim.keeper);
    signalIfAlive(victim[part], signal);
    await allGone(tree);
    this.#arena.count("trees gone after a kill");
    return victim.id;
  }

  /** Later faults go on while the process is frozen. */
  #freeze(pid, ms) {
    signalIfAlive(pid, "SIGSTOP");
    const thaw = () => {
      clearTimeout(timer);
      this.#thaws.delete(thaw);
      if (this.#arena.world.processes().some((process) => process.pid === pid)) signalIfAlive(pid, "SIGCONT");
    };
    const timer = setTimeout(thaw, ms);
    this.#thaws.add(thaw);
  }

  async #freezeChild(part) {
    const victim = await this.#victim();
    this.#freeze(
      victim[part],
      this.#random.below(5) === 0 ? LONG_FREEZE_MS : this.#random.below(SHORT_FREEZE_MS),
    );
    return victim.id;
  }

  /** The calls that go on all the while are what has it replaced. */
  async #freezeForGood({ id }) {
    const { pid } = await this.#arena.insist(`${id} to run`, async (daemon) => {
      await this.#arena.revive();
      const child = await daemon.child(id);
      return child.state === "running" && child;
    });
    await eventually(`the frozen ${id} to be replaced`, () => {
      if (!isAlive(pid)) return true;
      // Again each time, since the thaw of an earlier fault may come meanwhile.
      signalIfAlive(pid, "SIGSTOP");
      return false;
    });
    this.#arena.count("frozen servers replaced");
    return id;
  }

  async #grow(member) {
    const pid = await this.#arena.insist(`${member.id} to grow`, async (daemon) => {
      await this.#arena.revive();
      const { result } = (await daemon.tryCall(member.tool("grow"), { mib: MEMORY_LIMIT_MIB })).body;
      return result && !result.isError && Number(textOf(result));
    });
    await allGone([pid]);
    this.#arena.count("servers replaced at their memory limit");
    return member.id;
  }

  thawAll() {
    for (const thaw of this.#thaws) thaw();
  }

  async #provoke(tool, input) {
    const member = this.#random.pick(this.#calls.members);
    await this.#arena.daemon.tryCall(member.tool(tool), input);
    return member.id;
  }

  /** Subscribers that never read, half requests and junk, all of which then hang up. */
  async #crowd() {
    const { info, token } = this.#arena.daemon;
    const subscribe = `GET /events/live HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer ${token}\r\n\r\n`;
    const sockets = Array.from({ length: 100 }, () => {
      const socket = connect(info.socketPath).on("error", () => socket.destroy());
      socket.write(this.#random.pick([subscribe, ...JUNK]));
      return socket;
    });
    await pause(this.#random.below(400));
    for (const socket of sockets) socket.destroy();
  }

  /** The next daemon starts at once, while the keepers of a killed one are still clearing up. */
  async #replaceDaemon(signal, meanwhile) {
    await this.#arena.endDaemon(signal);
    await meanwhile?.();
    await this.#arena.startDaemon();
    await noStrays(this.#arena.world);
    this.#arena.count("daemons that left no process");
  }
}
