// Seeded choices, so that a failing run can be asked for again.

import { createHash } from "node:crypto";

export class Random {
  #seed;
  #drawn = 0;

  constructor(seed) {
    this.#seed = seed;
  }

  /** A sequence of its own, which does not depend on how much is drawn from this one. */
  fork(name) {
    return new Random(`${this.#seed}/${name}`);
  }

  /** A whole number from 0 up to `bound`, which is left out. */
  below(bound) {
    return (
      createHash("sha256")
        .update(`${this.#seed}/${this.#drawn++}`)
        .digest()
        .readUInt32BE() % bound
    );
  }

  pick(items) {
    return items[this.below(items.length)];
  }

  shuffled(items) {
    const left = [...items];
    return items.flatMap(() => left.splice(this.below(left.length), 1));
  }
}
