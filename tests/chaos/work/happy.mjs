// Happy sync, against a double of the relay and the phone: each message crosses once and in order, in both directions.

import assert from "node:assert/strict";
import { assertCoherent } from "../../happy/support/app.mjs";
import { CHILD, pair, startRelay } from "../../happy/support/paired.mjs";
import { repository } from "../../sessions/support/git.mjs";
import { eventually } from "../../support/wait.mjs";
import { LastingChat } from "../lasting-chat.mjs";

export class Happy {
  #arena;
  #phone;
  #chat;
  #screen;
  #sent = [];

  constructor(arena) {
    this.#arena = arena;
  }

  /** For before the first daemon, which is to know of no other relay. */
  async prepare() {
    const { relay, phone } = await startRelay(this.#arena.world);
    this.relay = relay;
    this.#phone = phone;
  }

  async open() {
    const { world, daemon } = this.#arena;
    const cwd = repository(world, "pocket");
    await pair(daemon, this.#phone);
    this.#chat = await LastingChat.create(this.#arena, { id: "pocket", cwd, providerId: "odd" });
    this.#screen = await this.#phone.session(({ path }) => path === cwd);
  }

  /** Has the relay hang up on the next few requests that carry messages, before or after it has acted on them. */
  loseRequests(random) {
    const fates = Array.from({ length: 3 }, () => random.pick(["before", "after"]));
    this.relay.interfere = ({ url }) => (url.pathname.endsWith("/messages") ? fates.pop() : undefined);
  }

  async #talk(random) {
    const isFromPhone = random.below(3) > 0;
    const text = `${isFromPhone ? "phone" : "desk"} ${this.#sent.length + 1}`;
    await (isFromPhone ? this.#screen : this.#chat).send(text);
    this.#sent.push(text);
  }

  get workers() {
    return [{ pause: 1500, step: (random) => this.#talk(random) }];
  }

  async audit() {
    const { daemon } = this.#arena;
    const from = (author, texts) => texts.filter((text) => text.startsWith(author));
    // After many cuts in a row, the wait before the next connection is longer than a test should take.
    if ((await daemon.child(CHILD)).state !== "running") await daemon.control(CHILD, "start");
    await eventually("the phone and the desk to show the same", async () => {
      await this.#chat.rest();
      const stored = await this.#chat.said("user");
      for (const author of ["phone", "desk"])
        assert.deepEqual(from(author, stored), from(author, this.#sent));
      const lines = await this.#screen.lines();
      const shown = (role) => from(`${role}: `, lines).map((line) => line.slice(role.length + 2));
      assert.deepEqual(shown("user"), from("desk", stored));
      assert.deepEqual(from("Heard", shown("agent")), await this.#chat.said("agent"));
      return true;
    });
    assertCoherent((await this.#screen.records()).filter(({ meta }) => meta?.sentFrom === "rig"));
    this.#arena.checked["messages synced with the phone"] = this.#sent.length;
  }
}
