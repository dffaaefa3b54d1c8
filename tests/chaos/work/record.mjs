// The record of calls, held to the calls that were made: each is there once, with the outcome that its caller saw.

import { demand } from "../arena.mjs";

const PAGE = 1000;

export class Record {
  #arena;
  /** By the id in its arguments, each call that got an answer since the last audit. */
  #made = new Map();
  /** Calls up to this id of the record's have been audited. */
  #audited = "";

  constructor(arena) {
    this.#arena = arena;
  }

  note(id, daemon, succeeded) {
    this.#made.set(id, { daemon, succeeded });
  }

  async #unaudited(daemon) {
    const found = [];
    for (let before = ""; ; before = `&before=${found.at(-1).id}`) {
      const { calls, more, problems } = await daemon.get(`/calls?search=record&limit=${PAGE}${before}`);
      demand(problems.length === 0, problems.join(" "));
      found.push(...calls.filter(({ id }) => id > this.#audited));
      if (!more || calls.at(-1).id <= this.#audited) return found;
    }
  }

  /** For when no call is under way. */
  async audit() {
    const { daemon } = this.#arena;
    const calls = await this.#unaudited(daemon);
    const outcomes = new Map();
    for (const { id, outcome } of calls) {
      const given = (await daemon.get(`/calls/${id}`)).arguments.id;
      demand(!outcomes.has(given), `The call ${given} is in the record twice.`);
      outcomes.set(given, outcome);
    }
    for (const [id, { daemon: maker, succeeded }] of this.#made) {
      const outcome = outcomes.get(id);
      // A daemon that is killed takes its last moment along.
      if (outcome === undefined && maker.program.process.signalCode === "SIGKILL") {
        this.#arena.count("calls lost with a killed daemon");
        continue;
      }
      const fits = succeeded ? outcome === "ok" : ["error", "timeout"].includes(outcome);
      demand(fits, `The call ${id} ${succeeded ? "succeeded" : "failed"}, and the record says ${outcome}.`);
      this.#arena.count("calls found in the record");
    }
    this.#made.clear();
    this.#audited = calls[0]?.id ?? this.#audited;
  }
}
