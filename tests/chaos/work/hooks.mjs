// Hook events, fed and posted: each that was accepted is applied once, and in order.

import { addBundle } from "../../bundles/support/bundles.mjs";
import { envelope, feed, post, session } from "../../bundles/support/sessions.mjs";
import { demand } from "../arena.mjs";

/** Each event names its own number as the model, so the session shows which came last. */
function numbered(id, number) {
  return envelope("tool_use", { session_id: id, tool_name: "write", model: `step-${number}` });
}

export class Hooks {
  #arena;
  #sent = { fed: 0, posted: 0 };

  constructor(arena) {
    this.#arena = arena;
    addBundle(arena.world);
  }

  /** `hooks feed` must succeed with or without a daemon. */
  async #feed() {
    await feed(this.#arena.world, numbered("fed", ++this.#sent.fed));
    this.#arena.count("hook events fed");
  }

  async #post() {
    const before = this.#sent.posted++;
    const event = numbered("posted", this.#sent.posted);
    if (await this.#arena.attempt((daemon) => post(daemon, event).then(() => true))) {
      return this.#arena.count("hook events posted");
    }
    const { events = 0 } = await this.#row("posted");
    demand([before, before + 1].includes(events), `${before} posts were accepted, and ${events} applied.`);
    this.#sent.posted = events;
  }

  #row(id) {
    return this.#arena.insist("the list of agents", async (daemon) => (await session(daemon, id)) ?? {});
  }

  get workers() {
    return [
      { pause: 150, step: () => this.#feed() },
      { pause: 150, step: () => this.#post() },
    ];
  }

  async audit() {
    await Promise.all([this.#feed(), this.#post()]);
    for (const [id, sent] of Object.entries(this.#sent)) {
      const { events, model } = await this.#row(id);
      demand(
        events === sent && model === `step-${sent}`,
        `${sent} events were ${id}, but ${events} were applied, and the last was ${model}.`,
      );
    }
  }
}
