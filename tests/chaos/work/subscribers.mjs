// Subscribers that stay, leave and stall: each gets every event in order, or is told of a gap.

import { setTimeout as pause } from "node:timers/promises";
import { Follower } from "../../events/support/follower.mjs";
import { demand } from "../arena.mjs";
import { IDS, PIECES } from "./sessions.mjs";

const WHOLE_ANSWER = Array.from({ length: PIECES }, (_, index) => `${index + 1} `).join("");

export class Subscribers {
  #arena;
  #sessions;
  #browsers;
  /** The first is in a browser. */
  #followers = [new Follower(), new Follower(), new Follower()];
  /** For each stretch, the text so far of the runs that began in it. */
  #streamed = new WeakMap();

  constructor(arena, sessions, browsers) {
    this.#browsers = browsers;
    this.#arena = arena;
    this.#sessions = sessions;
  }

  async #visit(follower, random) {
    const connect = (daemon) =>
      follower === this.#followers[0]
        ? follower.connect(this.#browsers.inTab(daemon))
        : follower.connect(daemon, random.below(2) === 0);
    if (!(await this.#arena.attempt((daemon) => connect(daemon).then(() => true)))) return;
    const { response } = follower.subscriber;
    await pause(random.below(700));
    if (random.below(4) === 0) {
      response.pause();
      await pause(random.below(700));
    }
    const events = follower.disconnect(random.pick([0, 0, 1, 5]));
    for (const event of events) this.#read(follower.stretches.at(-1), event);
    this.#arena.count("events delivered", events.length);
  }

  /** Comparing subscribers cannot show an event that all of them missed, but a numbered answer can. */
  #read(stretch, { type, sessionId, data }) {
    if (!IDS.includes(sessionId)) return;
    if (!this.#streamed.has(stretch)) this.#streamed.set(stretch, new Map());
    const runs = this.#streamed.get(stretch);
    if (type === "agent_message") this.#sessions.announced.add(data.message.id);
    if (type === "run_started") runs.set(data.runId, []);
    if (data.event?.type === "text_delta") runs.get(data.runId)?.push(data.event.delta);
    if (type === "run_finished" && data.stopReason === "stop" && runs.has(data.runId)) {
      const text = runs.get(data.runId).join("");
      demand(text === WHOLE_ANSWER, `A subscriber got "${text}" as the answer of run ${data.runId}.`);
      this.#arena.count("streamed answers seen whole");
    }
  }

  get workers() {
    return this.#followers.map((follower) => ({
      pause: 200,
      step: (random) => this.#visit(follower, random),
    }));
  }

  audit() {
    const seen = this.#followers.flatMap(({ stretches }) => stretches.flatMap(({ ids }) => ids));
    const all = [...new Set(seen)].sort();
    for (const follower of this.#followers) follower.assertMissedNothing(all);
    const total = (field) => this.#followers.reduce((sum, follower) => sum + follower[field], 0);
    Object.assign(this.#arena.checked, {
      "streams resumed": total("resumes"),
      "gaps announced": total("gaps"),
    });
  }
}
