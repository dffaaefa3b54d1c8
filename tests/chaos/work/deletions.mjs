// Deleting the sessions that other work is done with: each stays gone, and its text leaves the disk.

import { assertGone, filesHolding } from "../../sessions/support/views.mjs";
import { assertStatus } from "../../support/assertions.mjs";
import { eventually } from "../../support/wait.mjs";
import { demand } from "../arena.mjs";

export class Deletions {
  workers = [];
  #arena;
  /** Since the last audit, each as `{id, text}`. */
  #deleted = [];

  constructor(arena) {
    this.#arena = arena;
  }

  /** `text` is something that was said in this session alone. */
  async delete(id, text) {
    await this.#arena.insist(`session ${id} to be deleted`, async (daemon) => {
      const response = await daemon.request("DELETE", `/sessions/${id}`);
      // It is still at work, or an answer was lost.
      if (response.status === 409) return false;
      return response.status === 404 || assertStatus(response, 200);
    });
    const { status } = await this.#arena.insist("an answer", (daemon) =>
      daemon.request("GET", `/sessions/${id}`),
    );
    demand(status !== 200, `The session ${id} was deleted, and is still there.`);
    this.#deleted.push({ id, text });
  }

  async audit() {
    const { daemon, world } = this.#arena;
    const deleted = this.#deleted.splice(0);
    await assertGone(daemon, ...deleted.map(({ id }) => id));
    for (const { id, text } of deleted.filter(({ text }) => text)) {
      await eventually(`the text of ${id} to leave the disk`, () => {
        const files = filesHolding(world, text);
        demand(files.length === 0, `It is in ${files}.`);
        return true;
      });
    }
    this.#arena.count("sessions deleted for good", deleted.length);
  }
}
