// What the faults and the work share: the daemon of the moment, and the counts of what was done.

import assert from "node:assert/strict";
import { mkdirSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";
import { assertExit } from "../support/assertions.mjs";
import { eventually } from "../support/wait.mjs";

/** A broken promise. Unlike a lost connection, it is never excused by the daemon's death. */
class Violation extends Error {}

export function demand(holds, message) {
  if (!holds) throw new Violation(message);
}

export class Arena {
  faults = {};
  checked = {};
  /** The latest faults, for the report of a failure. */
  recent = [];
  /** Set once anything has failed, so that everything else winds up. */
  isOver = false;
  /** The pids of clients that stay, such as a bridge. */
  clients = [];
  #doomed = new WeakSet();
  #sparing = new Set();
  #settings = {};

  constructor(world) {
    this.world = world;
  }

  /** Adds values to `mainstay.toml`, by their dotted keys, and writes it. */
  configure(settings) {
    this.world.configureTimings(Object.assign(this.#settings, settings));
  }

  count(what, times = 1) {
    this.checked[what] = (this.checked[what] ?? 0) + times;
  }

  countFault(name, victim) {
    this.faults[name] = (this.faults[name] ?? 0) + 1;
    this.recent = [...this.recent.slice(-9), `${new Date().toISOString()} ${name} ${victim ?? ""}`];
  }

  async endDaemon(signal) {
    this.#doomed.add(this.daemon);
    await Promise.allSettled(this.#sparing);
    const outcome = await this.daemon.program.kill(signal);
    if (signal === "SIGTERM") assertExit(outcome, 0);
  }

  isEnding(daemon) {
    return this.#doomed.has(daemon);
  }

  async startDaemon() {
    // The run has to be the parent of each daemon, so no hook may start the next. A folder keeps a daemon from
    // leaving the note that allows that, also one that is killed while it starts.
    mkdirSync(this.world.path("state/daemon.revival"), { recursive: true, mode: 0o700 });
    this.daemon = await this.world.serve();
  }

  /** Runs `use(daemon)`. A failure gives `undefined` if that daemon was being ended, and is thrown otherwise. */
  async attempt(use) {
    const { daemon } = this;
    try {
      return await use(daemon);
    } catch (error) {
      if (error instanceof Violation || !this.isEnding(daemon)) throw error;
      await eventually("the next daemon", () => this.daemon !== daemon || this.isOver);
    }
  }

  /** Runs `use(daemon)`, and keeps that daemon from being ended meanwhile. For clients that would start the next. */
  async sparing(use) {
    while (this.isEnding(this.daemon)) {
      await eventually("the next daemon", () => !this.isEnding(this.daemon));
    }
    const using = use(this.daemon);
    this.#sparing.add(using);
    return using.finally(() => this.#sparing.delete(using));
  }

  /** Repeats `use(daemon)` until it gives something. */
  async insist(what, use) {
    let failure;
    const answer = await eventually(what, () =>
      this.attempt(use).catch((error) => {
        failure = error;
        return true;
      }),
    );
    assert.ifError(failure);
    return answer;
  }

  /**
   * Starts again what the daemon rightly leaves down: a child that was hit six times in a row, and the fixture
   * plugin after it has answered its keeper's SIGTERM by exiting with 0.
   */
  async revive() {
    for (const { id, kind, state, lastExit } of await this.daemon.children()) {
      const hasFinished = id === "plugin/victim" && state === "stopped" && lastExit?.code === 0;
      if (hasFinished || (state === "failed" && ["mcp", "plugin"].includes(kind))) {
        await this.daemon.request("POST", `/supervisor/${encodeURIComponent(id)}/start`);
      }
    }
  }

  /** Repeats `step` with pauses of up to `longest` ms, until `isDone()`. */
  async repeat(random, longest, isDone, step) {
    try {
      do {
        await step();
        await pause(random.below(longest));
      } while (!isDone() && !this.isOver);
    } catch (error) {
      this.failure ??= error;
      this.isOver = true;
    }
  }
}

/** A stored value with one writer. After a write that got no answer, it may be the old value or the new. */
export class Stored {
  #possible;

  constructor(name, initial) {
    this.name = name;
    this.#possible = [initial];
  }

  /** `store` gives something truthy if the write was acknowledged, and so does this. */
  async write(value, store) {
    this.#possible.push(value);
    const isAcknowledged = await store();
    if (isAcknowledged) this.#possible = [value];
    return isAcknowledged;
  }

  check(found) {
    demand(
      this.#possible.includes(found),
      `${this.name} is ${found}, and not ${this.#possible.join(" or ")}.`,
    );
    this.#possible = [found];
  }
}
