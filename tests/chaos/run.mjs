// A run is rounds of faults during work, with an audit at rest after each. In the first half the daemon is among
// the victims. The second half has one daemon, whose descriptors and memory must level off.

import assert from "node:assert/strict";
import { addOddAgent } from "../sessions/support/odd.mjs";
import { Random } from "../support/random.mjs";
import { Arena } from "./arena.mjs";
import { Faults } from "./faults.mjs";
import { assertLevel, measure, onlyChildren } from "./footprint.mjs";
import { Agreement } from "./work/agreement.mjs";
import { Background } from "./work/background.mjs";
import { Bridges } from "./work/bridges.mjs";
import { Browsers } from "./work/browsers.mjs";
import { Calls } from "./work/calls.mjs";
import { Deletions } from "./work/deletions.mjs";
import { Happy } from "./work/happy.mjs";
import { Hooks } from "./work/hooks.mjs";
import { Limits } from "./work/limits.mjs";
import { Moving } from "./work/moving.mjs";
import { Plugins } from "./work/plugins.mjs";
import { Rules } from "./work/rules.mjs";
import { Sessions } from "./work/sessions.mjs";
import { Settings } from "./work/settings.mjs";
import { Spend } from "./work/spend.mjs";
import { Subscribers } from "./work/subscribers.mjs";
import { Windows } from "./work/windows.mjs";
import { Workflows } from "./work/workflows.mjs";
import { Workspaces } from "./work/workspaces.mjs";

const LONGEST_ROUND_SECONDS = 60;
const LONGEST_PAUSE_MS = 600;
const REPORTED_CHARACTERS = 3000;

class Run {
  #rounds = 0;

  constructor(world, seed, say) {
    this.random = new Random(seed);
    this.say = say;
    const arena = new Arena(world);
    addOddAgent(world, ["loads"]);
    const calls = new Calls(arena);
    const sessions = new Sessions(arena, calls);
    const browsers = new Browsers(arena);
    const deletions = new Deletions(arena);
    this.arena = arena;
    const happy = new Happy(arena);
    /**
     * Each has `workers` and an `audit`. It may `prepare` something before the first daemon, `open` something with it,
     * and `close` that before the last one ends. They are audited in this order.
     */
    this.work = [
      calls,
      new Bridges(arena, calls),
      new Hooks(arena),
      new Limits(arena),
      new Plugins(arena),
      new Settings(arena),
      new Moving(arena),
      new Windows(arena, calls),
      sessions,
      new Rules(arena, calls),
      new Background(arena, deletions),
      new Spend(arena, deletions),
      new Workflows(arena, deletions),
      new Workspaces(arena),
      deletions,
      happy,
      browsers,
      new Subscribers(arena, sessions, browsers),
      new Agreement(arena),
    ];
    this.faults = new Faults(arena, { calls, happy }, this.random.fork("victims"));
  }

  /** Deals faults from shuffled decks for `seconds`, and with `wholeDeck` until each has had a turn. */
  async #round(deck, seconds, wholeDeck) {
    const { arena, faults } = this;
    const random = this.random.fork(`round ${++this.#rounds}`);
    const end = performance.now() + seconds * 1000;
    let hand = [];
    let dealt = 0;
    let isDone = false;
    const isTimeUp = () => performance.now() > end && (!wholeDeck || dealt >= deck.length);
    const dealing = arena.repeat(random, LONGEST_PAUSE_MS, isTimeUp, () => {
      if (dealt++ % deck.length === 0) hand = random.shuffled(deck);
      return faults.inflict(hand.pop());
    });
    const working = this.work
      .flatMap(({ workers }) => workers)
      .map(({ pause, step }, index) => {
        const own = random.fork(index);
        return arena.repeat(
          own,
          pause,
          () => isDone,
          () => step(own),
        );
      });
    await dealing;
    faults.thawAll();
    isDone = true;
    await Promise.all(working);
    if (arena.failure) throw arena.failure;

    await this.#audit();
    const level = measure(arena.daemon);
    this.say(
      `Round ${this.#rounds}: ${dealt} faults, then ${level.descriptors} descriptors and ${level.mib.toFixed(1)} MiB.`,
    );
    return level;
  }

  async #audit() {
    for (const work of this.work) await work.audit();
    await onlyChildren(this.arena);
  }

  async play(seconds) {
    const { arena, faults } = this;
    for (const work of this.work) await work.prepare?.();
    await arena.startDaemon();
    for (const work of this.work) await work.open?.();
    await this.#audit();

    const survivable = Object.keys(faults.survivable);
    const all = [...survivable, ...Object.keys(faults.fatal)];
    const half = seconds / 2;
    const rounds = Math.max(1, Math.ceil(half / LONGEST_ROUND_SECONDS));
    for (let round = 0; round < rounds; round++) await this.#round(all, half / rounds, true);

    this.say("One daemon from here on.");
    const steadyRounds = Math.max(2, rounds);
    const levels = [];
    for (let round = 0; round < steadyRounds; round++) {
      levels.push(await this.#round(survivable, half / steadyRounds, false));
    }
    const early = Math.floor(steadyRounds / 2);
    await assertLevel(arena.daemon, levels[early - 1], (half / steadyRounds) * early);

    for (const work of this.work) await work.close?.();
    await arena.endDaemon("SIGTERM");
    assert.deepEqual(arena.world.processes(), [], "Processes outlived the shutdown.");
    for (const { stderr } of arena.world.programs) assert.doesNotMatch(stderr, /panicked/);
  }
}

/** Returns the counts of `faults` and of what was `checked`, or throws at the first broken promise. */
export async function runChaos(world, { seed, seconds, say }) {
  const run = new Run(world, seed, say);
  try {
    await run.play(seconds);
    return run.arena;
  } catch (error) {
    say(`The last faults:\n${run.arena.recent.join("\n")}`);
    say(`The daemon's log ends:\n${run.arena.daemon?.program.stderr.slice(-REPORTED_CHARACTERS)}`);
    throw error;
  }
}
